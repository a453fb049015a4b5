//go:build linux

package launch

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// Options says what the shim does beyond recording.
type Options struct {
	Attach              shim.Attach
	Check, Sync, Stacks bool
	DeviceTime          int // one command in so many is timed
	Choice              *Choice
	// Capture adds the program's data to the trace. FromSource also keeps the program from using its cache of binaries.
	Capture, FromSource bool
	// FastTransfers is the value of staging.Variable, or "".
	FastTransfers string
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
	if o.FastTransfers != "" {
		list = append(list, staging.Variable+"="+o.FastTransfers)
	}
	if o.Stacks {
		list = append(list, record.StacksVariable+"=1")
	}
	if o.DeviceTime > 0 {
		list = append(list, fmt.Sprintf("%s=%d", timing.TimeVariable, o.DeviceTime))
	}
	if o.FromSource {
		list = append(list, capture.Variable+"="+capture.FromSource)
	} else if o.Capture {
		list = append(list, capture.Variable+"=1")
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

// withoutCaches returns variables that turn off the caches of binaries in well-known programs, or move them to an empty directory.
// The shim refuses a cached binary anyway, but not every program recovers from that.
func withoutCaches(directory string) []string {
	variables := []string{"PYOPENCL_NO_CACHE=1", "OPENCV_OPENCL_CACHE_ENABLE=0", "XDG_CACHE_HOME=" + filepath.Join(directory, "cache")}
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("POCL_CACHE_DIR") == "" { // a driver's own cache does no harm
		variables = append(variables, "POCL_CACHE_DIR="+filepath.Join(cache, "pocl", "kcache"))
	}
	return variables
}
