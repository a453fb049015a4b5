package pipeline

import "github.com/cleat-cl/cleat/internal/api"

// IsRepairable reports whether older functions can stand in for one that a driver lacks.
func IsRepairable(id api.ID) bool {
	switch id {
	case api.RetainDevice, api.ReleaseDevice, api.UnloadPlatformCompiler, api.GetExtensionFunctionAddressForPlatform,
		api.CreateCommandQueueWithProperties, api.CreateCommandQueueWithPropertiesKHR, api.CreateSamplerWithProperties,
		api.CreateBufferWithProperties, api.CreateImageWithProperties, api.CreateImage,
		api.EnqueueMarkerWithWaitList, api.EnqueueBarrierWithWaitList:
		return true
	}
	return false
}

// remedy is what can be done about a function that the driver lacks.
type remedy uint8

const (
	noRemedy  remedy = iota
	sendOlder        // the call now leads to an older function
	answered         // the call has its status, and need not be sent
)

// repair changes a call that the driver lacks into older ones that do the same. It sets Repaired if there are any.
func (t *Thread) repair(c *Call) (send bool) {
	c.StandIn = ""
	remedy := t.olderCall(c, c.ID)
	c.Repaired = remedy != noRemedy
	return remedy == sendOlder
}

// sendAs gives a call another function and other arguments. If the driver lacks that one too, it goes further back.
func (t *Thread) sendAs(c *Call, id api.ID, args ...uintptr) remedy {
	copy(c.Sent[:], args)
	if c.Platform.Entries[id] == 0 {
		return t.olderCall(c, id)
	}
	c.Target, c.Count, c.StandIn = c.Platform.Entries[id], uintptr(len(args)), api.Funcs[id].Name
	return sendOlder
}

func (c *Call) settle(status api.Status) remedy {
	c.answer(status)
	return answered
}

// olderCall finds the remedy for a function, whose arguments are in Sent.
func (t *Thread) olderCall(c *Call, id api.ID) remedy {
	a := &c.Sent
	switch id {
	case api.RetainDevice, api.ReleaseDevice:
		for i := range c.Platform.NumDevices {
			if c.Platform.Devices[i].Handle == a[0] { // a root device has no count of references
				return c.settle(api.CL_SUCCESS)
			}
		}
		return t.sendAs(c, id-api.RetainDevice+api.RetainDeviceEXT, a[0])
	case api.UnloadPlatformCompiler: // only a hint
		return c.settle(api.CL_SUCCESS)
	case api.GetExtensionFunctionAddressForPlatform:
		return t.sendAs(c, api.GetExtensionFunctionAddress, a[1])
	case api.CreateCommandQueueWithProperties, api.CreateCommandQueueWithPropertiesKHR:
		if onlyKeys(a[2], api.CL_QUEUE_PROPERTIES, api.CL_QUEUE_PROPERTIES) {
			return t.sendAs(c, api.CreateCommandQueue, a[0], a[1], api.PropertyValue(a[2], api.CL_QUEUE_PROPERTIES), a[3])
		}
	case api.CreateSamplerWithProperties:
		if onlyKeys(a[1], api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_SAMPLER_FILTER_MODE) {
			return t.sendAs(c, api.CreateSampler, a[0], valueOr(a[1], api.CL_SAMPLER_NORMALIZED_COORDS, api.CL_TRUE),
				valueOr(a[1], api.CL_SAMPLER_ADDRESSING_MODE, api.CL_ADDRESS_CLAMP), valueOr(a[1], api.CL_SAMPLER_FILTER_MODE, api.CL_FILTER_NEAREST), a[2])
		}
	case api.CreateBufferWithProperties:
		if api.PropertyWords(a[1]) == 0 {
			return t.sendAs(c, api.CreateBuffer, a[0], a[2], a[3], a[4], a[5])
		}
	case api.CreateImageWithProperties:
		if api.PropertyWords(a[1]) == 0 {
			return t.sendAs(c, api.CreateImage, a[0], a[2], a[3], a[4], a[5], a[6])
		}
	case api.CreateImage:
		switch d := api.Pointer[api.ImageDesc](a[3]); {
		case d == nil || d.Buffer != 0 || d.MipLevels != 0 || d.Samples != 0:
		case d.Type == api.CL_MEM_OBJECT_IMAGE2D:
			return t.sendAs(c, api.CreateImage2D, a[0], a[1], a[2], d.Width, d.Height, d.RowPitch, a[4], a[5])
		case d.Type == api.CL_MEM_OBJECT_IMAGE3D:
			return t.sendAs(c, api.CreateImage3D, a[0], a[1], a[2], d.Width, d.Height, d.Depth, d.RowPitch, d.SlicePitch, a[4], a[5])
		}
	case api.EnqueueMarkerWithWaitList, api.EnqueueBarrierWithWaitList:
		return t.olderMarker(c, id)
	}
	return noRemedy
}

// olderMarker makes the queue wait as the program asked, and then enqueues a marker for the event.
// On an out-of-order queue this may hold back more commands than was asked, but never fewer.
func (t *Thread) olderMarker(c *Call, id api.ID) remedy {
	entries, status := &c.Platform.Entries, api.CL_SUCCESS
	queue, count, list, event := c.Sent[0], c.Sent[1], c.Sent[2], c.Sent[3]
	if entries[api.EnqueueMarker] == 0 || entries[api.EnqueueBarrier] == 0 || count != 0 && entries[api.EnqueueWaitForEvents] == 0 {
		return noRemedy
	}
	standIn := api.EnqueueMarker
	switch {
	case (count == 0) != (list == 0):
		status = api.CL_INVALID_EVENT_WAIT_LIST
	case count != 0:
		standIn, status = api.EnqueueWaitForEvents, t.Ask.Do(entries[api.EnqueueWaitForEvents], queue, count, list)
	case id == api.EnqueueBarrierWithWaitList:
		standIn, status = api.EnqueueBarrier, t.Ask.Do(entries[api.EnqueueBarrier], queue)
	}
	if status == api.CL_SUCCESS && event != 0 {
		status = t.Ask.Do(entries[api.EnqueueMarker], queue, event)
	}
	c.StandIn = api.Funcs[standIn].Name
	return c.settle(status)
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
