package environ

import "golang.org/x/sys/unix"

// Privileged reports whether the program gained privileges when it started: setuid or setgid.
func Privileged() bool { return unix.Issetugid() }
