package ccall

import (
	"cmp"
	"unsafe"
)

// Path returns the file that the dynamic linker chose. Only an address leads to it, so it is "" unless the library is OpenCL's.
func (l Library) Path() string {
	var info struct{ file, _, _, _ uintptr } // Dl_info
	address := cmp.Or(l.Symbol("clGetLayerInfo"), l.Symbol("clGetExtensionFunctionAddress"), l.Symbol("clGetPlatformIDs"))
	Call(Global.Symbol("dladdr"), address, uintptr(unsafe.Pointer(&info)))
	return GoString(info.file)
}
