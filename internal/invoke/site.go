package invoke

import (
	"reflect"
	"runtime"
	"strings"

	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// frame is a return address, and whether it lies in the program and not in cleat.
type frame struct {
	address uintptr
	program bool
}

// site returns the place in the program from which the goroutine has come, or 0.
func (t *thread) site() uintptr {
	var returns ccall.Returns
	ccall.ReadReturns(&returns)
	for _, address := range &returns {
		known := &t.frames[address*0x9E3779B97F4A7C15>>56]
		if known.address != address {
			*known = frame{address, t.holder.describeFrame(address)}
		}
		if known.program {
			return address
		}
	}
	return 0
}

var module, _, _ = strings.Cut(reflect.TypeFor[frame]().PkgPath(), "internal/")

// describeFrame reports whether an address lies in the program, and if so notes its place, once.
func (r *recorder) describeFrame(address uintptr) bool {
	if program, known := r.frames.Load(address); known {
		return program.(bool)
	}
	// A function of cleat's may have been inlined into the program's. The zero makes the runtime look for that.
	frames := runtime.CallersFrames([]uintptr{address, 0})
	f, more := frames.Next()
	for more && isOurs(f.Function) {
		f, more = frames.Next()
	}
	program := f.Function != "" && !isOurs(f.Function)
	if _, known := r.frames.LoadOrStore(address, program); program && !known {
		var n record.Note
		n.Number(record.HandleField, uint64(address))
		n.Number(record.OffsetField, uint64(address-f.Entry))
		n.Number(record.LineField, uint64(f.Line))
		n.Text(record.PathField, []byte(f.File))
		n.Text(record.NameField, []byte(f.Function))
		r.file.Write(record.PlaceNote, &n)
	}
	return program
}

func isOurs(function string) bool {
	name, inModule := strings.CutPrefix(function, module)
	pkg, _, _ := strings.Cut(name, ".")
	return pkg == "runtime" || inModule && (pkg == "cl" || pkg == "loader" || pkg == "icd" || pkg == "internal/invoke" || pkg == "internal/ccall")
}
