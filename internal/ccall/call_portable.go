//go:build !linux || !(amd64 || arm64) || cleat_portable

package ccall

import (
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/cleat-cl/cleat/internal/api"
)

// Path names the way in which this build calls C.
const Path = "portable"

// Status calls a function of n arguments that returns cl_int.
func (f *Frame) Status(n int) api.Status {
	args := f.Args
	result, _, _ := purego.SyscallN(f.Target, args[:n]...)
	return api.Status(result)
}

// Value calls a function and stores its result. Unless errcode is api.None, that argument
// is supplied here, and what the function writes to it is returned.
func (f *Frame) Value(errcode int) api.Status {
	args, status := f.Args, new(api.Status)
	if errcode != api.None {
		args[errcode] = uintptr(unsafe.Pointer(status))
	}
	f.Result, _, _ = purego.SyscallN(f.Target, args[:]...)
	Keep(unsafe.Pointer(status))
	return *status
}

// Batch calls functions that return cl_int until one fails, and returns how many succeeded.
func Batch(frames []Frame) (int, api.Status) {
	for i := range frames {
		if status := frames[i].Status(api.MaxArgs); status != api.CL_SUCCESS {
			return i, status
		}
	}
	return len(frames), api.CL_SUCCESS
}
