// Package environ reads the variables that choose what code a process loads and what files it writes.
package environ

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Get returns a variable, or "" in a program that has more privileges than the user who set it.
func Get(name string) string {
	if Privileged() {
		return ""
	}
	return os.Getenv(name)
}

// Privileged reports whether the program gained privileges when it started: setuid, setgid or capabilities.
func Privileged() bool {
	const atSecure = 23
	vector, err := unix.Auxv()
	return err != nil || slices.ContainsFunc(vector, func(entry [2]uintptr) bool { return entry[0] == atSecure && entry[1] != 0 })
}
