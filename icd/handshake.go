package icd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// handshake is what a library turned out to offer.
type handshake struct {
	platforms []*dispatch.Platform
	warnings  []string
	err       error
}

func greet(library ccall.Library, path string) *handshake {
	defer ccall.SaveSignals().Repair()
	h := new(handshake)
	invoke.Ask(func(ask *dispatch.Asker) { h.err = h.run(ask, library, path) })
	return h
}

func (h *handshake) run(ask *dispatch.Asker, library ccall.Library, path string) error {
	const listName = "clIcdGetPlatformIDsKHR"
	driver := dispatch.Driver{
		ID:              uintptr(library),
		Lookup:          library.Symbol("clGetExtensionFunctionAddress"),
		GetPlatformInfo: library.Symbol("clGetPlatformInfo"),
		List:            library.Symbol(listName),
	}
	if driver.List == 0 && isLoader(path) { // asking a loader anything would start it, and it might load itself
		return errors.New("it is an OpenCL loader, not a driver: name the vendor's library instead")
	}
	list := driver.Lister(ask)
	if list == 0 {
		return errors.New("it is not an OpenCL driver, because it does not offer " + listName + ": name the vendor's ICD library")
	}

	handles, err := listPlatforms(ask, list)
	if err != nil {
		return err
	}
	for i, handle := range handles {
		if known := invoke.Platform(handle); known != nil {
			if known.Driver != driver.ID {
				return fmt.Errorf("%w: it passes on the platform %q of %q", ErrDuplicate, &known.Name, &known.Library)
			}
			continue
		}
		p := new(dispatch.Platform)
		p.Library.Set([]byte(path))
		fault, status := p.Build(ask, &driver, handle)
		if status != api.CL_SUCCESS {
			fault += ": " + status.Error()
		}
		if fault == "" && !invoke.Register(p) {
			fault = fmt.Sprintf("is one more than the %d that a process can open", dispatch.MaxPlatforms)
		}
		if fault != "" {
			h.warnings = append(h.warnings, fmt.Sprintf("its platform %d %s", i, fault))
			continue
		}
		h.platforms = append(h.platforms, p)
	}
	if len(h.platforms) == 0 {
		err, h.warnings = errors.New(strings.Join(h.warnings, "; ")+": reinstall or update the driver"), nil
	}
	return err
}

func isLoader(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return strings.HasPrefix(filepath.Base(path), "libOpenCL.so")
}

func listPlatforms(ask *dispatch.Asker, list uintptr) ([]uintptr, error) {
	handles := new([dispatch.MaxPlatforms]uintptr)
	switch count, status := ask.Platforms(list, handles); {
	case status == api.CL_PLATFORM_NOT_FOUND_KHR || status == api.CL_SUCCESS && count == 0:
		return nil, fmt.Errorf("%w: its hardware or its kernel module is absent", ErrNoPlatform)
	case status != api.CL_SUCCESS:
		return nil, fmt.Errorf("clIcdGetPlatformIDsKHR failed with %w: reinstall or update the driver", status)
	case count > dispatch.MaxPlatforms:
		return nil, fmt.Errorf("it claims %d platforms, and the limit is %d: reinstall or update the driver", count, dispatch.MaxPlatforms)
	default:
		return handles[:count], nil
	}
}
