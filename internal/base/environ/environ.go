// Package environ reads the variables that choose what code a process loads and what files it writes.
package environ

import (
	"os"
)

// Get returns a variable, or "" in a program that has more privileges than the user who set it.
func Get(name string) string {
	if Privileged() {
		return ""
	}
	return os.Getenv(name)
}
