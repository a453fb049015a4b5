package ccall

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Path returns the file that the dynamic linker chose.
func (l Library) Path() string {
	const rtldDILinkMap = 2
	var linkMap uintptr
	dlinfo := Global.Symbol("dlinfo")
	if dlinfo == 0 || int32(Call(dlinfo, uintptr(l), rtldDILinkMap, uintptr(unsafe.Pointer(&linkMap)))) != 0 {
		return ""
	}
	return GoString(api.Word(linkMap, 1))
}
