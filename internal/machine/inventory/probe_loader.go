package inventory

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// askLoader lists platforms through a libOpenCL, as a C program would.
func (pr *probe) askLoader() {
	library, ok := pr.load(pr.Loader)
	if !ok {
		return
	}
	list := library.Symbol("clGetPlatformIDs")
	if list == 0 {
		pr.Skips = append(pr.Skips, Skip{Reason: "it has no clGetPlatformIDs"})
		return
	}
	pr.step("listing platforms")
	defer ccall.SaveSignals().Repair()
	invoke.Ask(func(ask *dispatch.Asker) {
		handles := new([dispatch.MaxPlatforms]uintptr)
		count, status := ask.Platforms(list, handles)
		if status != api.CL_SUCCESS {
			pr.LoaderError, count = status.Error(), 0
		}
		if getInfo := ask.Function(library.Symbol("clGetExtensionFunctionAddress"), 0, "clGetICDLoaderInfoOCLICD"); getInfo != 0 {
			version := new([64]byte)
			ccall.Call(getInfo, api.CL_ICDL_VERSION, uintptr(len(version)), uintptr(unsafe.Pointer(version)), 0)
			pr.LoaderVersion = text.BeforeNUL(version[:])
		}
		for _, handle := range handles[:min(count, dispatch.MaxPlatforms)] {
			name, _ := ask.Text(library.Symbol("clGetPlatformInfo"), handle, api.CL_PLATFORM_NAME)
			platform := Platform{Name: string(name)}
			pr.step("listing the devices of %s", platform.Name)
			platform.Devices = loaderDevices(ask, library, handle)
			pr.Platforms = append(pr.Platforms, platform)
		}
	})
}

func loaderDevices(ask *dispatch.Asker, library ccall.Library, handle uintptr) (devices []Device) {
	version, _ := ask.Text(library.Symbol("clGetPlatformInfo"), handle, api.CL_PLATFORM_VERSION)
	platform := &dispatch.Platform{Handle: handle, Version: dispatch.ParseVersion(version)}
	platform.Entries[api.GetDeviceIDs] = library.Symbol("clGetDeviceIDs")
	if platform.Entries[api.GetDeviceIDs] == 0 {
		return nil
	}
	for _, handle := range platform.ListDevices(ask, new([dispatch.MaxDevices]uintptr)) {
		d := dispatch.Device{Handle: handle}
		d.Describe(ask, library.Symbol("clGetDeviceInfo"), 100)
		devices = append(devices, Device{Name: d.Name.String(), Type: api.DeviceKind(d.Type)})
	}
	return devices
}
