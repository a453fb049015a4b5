package invoke

import (
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// frame is a return address, and whether it lies in the program: neither in cleat nor in the standard library.
type frame struct {
	address uintptr
	program bool
}

// siteOf returns the place in the program that makes a call, or 0.
func (t *thread) siteOf(id api.ID) uintptr {
	if id == api.SetKernelArg { // the call takes less time than finding its site would
		return 0
	}
	return t.site()
}

func (t *thread) site() uintptr {
	var returns ccall.Returns
	ccall.ReadReturns(&returns)
	if site := t.firstInProgram(returns[:]); site != 0 || returns[len(returns)-1] == 0 {
		return site
	}
	return t.deepSite()
}

// deepSite is the slow way, for a site that lies further up than ccall.Returns reaches.
func (t *thread) deepSite() uintptr {
	var returns [64]uintptr
	return t.firstInProgram(returns[:runtime.Callers(0, returns[:])])
}

func (t *thread) firstInProgram(returns []uintptr) uintptr {
	for _, address := range returns {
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

// describeFrame reports whether an address lies in the program, and if so writes its place to the trace, once.
func (r *recorder) describeFrame(address uintptr) bool {
	if program, known := r.frames.Load(address); known {
		return program.(bool)
	}
	// A function of cleat's may have been inlined into the program's. The zero makes the runtime look for that.
	frames := runtime.CallersFrames([]uintptr{address, 0})
	f, more := frames.Next()
	for more && !inProgram(f) {
		f, more = frames.Next()
	}
	program := inProgram(f)
	if _, known := r.frames.LoadOrStore(address, program); program && !known {
		r.writePlace(uint64(address), address-f.Entry, f)
	}
	return program
}

func (r *recorder) writePlace(key uint64, offset uintptr, f runtime.Frame) {
	for file := range r.files {
		n := file.BeginNote()
		n.Number(record.HandleField, key)
		n.Number(record.OffsetField, uint64(offset))
		n.Number(record.LineField, uint64(f.Line))
		n.Text(record.PathField, []byte(f.File))
		n.Text(record.NameField, []byte(f.Function))
		file.EndNote(record.PlaceNote)
	}
}

// PlaceInProgram returns the file and the line of the innermost of some callers that is in the program. They may lead through a callback.
func PlaceInProgram(callers []uintptr) string {
	for frames, more := runtime.CallersFrames(callers), true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); inProgram(f) && !strings.HasPrefix(f.Function, "github.com/ebitengine/purego") {
			return fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line)
		}
	}
	return "an unknown place"
}

// ourModule is the path of cleat's module, with a slash at its end.
var ourModule, _, _ = strings.Cut(reflect.TypeFor[frame]().PkgPath(), "internal/")

// inProgram reports whether a function is part of the program that uses cleat. cleat's tests and examples count as such programs.
func inProgram(f runtime.Frame) bool {
	if name, ours := strings.CutPrefix(f.Function, ourModule); ours {
		return strings.HasSuffix(f.File, "_test.go") || strings.HasPrefix(name, "examples/")
	}
	return f.Function != "" && !isStandard(f.Function)
}

// isStandard reports whether a function belongs to the standard library, which cleat's own calls may go through, as with sync.Once.
// The first element of a standard package's path has no dot. Nor need that of a module, so those are looked up.
func isStandard(function string) bool {
	function, _, _ = strings.Cut(function, "[") // the type arguments of a generic function
	first, _, nested := strings.Cut(function, "/")
	if !nested {
		first, _, _ = strings.Cut(first, ".")
	}
	return !strings.ContainsAny(first, ".%") && !slices.Contains(moduleRoots(), strings.TrimSuffix(first, "_test"))
}

// moduleRoots lists the first element of the path of each module in the program.
var moduleRoots = sync.OnceValue(func() []string {
	roots := []string{"main", "command-line-arguments"}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			root, _, _ := strings.Cut(module.Path, "/")
			roots = append(roots, root)
		}
	}
	return roots
})
