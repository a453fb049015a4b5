package environ

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Privileged reports whether the program was elevated above the user's other programs, which can set its variables.
// Where User Account Control is off, none is.
func Privileged() bool {
	const elevationTypeFull = 2
	var elevation, size uint32
	err := windows.GetTokenInformation(windows.GetCurrentProcessToken(), windows.TokenElevationType, (*byte)(unsafe.Pointer(&elevation)), 4, &size)
	return err != nil || elevation == elevationTypeFull
}
