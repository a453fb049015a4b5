// Package dispatch builds each platform's private table, and finds the platform that owns a handle.
//
// It is freestanding: see package freestanding.
package dispatch

import (
	"github.com/cleat-cl/cleat/internal/api"
)

// MaxDevices is how many of a platform's devices are described. More still work.
const MaxDevices = 64

// Platform is an open platform. It does not change once it is in a Registry.
type Platform struct {
	// Entries holds the driver's function for each entry point, or 0.
	// It starts with a full dispatch table in C's layout.
	Entries [api.NumFuncs]uintptr

	Handle uintptr
	Driver uintptr // equal for the platforms of one library
	Table  uintptr // the driver's table, at which its objects point
	Data   uintptr // the second word of an ICD 2 platform's objects
	ICD2   bool
	Number uint32 // from 1, in the order of registration

	Version                   api.Version
	Name, VersionText, Suffix Text
	Library                   Text
	// Listed says whether the platform or one of its devices lists an entry point's extension.
	Listed [api.NumFuncs]bool

	Devices     [MaxDevices]Device
	NumDevices  int
	DeviceTypes uint64
}

// Device describes a root device.
type Device struct {
	Handle              uintptr
	Type                uint64
	Discrete            bool
	Name, DriverVersion Text
}

// Text is a short string that needs no allocation.
type Text struct {
	length uint8
	bytes  [255]byte
}

// Set keeps as much of s as fits.
func (t *Text) Set(s []byte) { t.length = uint8(copy(t.bytes[:], s)) }

// Bytes returns the text.
func (t *Text) Bytes() []byte { return t.bytes[:t.length] }

// String returns the text. It is not freestanding.
func (t *Text) String() string { return string(t.Bytes()) }

// Identify reads the platform's name and version. It needs Handle and the entry for clGetPlatformInfo.
func (p *Platform) Identify(ask *Asker) api.Status {
	name, status := ask.Text(p.Entries[api.GetPlatformInfo], p.Handle, api.CL_PLATFORM_NAME)
	if status != api.CL_SUCCESS {
		return status
	}
	p.Name.Set(name)
	version, status := ask.Text(p.Entries[api.GetPlatformInfo], p.Handle, api.CL_PLATFORM_VERSION)
	p.VersionText.Set(version)
	p.Version = ParseVersion(version)
	return status
}

// ParseVersion reads "OpenCL 1.2 anything". Other text promises no more than 1.0.
func ParseVersion(text []byte) api.Version {
	const prefix = len("OpenCL ")
	if len(text) < prefix+3 || string(text[:prefix]) != "OpenCL " || text[prefix+1] != '.' {
		return 100
	}
	major, minor := text[prefix]-'0', text[prefix+2]-'0'
	if major == 0 || major > 9 || minor > 9 {
		return 100
	}
	return api.Version(major)*100 + api.Version(minor)*10
}

// Describe fills in a device from its Handle, with the clGetDeviceInfo of a platform of some version.
func (d *Device) Describe(ask *Asker, getInfo uintptr, version api.Version) {
	d.Type = ask.Long(getInfo, d.Handle, api.CL_DEVICE_TYPE)
	if d.Discrete = api.DeviceKind(d.Type) == "GPU"; d.Discrete && version >= 110 { // a driver may have dropped this query, which is deprecated
		unified, status := ask.Int(getInfo, d.Handle, api.CL_DEVICE_HOST_UNIFIED_MEMORY)
		d.Discrete = status != api.CL_SUCCESS || unified == api.CL_FALSE
	}
	text, _ := ask.Text(getInfo, d.Handle, api.CL_DEVICE_NAME)
	d.Name.Set(text)
	text, _ = ask.Text(getInfo, d.Handle, api.CL_DRIVER_VERSION)
	d.DriverVersion.Set(text)
}
