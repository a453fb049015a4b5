package cl

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// DeviceType is a kind of device.
type DeviceType string

// The kinds of device.
const (
	GPU         DeviceType = "GPU"
	Accelerator DeviceType = "accelerator"
	CPU         DeviceType = "CPU"
	Custom      DeviceType = "custom"
)

func (t DeviceType) String() string { return string(t) }

// Device is something that runs kernels.
type Device struct {
	handle   loader.DeviceID
	platform Platform

	name, vendor, version, driverVersion string
	kind                                 DeviceType
	computeUnits                         uint32
	memory, maxAllocation                uint64
	discrete                             bool
}

func newDevice(p Platform, handle loader.DeviceID) (*Device, error) {
	d := &Device{handle: handle, platform: p}
	var bits uint64
	var errs [8]error
	d.name, errs[0] = queryText(d.query(loader.CL_DEVICE_NAME))
	d.vendor, errs[1] = queryText(d.query(loader.CL_DEVICE_VENDOR))
	d.version, errs[2] = queryText(d.query(loader.CL_DEVICE_VERSION))
	d.driverVersion, errs[3] = queryText(d.query(loader.CL_DRIVER_VERSION))
	bits, errs[4] = queryValue[uint64](d.query(loader.CL_DEVICE_TYPE))
	d.computeUnits, errs[5] = queryValue[uint32](d.query(loader.CL_DEVICE_MAX_COMPUTE_UNITS))
	d.memory, errs[6] = queryValue[uint64](d.query(loader.CL_DEVICE_GLOBAL_MEM_SIZE))
	d.maxAllocation, errs[7] = queryValue[uint64](d.query(loader.CL_DEVICE_MAX_MEM_ALLOC_SIZE))
	d.kind = DeviceType(api.DeviceKind(bits))
	d.discrete = d.kind == GPU
	if d.discrete && p.table.Version >= 110 { // a driver may have dropped this query, which is deprecated
		unified, _ := queryValue[loader.Bool](d.query(loader.CL_DEVICE_HOST_UNIFIED_MEMORY))
		d.discrete = unified == loader.CL_FALSE
	}
	return d, errors.Join(errs[:]...)
}

func (d *Device) query(name loader.DeviceInfo) query {
	return func(size loader.Size, value unsafe.Pointer, sizeRet *loader.Size) error {
		return loader.GetDeviceInfo(d.handle, name, size, value, sizeRet)
	}
}

// Handle returns the cl_device_id.
func (d *Device) Handle() loader.DeviceID { return d.handle }

// Platform returns the device's platform.
func (d *Device) Platform() Platform { return d.platform }

// Name returns the device's name.
func (d *Device) Name() string { return d.name }

// Vendor returns the name of its maker.
func (d *Device) Vendor() string { return d.vendor }

// Version returns its OpenCL version, as the driver words it.
func (d *Device) Version() string { return d.version }

// DriverVersion returns the version of its driver.
func (d *Device) DriverVersion() string { return d.driverVersion }

// Type returns its kind. A simulator that claims to be every kind counts as a CPU.
func (d *Device) Type() DeviceType { return d.kind }

// ComputeUnits returns its number of cores or multiprocessors.
func (d *Device) ComputeUnits() int { return int(d.computeUnits) }

// Memory returns the size of its memory in bytes.
func (d *Device) Memory() uint64 { return d.memory }

// String returns its name and its platform's.
func (d *Device) String() string { return fmt.Sprintf("%s (%s)", d.name, d.platform.Name()) }
