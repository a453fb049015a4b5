//go:build linux

package launch

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/shim"
)

// versions are the ELF symbol versions of libOpenCL.so.1, such as OPENCL_1.2. Each inherits from the one before.
var versions = []api.Version{100, 110, 120, 200, 210, 220, 300, 310}

// role is the shim's form for one way to attach: the name that users give it, its file, and the functions that it exports.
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

// loaderExports lists what ocl-icd or the Khronos loader exports: the functions of the dispatch table,
// except those for Direct3D.
func loaderExports() (ids []api.ID) {
	for id := range api.ID(api.NumSlots) {
		if name := api.Funcs[id].Name; !strings.Contains(name, "D3D1") && !strings.Contains(name, "DX9") {
			ids = append(ids, id)
		}
	}
	return ids
}

// versionOf returns the index in versions of the OpenCL release that added a function to the dispatch table.
func versionOf(id api.ID) int {
	if strings.Contains(api.Funcs[id].Name, "EGL") { // ocl-icd exports these as OPENCL_1.0
		return 0
	}
	return slices.IndexFunc(versions, func(v api.Version) bool { return id < v.Slots() })
}
