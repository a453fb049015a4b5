package device

import (
	"fmt"
	"os"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/loader"
)

// Target tells a child which device to open: the one at a place in a driver's own lists, or else the one that a selector of package cl picks.
type Target struct {
	Library         string
	Platform, Index int
	Selector        string
	// Variables are added to the child's environment.
	Variables []string
}

// Is reports whether two targets name one device.
func (t Target) Is(other Target) bool {
	return t.Library == other.Library && t.Platform == other.Platform && t.Index == other.Index && t.Selector == other.Selector
}

func (t Target) find() (*cl.Device, error) {
	if t.Library == "" {
		return cl.FindDevice(t.Selector)
	}
	_ = os.Setenv("OCL_ICD_PLATFORM_SORT", "none") // it cannot fail with this name
	if err := loader.Open(t.Library); err != nil {
		return nil, err
	}
	if platforms := cl.Platforms(); t.Platform < len(platforms) {
		if devices, _ := platforms[t.Platform].Devices(); t.Index < len(devices) {
			return devices[t.Index], nil
		}
	}
	return nil, fmt.Errorf("%s no longer lists the device: run cleat doctor", t.Library)
}
