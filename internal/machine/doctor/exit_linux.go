package doctor

import (
	"debug/elf"
	"os"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// exitAsCWould runs the exit handlers, and then the libraries' destructors. C's exit does the second only in a program
// that libc started, as with cgo. Otherwise they are called here, since dlclose would unmap code under a driver's threads.
func exitAsCWould(libraries []ccall.Library) {
	_, imports := (&ldso.Object{Path: "/proc/self/exe"}).Symbols()
	if slices.ContainsFunc(imports, func(s ldso.Symbol) bool { return s.Name == "__libc_start_main" }) {
		ccall.Call(ccall.Global.Symbol("exit"), 0)
	}
	ccall.Call(ccall.Global.Symbol("__cxa_finalize"), 0)
	for _, library := range slices.Compact(slices.Sorted(slices.Values(libraries))) {
		// A handle is a struct link_map, which starts with the base, the name and the dynamic section.
		base, dynamic := api.Word(uintptr(library), 0), map[elf.DynTag]uintptr{}
		for entry := api.Word(uintptr(library), 2); api.Word(entry, 0) != 0; entry += 16 {
			dynamic[elf.DynTag(api.Word(entry, 0))] = api.Word(entry, 1)
		}
		for i := dynamic[elf.DT_FINI_ARRAYSZ] / 8; i > 0; i-- {
			ccall.Call(api.Word(base+dynamic[elf.DT_FINI_ARRAY], i-1))
		}
	}
	ccall.Call(ccall.Global.Symbol("fflush"), 0)
	os.Exit(0)
}
