package inventory

import (
	"fmt"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// loadHostLibraries loads the libraries of the job's Host as the dynamic linker would at that program's start.
func (pr *probe) loadHostLibraries() {
	pr.step("loading the program's libraries")
	const asAtStart = purego.RTLD_LAZY | purego.RTLD_GLOBAL
	stub := ldso.Stub{Needed: pr.Host.Needed, RPath: pr.Host.RPath, RunPath: pr.Host.RunPath}
	if openStub(stub, asAtStart) == nil {
		return
	}
	// One of them is missing, or needs a symbol from the program itself. The others still count.
	for _, name := range pr.Host.Needed {
		stub.Needed = []string{name}
		if err := openStub(stub, asAtStart); err != nil {
			pr.HostErrors = append(pr.HostErrors, err.Error())
		}
	}
}

// open opens a library as the program would: the program's RPATH also applies to all that it loads later.
func (h *Host) open(name string) (ccall.Library, error) {
	if h.RPath != nil && h.MuslLinker == "" {
		if err := openStub(ldso.Stub{Needed: []string{name}, RPath: h.RPath}, purego.RTLD_NOW); err != nil {
			return 0, err
		}
	}
	return ccall.OpenLibrary(name)
}

func openStub(stub ldso.Stub, flags int) error {
	// The file stays open, because the linker would take a later stub with the same path for this one.
	file, err := unix.MemfdCreate("stub", unix.MFD_CLOEXEC)
	if err == nil {
		_, err = unix.Write(file, stub.Bytes())
	}
	if err == nil {
		defer ccall.SaveSignals().Repair()
		_, err = purego.Dlopen(fmt.Sprint("/proc/self/fd/", file), flags)
	}
	return err
}
