// Package doctor examines an OpenCL installation.
package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/text"
	"github.com/cleat-cl/cleat/loader"
)

// Info lists what is installed. Its JSON is that of cleat info.
type Info struct {
	Platforms []Platform `json:"platforms"`
	Skipped   []Skipped  `json:"skipped"`
	Warnings  []string   `json:"warnings"`
}

// Platform is a platform, and where it came from.
type Platform struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Library string   `json:"library"`
	Source  string   `json:"source"`
	Devices []Device `json:"devices"`
}

// Device is one of its devices.
type Device struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	Selector      string `json:"selector"`
	Version       string `json:"version"`
	DriverVersion string `json:"driver_version"`
	ComputeUnits  int    `json:"compute_units"`
	Memory        uint64 `json:"memory_bytes"`
}

// Skipped is a driver or a layer that is not in use.
type Skipped struct {
	Source  string `json:"source"`
	Library string `json:"library"`
	Reason  string `json:"reason"`

	name string
}

// Gather opens the machine's drivers. It returns what it has found even with an error.
func Gather() (*Info, error) {
	set := loader.Drivers()
	info := &Info{Platforms: []Platform{}, Skipped: []Skipped{}, Warnings: append([]string{}, set.Warnings...)}
	for _, d := range slices.Concat(set.Drivers, set.Layers) {
		if d.Err != nil {
			info.Skipped = append(info.Skipped, Skipped{d.Source, d.Library, d.Err.Error(), d.String()})
		}
		for _, warning := range d.Warnings {
			info.Warnings = append(info.Warnings, fmt.Sprintf("%s: %s", d, warning))
		}
	}
	if len(set.Platforms) == 0 && len(info.Skipped) > 0 {
		return info, errors.New("no OpenCL driver works")
	} else if len(set.Platforms) == 0 {
		return info, errors.New(set.Explain())
	}

	for i, p := range cl.Platforms() {
		driver := set.Platforms[i].Driver
		platform := Platform{Name: p.Name(), Version: p.Version(), Library: driver.Path, Source: driver.Source, Devices: []Device{}}
		devices, err := p.Devices()
		if err != nil {
			info.Warnings = append(info.Warnings, err.Error())
		}
		for j, d := range devices {
			platform.Devices = append(platform.Devices, Device{d.Name(), d.Type().String(), fmt.Sprintf("%d:%d", i, j),
				d.Version(), d.DriverVersion(), d.ComputeUnits(), d.Memory()})
		}
		info.Platforms = append(info.Platforms, platform)
	}
	return info, nil
}

// String returns the list for a terminal.
func (info *Info) String() string {
	var out strings.Builder
	line := func(format string, args ...any) { out.WriteString(text.Safe(fmt.Sprintf(format, args...)) + "\n") }
	for i, p := range info.Platforms {
		line("Platform %d: %s", i, p.Name)
		line("  version  %s", p.Version)
		line("  library  %s", p.Library)
		line("  from     %s", p.Source)
		for _, d := range p.Devices {
			line("  Device %s: %s", d.Selector, d.Name)
			line("    %s, %s, %s, driver %s", d.Type, text.Count(d.ComputeUnits, "compute unit"), text.Bytes(d.Memory), d.DriverVersion)
		}
		if len(p.Devices) == 0 {
			line("  No devices")
		}
	}
	for _, s := range info.Skipped {
		line("Skipped %s: %s", s.name, s.Reason)
	}
	for _, warning := range info.Warnings {
		line("Warning: %s", warning)
	}
	return out.String()
}
