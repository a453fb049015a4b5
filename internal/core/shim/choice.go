//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Choice is what a program is shown. The cleat process sees to it that only that platform's driver is loaded.
type Choice struct {
	Made     bool
	Platform dispatch.Text // its name
	Device   int           // counted from 1, or 0 for all
}

// showChoice makes a search for devices find only the chosen one.
func (t *thread) showChoice(c *call, next outcome) outcome {
	p, wanted := c.platform, check.WantedDeviceType(c.id, &c.args)
	const knownTypes = 2*api.CL_DEVICE_TYPE_CUSTOM - 1
	if Config.Choice.Device == 0 || wanted&knownTypes == 0 { // the driver refuses any other type
		return next
	}
	var found []uintptr
	if t.findDevices(p.Handle); Config.Choice.Device <= p.NumDevices {
		if d := &p.Devices[Config.Choice.Device-1]; (d.Type|api.CL_DEVICE_TYPE_DEFAULT)&wanted != 0 {
			found = unsafe.Slice(&d.Handle, 1)
		}
	}
	a := &c.args
	switch {
	case c.id == api.GetDeviceIDs:
		return outcome{0, uintptr(dispatch.AnswerList(found, a[2], a[3], a[4], api.CL_DEVICE_NOT_FOUND))}
	case found == nil:
		return outcome{0, api.Funcs[c.id].Fail(a, api.CL_DEVICE_NOT_FOUND)}
	}
	withList, _ := t.instead(c, api.CreateContext, a, a[0], 1, uintptr(unsafe.Pointer(&found[0])), a[2], a[3], a[4])
	return withList.outcome
}
