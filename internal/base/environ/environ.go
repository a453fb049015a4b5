// Package environ reads the environment variables that decide which code a process loads and which files it writes.
package environ

import (
	"os"
)

// Get returns a variable's value. In a program with raised privileges it returns "", because a less privileged user may have set it.
func Get(name string) string {
	if Privileged() {
		return ""
	}
	return os.Getenv(name)
}
