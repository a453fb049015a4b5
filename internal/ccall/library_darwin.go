package ccall

import (
	"cmp"
	"unsafe"
)

// Path returns the file that the dynamic linker chose. macOS can tell that only from an address in the library,
// so the result is "" unless the library exports one of three OpenCL functions.
func (l Library) Path() string {
	var info struct{ file, _, _, _ uintptr } // Dl_info
	address := cmp.Or(l.Symbol("clGetLayerInfo"), l.Symbol("clGetExtensionFunctionAddress"), l.Symbol("clGetPlatformIDs"))
	Call(Global.Symbol("dladdr"), address, uintptr(unsafe.Pointer(&info)))
	return GoString(info.file)
}
