// Package doctor examines an OpenCL installation. It loads drivers and loaders only in child processes.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Info lists what is installed. Its JSON is that of cleat info.
type Info struct {
	Platforms []Platform `json:"platforms"`
	Skipped   []Skipped  `json:"skipped"`
	Warnings  []string   `json:"warnings"`

	brief bool
}

// Platform is a platform, and where it came from.
type Platform struct {
	Name       string     `json:"name"`
	Version    string     `json:"version,omitempty"`
	Library    string     `json:"library,omitempty"`
	Source     string     `json:"source,omitempty"`
	Error      string     `json:"error,omitempty"`
	Attributes Attributes `json:"attributes,omitempty"`
	Devices    []Device   `json:"devices"`
}

// Device is one of its devices.
type Device struct {
	Name          string `json:"name"`
	Type          string `json:"type"`
	Selector      string `json:"selector,omitempty"`
	Version       string `json:"version,omitempty"`
	DriverVersion string `json:"driver_version,omitempty"`
	ComputeUnits  int    `json:"compute_units,omitempty"`
	Memory        uint64 `json:"memory_bytes,omitempty"`
	// Works says that it has run a kernel and answered rightly.
	Works        bool           `json:"works,omitempty"`
	Error        string         `json:"error,omitempty"`
	Attributes   Attributes     `json:"attributes,omitempty"`
	ImageFormats []ImageFormats `json:"image_formats,omitempty"`
}

func (p Platform) hasDevice() bool { return len(p.Devices) > 0 }

func (p Platform) hasGPU() bool {
	return slices.ContainsFunc(p.Devices, func(d Device) bool { return d.Type == cl.GPU.String() })
}

// Skipped is a driver or a layer that is not in use.
type Skipped struct {
	Source  string `json:"source"`
	Library string `json:"library"`
	Reason  string `json:"reason"`

	name string
}

// Gather describes the machine's platforms, or if brief only lists them. If there is none, it returns an Info and an error.
func Gather(ctx context.Context, options Options, brief bool) (*Info, error) {
	p, err := newProber(ctx, options)
	if err != nil {
		return nil, err
	}
	set := icd.Find()
	drivers := survey(set)
	p.probeAlone(drivers, map[bool]depth{true: listDevices, false: describeDevices}[brief])
	if err := p.close(); err != nil {
		return nil, err
	}

	info := &Info{Platforms: platformsOf(drivers), Skipped: []Skipped{}, Warnings: []string{}, brief: brief}
	for _, d := range drivers {
		warnings := slices.Concat(d.Warnings, d.Faults)
		if reason := d.trouble(); reason != "" {
			info.Skipped = append(info.Skipped, Skipped{d.Source, d.Library, reason, d.Driver.String()})
		} else if d.ending != "" {
			warnings = append(warnings, "it "+d.ending+" while "+d.Step)
		}
		for _, warning := range warnings {
			info.Warnings = append(info.Warnings, fmt.Sprintf("%s: %s", d.Driver, warning))
		}
	}
	const advice = "\nTo learn why, and the fix, run: cleat doctor"
	if len(info.Platforms) == 0 && len(info.Skipped) > 0 {
		return info, errors.New("no OpenCL driver works" + advice)
	} else if len(info.Platforms) == 0 {
		return info, errors.New(set.Explain() + advice)
	}
	return info, nil
}

// platformsOf numbers platforms and devices as they would be in one process.
func platformsOf(drivers []*driver) []Platform {
	platforms := []Platform{}
	for _, d := range drivers {
		platforms = append(platforms, d.Platforms...)
	}
	lineup.Sort(platforms, func(p Platform) dispatch.Key {
		return dispatch.Key{Name: p.Name, Version: p.Version, HasDevice: p.hasDevice(), HasGPU: p.hasGPU()}
	})
	for i, p := range platforms {
		for j := range p.Devices {
			p.Devices[j].Selector = fmt.Sprintf("%d:%d", i, j)
		}
	}
	return platforms
}
