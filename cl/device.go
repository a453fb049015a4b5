package cl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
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
	object
	platform Platform

	name, vendor, version, driverVersion string
	extensions                           []string
	category                             DeviceType
	computeUnits                         uint32
	memory, maxAllocation                uint64
	localMemory, maxWorkGroupSize        int
	discrete, images                     bool
}

func newDevice(p Platform, handle loader.DeviceID) (*Device, error) {
	d := &Device{object: object{handle: uintptr(handle), kind: api.Device}, platform: p}
	var err error
	text := func(name uint32) string {
		answer, failure := d.query(name).text()
		err = cmp.Or(err, failure)
		return answer
	}
	// This also serves for an answer of 32 bits, which fills the lower half of the result.
	number := func(name uint32) uint64 {
		answer, failure := queryValue[uint64](d.query(name))
		err = cmp.Or(err, failure)
		return answer
	}
	d.name, d.vendor = text(loader.CL_DEVICE_NAME), text(loader.CL_DEVICE_VENDOR)
	d.version, d.driverVersion = text(loader.CL_DEVICE_VERSION), text(loader.CL_DRIVER_VERSION)
	d.extensions = strings.Fields(text(loader.CL_DEVICE_EXTENSIONS))
	d.category, d.computeUnits = DeviceType(api.DeviceKind(number(loader.CL_DEVICE_TYPE))), uint32(number(loader.CL_DEVICE_MAX_COMPUTE_UNITS))
	d.memory, d.maxAllocation = number(loader.CL_DEVICE_GLOBAL_MEM_SIZE), number(loader.CL_DEVICE_MAX_MEM_ALLOC_SIZE)
	d.localMemory, d.maxWorkGroupSize = int(number(loader.CL_DEVICE_LOCAL_MEM_SIZE)), int(number(loader.CL_DEVICE_MAX_WORK_GROUP_SIZE))
	d.images = uint32(number(loader.CL_DEVICE_IMAGE_SUPPORT)) != 0
	invoke.Ask(func(ask *dispatch.Asker) {
		described := dispatch.Device{Handle: d.handle}
		described.Describe(ask, p.table.Entries[api.GetDeviceInfo], p.table.Version)
		d.discrete = described.Discrete
	})
	return d, err
}

// Handle returns the cl_device_id.
func (d *Device) Handle() loader.DeviceID { return loader.DeviceID(d.handle) }

// Platform returns the device's platform.
func (d *Device) Platform() Platform { return d.platform }

// Name returns the device's name.
func (d *Device) Name() string { return d.name }

// Vendor returns the name of its maker.
func (d *Device) Vendor() string { return d.vendor }

// Version returns its CL_DEVICE_VERSION, such as "OpenCL 3.0 CUDA".
func (d *Device) Version() string { return d.version }

// DriverVersion returns the version of its driver.
func (d *Device) DriverVersion() string { return d.driverVersion }

// Type returns its kind. A simulator that claims to be every kind counts as a CPU.
func (d *Device) Type() DeviceType { return d.category }

// ComputeUnits returns its number of cores or multiprocessors.
func (d *Device) ComputeUnits() int { return int(d.computeUnits) }

// Memory returns the size of its memory in bytes.
func (d *Device) Memory() uint64 { return d.memory }

// MaxAllocation returns CL_DEVICE_MAX_MEM_ALLOC_SIZE, the size in bytes of the largest buffer that it is sure to allow.
func (d *Device) MaxAllocation() uint64 { return d.maxAllocation }

// LocalMemory returns the bytes of local memory that a work-group can have.
func (d *Device) LocalMemory() int { return d.localMemory }

// MaxWorkGroupSize returns the most work-items that a group can have. A kernel's own limit may be lower.
func (d *Device) MaxWorkGroupSize() int { return d.maxWorkGroupSize }

// Discrete reports whether it is a GPU with memory of its own.
func (d *Device) Discrete() bool { return d.discrete }

// HasImages reports whether it supports images.
func (d *Device) HasImages() bool { return d.images }

// HasExtension reports whether it lists an extension, such as "cl_khr_fp64".
func (d *Device) HasExtension(name string) bool { return slices.Contains(d.extensions, name) }

// String returns its name and its platform's.
func (d *Device) String() string { return fmt.Sprintf("%s (%s)", d.name, d.platform.Name()) }
