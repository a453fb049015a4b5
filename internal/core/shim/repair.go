//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// repair changes a call that the driver lacks into older ones that do the same, and reports whether there are any.
func (t *thread) repair(c *call, next *outcome) bool {
	args := c.args
	older, ok := t.older(c, c.id, &args)
	if !ok {
		return false
	}
	if line := t.explainOnce(c.id, check.NoFault); line != nil {
		if line.Add(" is newer than ").Quote(c.platform.Name.Bytes()); older.name == "" {
			say(line.Add(", where it has nothing to do, so it succeeds"))
		} else {
			say(line.Add(", so ", older.name, " does its work"))
		}
	}
	c.args, *next = args, older.outcome
	return true
}

type substitute struct {
	outcome
	name string
}

// instead sends a call to another entry point, with other arguments.
func (t *thread) instead(c *call, id api.ID, args *api.Args, values ...uintptr) (substitute, bool) {
	copy(args[:], values)
	if target := c.platform.Entries[id]; target != 0 {
		return substitute{outcome{target, uintptr(len(values))}, api.Funcs[id].Name}, true
	}
	return t.older(c, id, args)
}

func (t *thread) older(c *call, id api.ID, a *api.Args) (substitute, bool) {
	switch id {
	case api.RetainDevice, api.ReleaseDevice:
		for i := range c.platform.NumDevices {
			if c.platform.Devices[i].Handle == a[0] {
				return substitute{}, true
			}
		}
		return t.instead(c, id-api.RetainDevice+api.RetainDeviceEXT, a, a[0])
	case api.UnloadPlatformCompiler:
		return substitute{}, true
	case api.GetExtensionFunctionAddressForPlatform:
		return t.instead(c, api.GetExtensionFunctionAddress, a, a[1])
	case api.CreateCommandQueueWithProperties, api.CreateCommandQueueWithPropertiesKHR:
		if flags := api.PropertyValue(a[2], api.CL_QUEUE_PROPERTIES); onlyKeys(a[2], api.CL_QUEUE_PROPERTIES, api.CL_QUEUE_PROPERTIES) {
			return t.instead(c, api.CreateCommandQueue, a, a[0], a[1], flags, a[3])
		}
	case api.CreateSamplerWithProperties:
		if onlyKeys(a[1], api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_SAMPLER_FILTER_MODE) {
			return t.instead(c, api.CreateSampler, a, a[0], valueOr(a[1], api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_TRUE),
				valueOr(a[1], api.CL_SAMPLER_ADDRESSING_MODE, api.CL_ADDRESS_CLAMP), valueOr(a[1], api.CL_SAMPLER_FILTER_MODE, api.CL_FILTER_NEAREST), a[2])
		}
	case api.CreateBufferWithProperties:
		if api.PropertyWords(a[1]) == 0 {
			return t.instead(c, api.CreateBuffer, a, a[0], a[2], a[3], a[4], a[5])
		}
	case api.CreateImageWithProperties:
		if api.PropertyWords(a[1]) == 0 {
			return t.instead(c, api.CreateImage, a, a[0], a[2], a[3], a[4], a[5], a[6])
		}
	case api.CreateImage:
		switch d := api.Pointer[api.ImageDesc](a[3]); {
		case d == nil || d.Buffer != 0 || d.MipLevels != 0 || d.Samples != 0:
		case d.Type == api.CL_MEM_OBJECT_IMAGE2D:
			return t.instead(c, api.CreateImage2D, a, a[0], a[1], a[2], d.Width, d.Height, d.RowPitch, a[4], a[5])
		case d.Type == api.CL_MEM_OBJECT_IMAGE3D:
			return t.instead(c, api.CreateImage3D, a, a[0], a[1], a[2], d.Width, d.Height, d.Depth, d.RowPitch, d.SlicePitch, a[4], a[5])
		}
	case api.EnqueueMarkerWithWaitList, api.EnqueueBarrierWithWaitList:
		return t.olderMarker(c, id, a)
	}
	return substitute{}, false
}

// olderMarker makes the queue wait as is asked, and then marks that point. On a queue that runs
// out of order this may hold back more than was asked, but never less.
func (t *thread) olderMarker(c *call, id api.ID, a *api.Args) (substitute, bool) {
	entries, status := &c.platform.Entries, api.CL_SUCCESS
	queue, count, list, event := a[0], a[1], a[2], a[3]
	if entries[api.EnqueueMarker] == 0 || entries[api.EnqueueBarrier] == 0 || count != 0 && entries[api.EnqueueWaitForEvents] == 0 {
		return substitute{}, false
	}
	name := api.Funcs[api.EnqueueMarker].Name
	switch {
	case (count == 0) != (list == 0):
		status = api.CL_INVALID_EVENT_WAIT_LIST
	case count != 0:
		status, name = t.ask.Do(entries[api.EnqueueWaitForEvents], queue, count, list), api.Funcs[api.EnqueueWaitForEvents].Name
	case id == api.EnqueueBarrierWithWaitList:
		status, name = t.ask.Do(entries[api.EnqueueBarrier], queue, 0, 0), api.Funcs[api.EnqueueBarrier].Name
	}
	if status == api.CL_SUCCESS && event != 0 {
		status = t.ask.Do(entries[api.EnqueueMarker], queue, event, 0)
	}
	return substitute{outcome{0, uintptr(status)}, name}, true
}

// onlyKeys reports whether all the keys of a property list lie in a range.
func onlyKeys(list, first, last uintptr) bool {
	for i, n := uintptr(0), api.PropertyWords(list); i < n; i += 2 {
		if key := api.Word(list, i); key < first || key > last {
			return false
		}
	}
	return true
}

func valueOr(list, key, otherwise uintptr) uintptr {
	if i := api.FindProperty(list, key); i != 0 {
		return api.Word(list, i)
	}
	return otherwise
}
