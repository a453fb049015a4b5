package cl

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Split divides a device into sub-devices with these numbers of compute units. Close each when it is no longer needed.
func (d *Device) Split(units ...int) ([]*Device, error) {
	counts := []uintptr{}
	for _, n := range units {
		if n <= 0 {
			return nil, fmt.Errorf("cl: a sub-device cannot have %d compute units: %w", n, loader.CL_INVALID_DEVICE_PARTITION_COUNT)
		}
		counts = append(counts, uintptr(n))
	}
	return d.partition(loader.CL_DEVICE_PARTITION_BY_COUNTS, loader.CL_DEVICE_PARTITION_BY_COUNTS_EXT, append(counts, 0)...)
}

// SplitEqually divides a device into as many sub-devices of this many compute units as it can.
func (d *Device) SplitEqually(units int) ([]*Device, error) {
	if units <= 0 {
		return d.Split(units)
	}
	return d.partition(loader.CL_DEVICE_PARTITION_EQUALLY, loader.CL_DEVICE_PARTITION_EQUALLY_EXT, uintptr(units))
}

// partition calls clCreateSubDevices, or before OpenCL 1.2 the function of cl_ext_device_fission.
func (d *Device) partition(scheme, oldScheme uintptr, values ...uintptr) (parts []*Device, err error) {
	if err := base(d).acquire(); err != nil {
		return nil, err
	}
	defer d.release()
	handles, count := make([]loader.DeviceID, max(d.computeUnits, 1)), uint32(0)
	release := api.ReleaseDevice
	if most, _ := queryValue[uint32](d.query(loader.CL_DEVICE_PARTITION_MAX_SUB_DEVICES).optional()); d.platform.table.Version >= 120 && most < 2 {
		return nil, unsupported(d, "cannot be divided")
	} else if d.platform.table.Version >= 120 {
		err = loader.CreateSubDevices(d.Handle(), properties[loader.DevicePartitionProperty](scheme, values...), uint32(len(handles)), &handles[0], &count)
	} else {
		release = api.ReleaseDeviceEXT
		err = loader.CreateSubDevicesEXT(d.Handle(), properties[loader.DevicePartitionPropertyEXT](oldScheme, values...), uint32(len(handles)), &handles[0], &count)
	}
	if err != nil {
		return nil, err
	}
	for _, handle := range handles[:min(int(count), len(handles))] {
		part, failure := newDevice(d.platform, handle)
		part.free = func() error { return callOn(release, part.handle) }
		parts, err = append(parts, part), errors.Join(err, failure)
	}
	if err != nil {
		for _, part := range parts {
			err = errors.Join(err, part.Close())
		}
		return nil, err
	}
	return parts, nil
}

// properties makes an OpenCL property list, which ends with zero.
func properties[P ~uintptr | ~uint64](first uintptr, rest ...uintptr) *P {
	list := []P{P(first)}
	for _, value := range rest {
		list = append(list, P(value))
	}
	return &append(list, 0)[0]
}

// Close releases a sub-device, once no context uses it. For any other device it does nothing.
func (d *Device) Close() error {
	if d == nil || d.free == nil {
		return nil
	}
	return d.close()
}
