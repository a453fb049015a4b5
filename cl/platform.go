package cl

import (
	"errors"

	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// Platform is one driver's set of devices.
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

// Devices lists the platform's devices in its own order. It returns those that answer even with an error.
func (p Platform) Devices() ([]*Device, error) {
	var count uint32
	if err := loader.GetDeviceIDs(p.Handle(), loader.CL_DEVICE_TYPE_ALL, 0, nil, &count); errors.Is(err, loader.CL_DEVICE_NOT_FOUND) {
		return nil, nil
	} else if err != nil || count == 0 {
		return nil, err
	}
	ids := make([]loader.DeviceID, count)
	if err := loader.GetDeviceIDs(p.Handle(), loader.CL_DEVICE_TYPE_ALL, count, &ids[0], nil); err != nil {
		return nil, err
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
