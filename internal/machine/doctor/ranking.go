package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// devices returns those of all the driver's platforms.
func (d driver) devices() (all []inventory.Device) {
	for _, p := range d.Platforms {
		all = append(all, p.Devices...)
	}
	return all
}

// usefulness ranks a driver by its best device: 0 without one, 1 if none works, 2 if one does, and 3 if that is a GPU.
func (d driver) usefulness() (rank int) {
	for _, device := range d.devices() {
		switch {
		case device.Works && device.Type == "GPU":
			return 3
		case device.Works:
			rank = 2
		default:
			rank = max(rank, 1)
		}
	}
	return rank
}

// isVersionOf reports whether two libraries seem to be versions of one driver. They are not if they only share
// a platform's name, as some vendors' drivers for CPUs and for GPUs do.
func (d driver) isVersionOf(other driver) bool {
	if len(d.Platforms) == 0 || len(other.Platforms) == 0 || d.Platforms[0].Name != other.Platforms[0].Name {
		return false
	}
	ours, theirs := d.devices(), other.devices()
	return ours == nil || theirs == nil || slices.ContainsFunc(ours, func(a inventory.Device) bool {
		return slices.ContainsFunc(theirs, func(b inventory.Device) bool { return a.Type == b.Type })
	})
}

// driverVersion returns CL_DRIVER_VERSION, or "" if there is no device to ask.
func (d driver) driverVersion() string {
	if devices := d.devices(); devices != nil {
		return devices[0].DriverVersion
	}
	return ""
}

// compareDrivers orders drivers by how much they are worth keeping, least first.
func compareDrivers(a, b driver) int {
	if order := cmp.Compare(a.usefulness(), b.usefulness()); order != 0 || !a.isVersionOf(b) {
		return order
	}
	return cmp.Or(compareVersions(a.driverVersion(), b.driverVersion()), compareVersions(a.Platforms[0].Version, b.Platforms[0].Version))
}

var digits = regexp.MustCompile(`\d+`)

// compareVersions compares the numbers in two versions one by one, so that 23.9 comes before 23.17.
func compareVersions(a, b string) int {
	return slices.CompareFunc(digits.FindAllString(a, -1), digits.FindAllString(b, -1), func(x, y string) int {
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}
