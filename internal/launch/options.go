//go:build linux

package launch

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// Options says what the shim does beyond recording.
type Options struct {
	Attach      shim.Attach
	Check, Sync bool
	DeviceTime  int // one command in so many is timed
	Choice      *Choice
}

// Choice is the one platform that a program is shown, and perhaps the one device.
type Choice struct {
	Library, Platform string
	// Index is the platform's place in its driver's own list. Device is the device's place in the platform, or -1 for all.
	Index, Device int
	Empty         bool // the platform has no device
}

// variables returns the options as environment variables, so that they also reach Go programs on cleat, which have no shim.
func (o Options) variables() (list []string) {
	if o.Check {
		list = append(list, timing.CheckVariable+"=1")
	}
	if o.Sync {
		list = append(list, timing.SyncVariable+"=1")
	}
	if o.DeviceTime > 0 {
		list = append(list, fmt.Sprintf("%s=%d", timing.TimeVariable, o.DeviceTime))
	}
	if o.Choice != nil { // loaders must list the driver's platforms in the order that Index counts
		list = append(list, "OCL_ICD_PLATFORM_SORT=none")
	}
	if c := o.Choice; c != nil && c.Device >= 0 {
		list = append(list, fmt.Sprintf("CLEAT_DEVICE=%d:%d", c.Index, c.Device))
	} else if c != nil {
		list = append(list, "CLEAT_DEVICE=")
	}
	return list
}

// configure returns the only library that loaders should be told of, or "" for no choice.
func (c *Choice) configure(config *shim.Configuration) string {
	if c == nil {
		return ""
	}
	config.Choice.Made, config.Choice.Index, config.Choice.Device = true, c.Index, c.Device+1
	config.Choice.Platform.Set([]byte(c.Platform))
	return c.Library
}
