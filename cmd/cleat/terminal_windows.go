package main

import "golang.org/x/sys/windows"

// terminal reports whether the standard error is a console that can be made to obey escape codes, and its width.
func terminal() (width int, ok bool) {
	var mode uint32
	var screen windows.ConsoleScreenBufferInfo
	ok = windows.GetConsoleMode(windows.Stderr, &mode) == nil && windows.GetConsoleScreenBufferInfo(windows.Stderr, &screen) == nil &&
		windows.SetConsoleMode(windows.Stderr, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
	return int(screen.Size.X), ok
}
