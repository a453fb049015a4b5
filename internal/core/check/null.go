package check

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// WantedDeviceType returns the type of device that a call searches for, or 0.
func WantedDeviceType(id api.ID, args *api.Args) uint64 {
	if id == api.GetDeviceIDs || id == api.CreateContextFromType {
		return uint64(args[1])
	}
	return 0
}

// Properties is room for a property list with one more entry.
type Properties [api.MaxPropertyWords + 3]uintptr

// SupplyPlatform puts a platform into the arguments of a call that has NULL there.
// If that takes a new property list, it is built in room, which the driver will read.
func SupplyPlatform(f *api.Func, args *api.Args, platform uintptr, room *Properties) {
	arg := &args[f.Route]
	if f.Params[f.Route].Shape == api.Value {
		*arg = platform
	} else {
		*arg = room.With(*arg, api.CL_CONTEXT_PLATFORM, platform)
	}
}

// With copies a list, which may be NULL, and gives a key a value. It returns the copy's address.
func (room *Properties) With(list, key, value uintptr) uintptr {
	n := uintptr(copy(room[:], unsafe.Slice(api.Pointer[uintptr](list), api.PropertyWords(list))))
	i := api.FindProperty(list, key)
	if i == 0 {
		room[n], i, n = key, n+1, n+2
	}
	room[i], room[n] = value, 0
	return uintptr(unsafe.Pointer(room))
}
