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
	var found []uintptr
	if chosen <= c.Platform.NumDevices {
		device := &c.Platform.Devices[chosen-1]
		if (device.Type|api.CL_DEVICE_TYPE_DEFAULT)&wanted != 0 {
			found = unsafe.Slice(&device.Handle, 1)
		}
	}
	a := &c.Sent
	switch {
	case c.ID == api.GetDeviceIDs:
		return c.answer(dispatch.AnswerList(found, a[2], a[3], a[4], api.CL_DEVICE_NOT_FOUND))
	case found == nil:
		return c.answer(api.CL_DEVICE_NOT_FOUND)
	}
	// clCreateContextFromType would take every device of the type.
	return t.sendAs(c, api.CreateContext, a[0], 1, uintptr(unsafe.Pointer(&found[0])), a[2], a[3], a[4]) == sendOlder
}
