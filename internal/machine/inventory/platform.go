// Package inventory lists a machine's OpenCL drivers, platforms and devices, for cleat info, cleat doctor and --device.
//
// A driver can crash or hang as it loads, so the calling process never loads one. It starts a copy of
// itself for each, which we call a probe. The probe reports every step before it takes it.
package inventory

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Platform describes an OpenCL platform.
type Platform struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// Library is the path of its driver, and Source is the file or variable that names the driver.
	Library    string     `json:"library,omitempty"`
	Source     string     `json:"source,omitempty"`
	Error      string     `json:"error,omitempty"`
	Attributes Attributes `json:"attributes,omitempty"`
	Devices    []Device   `json:"devices"`
	// Index is the platform's place in the list that its driver gives, before any sorting.
	Index int `json:"-"`
}

// Device describes an OpenCL device.
type Device struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Selector is its position, such as 1:0, in the form that --device and CLEAT_DEVICE take.
	Selector      string `json:"selector,omitempty"`
	Version       string `json:"version,omitempty"`
	DriverVersion string `json:"driver_version,omitempty"`
	ComputeUnits  int    `json:"compute_units,omitempty"`
	Memory        uint64 `json:"memory_bytes,omitempty"`
	// Works is set if the device ran a test kernel and gave the right result.
	Works        bool           `json:"works,omitempty"`
	Error        string         `json:"error,omitempty"`
	Attributes   Attributes     `json:"attributes,omitempty"`
	ImageFormats []ImageFormats `json:"image_formats,omitempty"`
}

// HasDevice reports whether the platform has any device.
func (p Platform) HasDevice() bool { return len(p.Devices) > 0 }

// HasGPU reports whether one of its devices is a GPU.
func (p Platform) HasGPU() bool {
	return slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Type == cl.GPU.String() })
}

// PlatformsOf returns the platforms of probed drivers, ordered and numbered as a program that loads them all would see them.
func PlatformsOf(drivers []*Driver) []Platform {
	platforms := []Platform{}
	for _, d := range drivers {
		platforms = append(platforms, d.Platforms...)
	}
	lineup.Sort(platforms, func(p Platform) dispatch.Key {
		return dispatch.Key{Name: p.Name, Version: p.Version, HasDevice: p.HasDevice(), HasGPU: p.HasGPU()}
	})
	for i, p := range platforms {
		for j := range p.Devices {
			p.Devices[j].Selector = fmt.Sprintf("%d:%d", i, j)
		}
	}
	return platforms
}
