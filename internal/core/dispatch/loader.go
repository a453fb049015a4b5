package dispatch

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// This file has the work that an OpenCL loader does itself, without passing the call to a driver.

// List answers clGetPlatformIDs.
func List(platforms []*Platform, args *api.Args) api.Status {
	capacity, list := args[0], args[1]
	status := answerCount(len(platforms), capacity, list, args[2], api.CL_PLATFORM_NOT_FOUND_KHR)
	for i := 0; status == api.CL_SUCCESS && list != 0 && i < min(len(platforms), int(capacity)); i++ {
		*api.Pointer[uintptr](list + 8*uintptr(i)) = platforms[i].Handle
	}
	return status
}

// ListOne answers clGetDeviceIDs with one device. A handle of 0 means that no device was found.
func ListOne(device uintptr, args *api.Args) api.Status {
	list := args[3]
	status := answerCount(int(min(device, 1)), args[2], list, args[4], api.CL_DEVICE_NOT_FOUND)
	if status == api.CL_SUCCESS && list != 0 {
		*api.Pointer[uintptr](list) = device
	}
	return status
}

// answerCount checks the last three arguments of a call that lists handles, and stores the number of handles.
func answerCount(found int, capacity, list, countRet uintptr, statusForNone api.Status) api.Status {
	if list == 0 && countRet == 0 || list != 0 && capacity == 0 {
		return api.CL_INVALID_VALUE
	}
	if countRet != 0 {
		*api.Pointer[uint32](countRet) = uint32(found)
	}
	if found == 0 {
		return statusForNone
	}
	return api.CL_SUCCESS
}

// Answer answers a clGet*Info call, given its param_value_size, param_value and param_value_size_ret.
func Answer(answer string, capacity, value, sizeRet uintptr) api.Status {
	if value != 0 {
		if capacity < uintptr(len(answer)) {
			return api.CL_INVALID_VALUE
		}
		copy(unsafe.Slice(api.Pointer[byte](value), len(answer)), answer)
	}
	if sizeRet != 0 {
		*api.Pointer[uintptr](sizeRet) = uintptr(len(answer))
	}
	return api.CL_SUCCESS
}

// Describe answers clGetICDLoaderInfoOCLICD. The version ends with NUL.
func Describe(version string, args *api.Args) api.Status {
	answer := version
	switch args[0] {
	case api.CL_ICDL_VERSION:
	case api.CL_ICDL_OCL_VERSION:
		answer = "OpenCL 3.1\x00"
	case api.CL_ICDL_NAME, api.CL_ICDL_VENDOR:
		answer = "cleat\x00"
	default:
		return api.CL_INVALID_VALUE
	}
	return Answer(answer, args[1], args[2], args[3])
}

// Has reports whether the platform has a device of a type.
func (p *Platform) Has(deviceType uint64) bool {
	return p.DeviceTypes&deviceType != 0 || deviceType == api.CL_DEVICE_TYPE_DEFAULT && p.NumDevices > 0
}

// Choose returns the platform that stands in for NULL: the first that has a device
// of the wanted type, else the first.
func Choose(platforms []*Platform, deviceType uint64) *Platform {
	for _, p := range platforms {
		if p.Has(deviceType) {
			return p
		}
	}
	if len(platforms) == 0 {
		return nil
	}
	return platforms[0]
}

// Key holds the facts by which platforms are sorted.
type Key struct {
	Name, Version     string
	HasDevice, HasGPU bool
}

// Key returns the platform's sort key. Its text points into the Platform.
func (p *Platform) Key() Key {
	k := Key{Name: bare.String(p.Name.Bytes()), Version: bare.String(p.VersionText.Bytes()), HasDevice: p.NumDevices > 0}
	for i := range p.NumDevices {
		k.HasGPU = k.HasGPU || api.DeviceKind(p.Devices[i].Type) == "GPU"
	}
	return k
}

// Compare puts platforms with GPUs first and empty ones last, each group by name and then the newest first.
func (k Key) Compare(other Key) int {
	if order := k.rank() - other.rank(); order != 0 {
		return order
	}
	if order := compareFolded(k.Name, other.Name); order != 0 {
		return order
	}
	return compareFolded(other.Version, k.Version)
}

func (k Key) rank() int {
	switch {
	case k.HasGPU:
		return 0
	case k.HasDevice:
		return 1
	}
	return 2
}

func compareFolded(a, b string) int {
	for i := range min(len(a), len(b)) {
		if order := lower(a[i]) - lower(b[i]); order != 0 {
			return order
		}
	}
	return len(a) - len(b)
}

func lower(c byte) int {
	if c >= 'A' && c <= 'Z' {
		c += 'a' - 'A'
	}
	return int(c)
}

// Table is a dispatch table.
type Table = [api.NumSlots]uintptr

// AddLayer starts a layer above an inner table, which must stay where it is, and fills the outer table.
// It is given the layer's clGetLayerInfo and clInitLayer. If the layer is unusable, it returns why, and the status if there is one.
func (a *Asker) AddLayer(getInfo, initialize uintptr, inner, outer *Table) (string, api.Status) {
	if getInfo == 0 || initialize == 0 {
		return "it is not an OpenCL layer, because it does not export clGetLayerInfo and clInitLayer", 0
	}
	if status := a.Do(getInfo, api.CL_LAYER_API_VERSION, 4, a.zeroedSize()); status != api.CL_SUCCESS || a.size != api.CL_LAYER_API_VERSION_100 {
		return "its layer API does not have version 100", status
	}
	// The layer may call OpenCL as it starts, and such a call overwrites the other fields of the Asker.
	a.layer = [2]uintptr{}
	length, offered := &a.layer[0], &a.layer[1]
	status := a.Do(initialize, api.NumSlots, uintptr(unsafe.Pointer(inner)), uintptr(unsafe.Pointer(length)), uintptr(unsafe.Pointer(offered)))
	if status != api.CL_SUCCESS || *offered == 0 {
		return "clInitLayer gave no table", status
	}
	*outer = *inner
	for id := range min(*length, api.NumSlots) {
		if function := api.Word(*offered, id); function != 0 {
			outer[id] = function
		}
	}
	return "", 0
}
