package icd

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// handshake is the outcome of asking a library for its platforms.
type handshake struct {
	platforms []*dispatch.Platform
	warnings  []string
	err       error
}

func shakeHands(library ccall.Library, d *Driver) *handshake {
	defer ccall.SaveSignals().Repair()
	h := new(handshake)
	invoke.Ask(func(ask *dispatch.Asker) { h.err = h.run(ask, library, d) })
	return h
}

func (h *handshake) run(ask *dispatch.Asker, library ccall.Library, d *Driver) error {
	const listName = "clIcdGetPlatformIDsKHR"
	driver := dispatch.Driver{
		ID:              uintptr(library),
		Lookup:          library.Symbol("clGetExtensionFunctionAddress"),
		GetPlatformInfo: library.Symbol("clGetPlatformInfo"),
		List:            library.Symbol(listName),
	}
	switch {
	case d.Library == framework || d.Library == chosenLibrary():
		return h.openWholeLibrary(ask, library, &driver, d.Path, true)
	case isSystemLoader(d.Path):
		return h.openWholeLibrary(ask, library, &driver, d.Path, false)
	case driver.List == 0 && isLoader(d.Path): // asking a loader anything would start it, and it might load itself
		return errors.New("it is an OpenCL loader, not a driver: name the vendor's library instead")
	}
	list := driver.Lister(ask)
	if list == 0 {
		return errors.New("it is not an OpenCL driver, because it does not offer " + listName + ": name the vendor's ICD library")
	}
	handles, err := listPlatforms(ask, list, listName)
	if err != nil {
		return err
	}
	for _, handle := range handles {
		if known := invoke.Platform(handle); known != nil && known.Driver != driver.ID {
			return fmt.Errorf("%w: it passes on the platform %q of %q", ErrDuplicate, &known.Name, &known.Library)
		}
	}
	return h.register(handles, d.Path, func(p *dispatch.Platform, handle uintptr) (string, api.Status) { return p.Build(ask, &driver, handle) })
}

// errNoOtherPlatform counts as a duplicate: Windows' own loader is only asked in case it finds a platform that cleat has not.
var errNoOtherPlatform = fmt.Errorf("%w, in that it is the system's loader and finds no other platform", ErrDuplicate)

// openWholeLibrary opens the platforms of a library that exports the whole OpenCL API. Its exports take the place
// of a dispatch table. With opaque, its handles are treated as mere numbers, and never dereferenced.
func (h *handshake) openWholeLibrary(ask *dispatch.Asker, library ccall.Library, driver *dispatch.Driver, path string, opaque bool) error {
	exports := new(dispatch.Table)
	for id := range exports {
		exports[id] = library.Symbol(api.Funcs[id].Name)
	}
	if exports[api.GetPlatformIDs] == 0 {
		return errors.New("it is not a whole OpenCL library, because it does not export clGetPlatformIDs: name a libOpenCL")
	}
	handles, err := listPlatforms(ask, exports[api.GetPlatformIDs], "clGetPlatformIDs")
	if !opaque && !slices.ContainsFunc(handles, func(handle uintptr) bool { return invoke.Platform(handle) == nil }) {
		return errNoOtherPlatform
	} else if err != nil {
		return err
	}
	return h.register(handles, path, func(p *dispatch.Platform, handle uintptr) (string, api.Status) {
		return p.Adopt(ask, driver, exports, handle, opaque)
	})
}

// register builds the platforms that are not open yet. It fails if none is usable.
func (h *handshake) register(handles []uintptr, path string, build func(*dispatch.Platform, uintptr) (string, api.Status)) (err error) {
	advice := ""
	for i, handle := range handles {
		if invoke.Platform(handle) != nil {
			continue
		}
		p := new(dispatch.Platform)
		p.Library.Set([]byte(path))
		fault, status := build(p, handle)
		if status != api.CL_SUCCESS {
			fault += ": " + status.Error()
		}
		if fault != "" {
			advice = ": reinstall or update the driver"
		} else if fault = invoke.Register(p); fault == "" {
			h.platforms = append(h.platforms, p)
			continue
		}
		h.warnings = append(h.warnings, fmt.Sprintf("its platform %d %s", i, fault))
	}
	if len(h.platforms) == 0 {
		err, h.warnings = errors.New(strings.Join(h.warnings, "; ")+advice), nil
	}
	return err
}

func isLoader(path string) bool {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return strings.HasPrefix(filepath.Base(path), "libOpenCL.")
}

func listPlatforms(ask *dispatch.Asker, list uintptr, name string) ([]uintptr, error) {
	handles := new([dispatch.MaxPlatforms]uintptr)
	switch count, status := ask.Platforms(list, handles); {
	case status == api.CL_PLATFORM_NOT_FOUND_KHR || status == api.CL_SUCCESS && count == 0:
		return nil, fmt.Errorf("%w: its hardware or its kernel module is absent", ErrNoPlatform)
	case status != api.CL_SUCCESS:
		return nil, fmt.Errorf("%s failed with %w: reinstall or update the driver", name, status)
	case count > dispatch.MaxPlatforms:
		return nil, fmt.Errorf("it claims %d platforms, and the limit is %d: reinstall or update the driver", count, dispatch.MaxPlatforms)
	default:
		return handles[:count], nil
	}
}
