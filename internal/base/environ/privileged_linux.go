package environ

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Privileged reports whether the program gained privileges when it started: setuid, setgid or capabilities.
func Privileged() bool {
	const atSecure = 23
	vector, err := unix.Auxv()
	return err != nil || slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == atSecure && entry[1] != 0 })
}
