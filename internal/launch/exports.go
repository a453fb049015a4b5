//go:build linux

package launch

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/shim"
)

// versions are the nodes of libOpenCL.so.1. Each inherits the one before.
var versions = []api.Version{100, 110, 120, 200, 210, 220, 300, 310}

// role is what the library is called and offers, for one way to attach.
type role struct {
	name, file string
	exports    []api.ID
}

const loaderFile = "libOpenCL.so.1"

var roles = [...]role{
	shim.Preload: {"preload", loaderFile, loaderExports()},
	shim.Layer:   {"layer", "libcleat-layer.so", []api.ID{api.GetLayerInfo, api.InitLayer, api.InitLayerWithProperties}},
	shim.Driver:  {"icd", "libcleat-icd.so", []api.ID{api.GetExtensionFunctionAddress, api.IcdGetPlatformIDsKHR}},
	shim.Loader:  {"run", loaderFile, loaderExports()},
}

// loaderExports lists what ocl-icd or the Khronos loader exports: every slot but those for Direct3D.
func loaderExports() (ids []api.ID) {
	for id := range api.ID(api.NumSlots) {
		if name := api.Funcs[id].Name; !strings.Contains(name, "D3D1") && !strings.Contains(name, "DX9") {
			ids = append(ids, id)
		}
	}
	return ids
}

// versionOf returns the index of a slot's node: that of the release which added the slot.
func versionOf(id api.ID) int {
	if strings.Contains(api.Funcs[id].Name, "EGL") { // ocl-icd has these in the first
		return 0
	}
	return slices.IndexFunc(versions, func(v api.Version) bool { return id < v.Slots() })
}
