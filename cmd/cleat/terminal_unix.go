//go:build unix

package main

import "golang.org/x/sys/unix"

// terminal reports whether the standard error is a terminal, and its width in columns.
func terminal() (width int, ok bool) {
	size, err := unix.IoctlGetWinsize(unix.Stderr, unix.TIOCGWINSZ)
	return int(size.Col), err == nil
}
