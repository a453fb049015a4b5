package dispatch

import "github.com/cleat-cl/cleat/internal/api"

// ListDevices returns as many of the platform's root devices as fit into room. Those that
// CL_DEVICE_TYPE_ALL lists come first, and then the custom devices that older drivers leave out of it.
func (p *Platform) ListDevices(ask *Asker, room *[MaxDevices]uintptr) []uintptr {
	count := p.addDevices(ask, api.CL_DEVICE_TYPE_ALL, room, 0)
	if p.Version >= 120 { // older platforms do not know the type
		count = p.addDevices(ask, api.CL_DEVICE_TYPE_CUSTOM, room, count)
	}
	return room[:count]
}

// addDevices appends the devices of a type to the first count in room, unless they are there already. It returns the new count.
func (p *Platform) addDevices(ask *Asker, deviceType uintptr, room *[MaxDevices]uintptr, count int) int {
	found, _ := ask.fill(p.Entries[api.GetDeviceIDs], p.Handle, deviceType, MaxDevices)
	for i := range found {
		device, known := api.Word(ask.buffer(), i), false
		for _, earlier := range room[:count] {
			known = known || earlier == device
		}
		if !known && count < MaxDevices {
			room[count] = device
			count++
		}
	}
	return count
}
