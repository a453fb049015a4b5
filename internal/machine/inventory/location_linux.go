package inventory

import (
	"errors"
	"os"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// Location is what the dynamic linker would find for a driver's name.
// One field is set, or neither if the name could not be read from its file.
type Location struct {
	Object  *ldso.Object
	Missing *ldso.Missing
}

// locate sets the driver's Location, and returns its library's real path or "".
// It also marks as skipped the files that are not safe to give to dlopen.
func (d *Driver) locate() string {
	d.Object, d.Missing = ldso.Plain().Find(d.Library)
	if d.Object != nil {
		d.Object.Parent = nil
		return ldso.RealPath(d.Object.Path)
	}
	if info, err := os.Stat(d.Missing.Path); err == nil && !info.Mode().IsRegular() {
		d.cannotLoad("it is not a regular file") // dlopen would wait for a FIFO's writer
	} else if errors.Is(d.Missing.Err, ldso.ErrNotELF) {
		d.cannotLoad(d.Missing.Err.Error()) // dlopen may crash on a library that is cut short
	}
	return ""
}
