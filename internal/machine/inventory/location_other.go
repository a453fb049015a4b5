//go:build !linux

package inventory

import (
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/ccall"
)

// Location is empty here, because cleat predicts the dynamic linker only on Linux.
type Location struct{}

// locate returns the library's name in a normal form, so that two spellings of one path compare equal.
func (d *Driver) locate() string { return strings.ToLower(filepath.Clean(d.Library)) }

// Only the doctor for Linux gives a job a Host.
func (*probe) loadHostLibraries()                     {}
func (*Host) open(name string) (ccall.Library, error) { return ccall.OpenLibrary(name) }
