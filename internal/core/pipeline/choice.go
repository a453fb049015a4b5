package pipeline

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// showOnlyDevice makes a search for devices find only one of the platform's, counted from 1.
func (t *Thread) showOnlyDevice(c *Call, chosen int) (send bool) {
	const knownTypes = 2*api.CL_DEVICE_TYPE_CUSTOM - 1
	wanted := check.WantedDeviceType(c.ID, &c.Given)
	if wanted&knownTypes == 0 { // no search, or one that the driver will refuse
		return true
	}
	var found *dispatch.Device
	if chosen <= c.Platform.NumDevices && (c.Platform.Devices[chosen-1].Type|api.CL_DEVICE_TYPE_DEFAULT)&wanted != 0 {
		found = &c.Platform.Devices[chosen-1]
	}
	a := &c.Sent
	switch {
	case c.ID == api.GetDeviceIDs && found != nil:
		return c.answer(dispatch.ListOne(found.Handle, a))
	case c.ID == api.GetDeviceIDs:
		return c.answer(dispatch.ListOne(0, a))
	case found == nil:
		return c.answer(api.CL_DEVICE_NOT_FOUND)
	}
	// clCreateContextFromType would take every device of the type.
	return t.sendAs(c, api.CreateContext, a[0], 1, uintptr(unsafe.Pointer(&found.Handle)), a[2], a[3], a[4]) == sendOlder
}
