package inventory

import (
	"debug/elf"
	"os"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// exitLikeC ends the process as a C program would, since drivers also crash and hang on exit.
// It runs the atexit handlers, and then the libraries' destructors.
//
// C's exit runs destructors only in a program that libc started, such as one built with cgo. In any other we call them
// ourselves. dlclose would also run them, but it would unmap code that a driver's threads may still be running.
func exitLikeC(libraries []ccall.Library) {
	_, imports := (&ldso.Object{Path: "/proc/self/exe"}).Symbols()
	if slices.ContainsFunc(imports, func(s ldso.Symbol) bool { return s.Name == "__libc_start_main" }) {
		ccall.Call(ccall.Global.Symbol("exit"), 0)
	}
	ccall.Call(ccall.Global.Symbol("__cxa_finalize"), 0)
	for _, library := range slices.Compact(slices.Sorted(slices.Values(libraries))) {
		// glibc's handle points to a struct link_map. Its first words are the load address, the name and the dynamic section.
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
