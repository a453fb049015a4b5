package cl

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/loader"
)

// FindDevice returns the best device that matches a selector: see [Devices].
func FindDevice(selector string) (*Device, error) {
	devices, err := Devices(selector)
	if err != nil {
		return nil, err
	}
	return devices[0], nil
}

// Devices returns every device that matches a selector, best first: discrete GPUs, other GPUs,
// accelerators and then CPUs, each by their number of compute units. If none matches, the error is [ErrNoDevice].
//
// A selector, in any letter case, is one of:
//
//	""          the value of CLEAT_DEVICE, or if that is empty too, every device
//	"gpu"       a type: "gpu", "cpu", "accelerator" or "custom"
//	"1:0"       a platform's and a device's index, as cleat info shows them
//	"all"       every device
//	"none"      no device
//	"nvidia"    any other text: a part of the name of the device, its vendor, its platform or its library
//
// With CLEAT_DEVICE=none nothing matches any selector and no driver is opened.
// That is a way to test a program's fallback for machines without OpenCL.
func Devices(selector string) ([]*Device, error) {
	normal := func(s string) string { return strings.ToLower(strings.TrimSpace(s)) }
	fromEnvironment := normal(os.Getenv("CLEAT_DEVICE"))
	origin := fmt.Sprintf("%q", selector)
	if selector = normal(selector); selector == "" && fromEnvironment != "" || fromEnvironment == "none" {
		selector, origin = fromEnvironment, "CLEAT_DEVICE="+fromEnvironment
	}
	if selector == "none" {
		return nil, fmt.Errorf("cl: %w: %s asks for none", ErrNoDevice, origin)
	}

	var matches []*Device
	var others []string
	for i, p := range Platforms() {
		devices, err := p.Devices()
		for j, d := range devices {
			position := fmt.Sprintf("%d:%d", i, j)
			if d.matches(selector, position) {
				matches = append(matches, d)
			}
			others = append(others, fmt.Sprintf("%s is the %s %q", position, d.category, d))
		}
		if err != nil {
			others = append(others, err.Error())
		} else if len(devices) == 0 {
			others = append(others, fmt.Sprintf("%q has no devices", p.Name()))
		}
	}
	if len(matches) == 0 {
		return nil, noDevice(origin, others)
	}
	slices.SortStableFunc(matches, func(a, b *Device) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.computeUnits, a.computeUnits), cmp.Compare(b.memory, a.memory))
	})
	return matches, nil
}

func noDevice(selector string, others []string) error {
	drivers := loader.Drivers()
	if len(others) == 0 {
		return fmt.Errorf("cl: %w: %s", ErrNoDevice, drivers.Explain())
	}
	if err := drivers.Err(); err != nil {
		others = append(others, strings.Split(err.Error(), "\n")...)
	}
	return fmt.Errorf("cl: %w matches %s: %s", ErrNoDevice, selector, strings.Join(others, "; "))
}

var typesByRank = []DeviceType{GPU, Accelerator, CPU, Custom}

func (d *Device) rank() int {
	if d.discrete {
		return -1
	}
	return slices.Index(typesByRank, d.category)
}

func (d *Device) matches(selector, position string) bool {
	return lineup.Matches(selector, string(d.category), position, d.name, d.vendor, d.platform.Name(), filepath.Base(d.platform.table.Library.String()))
}
