package cl

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Platform is an OpenCL platform: the devices of one driver.
type Platform struct{ table *dispatch.Platform }

// Platforms lists the platforms: those with GPUs, then those with other devices, then empty ones.
func Platforms() []Platform {
	var platforms []Platform
	for _, p := range loader.Drivers().Platforms {
		platforms = append(platforms, Platform{invoke.Platform(p.Handle)})
	}
	return platforms
}

// Handle returns the cl_platform_id.
func (p Platform) Handle() loader.PlatformID { return loader.PlatformID(p.table.Handle) }

// Name returns the platform's name, such as "NVIDIA CUDA".
func (p Platform) Name() string { return p.table.Name.String() }

// Version returns the platform's version, such as "OpenCL 3.0 CUDA 13.0.97".
func (p Platform) Version() string { return p.table.VersionText.String() }

// Devices lists the platform's devices in the driver's order. Custom devices, which older drivers leave out
// of CL_DEVICE_TYPE_ALL, are included. If some device fails to describe itself, Devices returns the others and an error.
func (p Platform) Devices() ([]*Device, error) {
	ids, err := p.deviceIDs(loader.CL_DEVICE_TYPE_ALL)
	if err != nil {
		return nil, err
	}
	if p.table.DeviceTypes&loader.CL_DEVICE_TYPE_CUSTOM != 0 {
		custom, _ := p.deviceIDs(loader.CL_DEVICE_TYPE_CUSTOM) // the other devices are of use without them
		ids = append(ids, slices.DeleteFunc(custom, func(id loader.DeviceID) bool { return slices.Contains(ids, id) })...)
	}
	var devices []*Device
	var errs []error
	for _, id := range ids {
		if d, err := newDevice(p, id); err != nil {
			errs = append(errs, err)
		} else {
			devices = append(devices, d)
		}
	}
	return devices, errors.Join(errs...)
}

// deviceIDs lists the devices of a type. Having none is no error, and does not show as one in a trace.
func (p Platform) deviceIDs(kind loader.DeviceType) ([]loader.DeviceID, error) {
	count := new(uint32)
	err := invoke.Probe(api.GetDeviceIDs, &ccall.Frame{Args: api.Args{p.table.Handle, uintptr(kind), 0, 0, uintptr(unsafe.Pointer(count))}})
	ccall.Keep(unsafe.Pointer(count))
	if errors.Is(err, loader.CL_DEVICE_NOT_FOUND) || err == nil && *count == 0 {
		return nil, nil
	}
	// After any other failure, this call fails too, and its error explains that.
	ids := make([]loader.DeviceID, max(*count, 1))
	if err := loader.GetDeviceIDs(p.Handle(), kind, uint32(len(ids)), &ids[0], nil); err != nil {
		return nil, err
	}
	return ids, nil
}
