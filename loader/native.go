package loader

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// nativePrefix is the number of bytes that precede a native kernel's arguments, to hold the key
// of its Go function. Sixteen keeps the arguments aligned.
const nativePrefix = 16

// EnqueueNativeKernel calls clEnqueueNativeKernel (OpenCL 1.0).
//
// The C function has no user_data that could identify userFunc, so 16 bytes that do are put before
// the argument block. The driver and a trace see them, and userFunc does not.
func EnqueueNativeKernel(commandQueue CommandQueue, userFunc func(args unsafe.Pointer), args unsafe.Pointer, cbArgs Size,
	numMemObjects uint32, memList *Mem, argsMemLoc *unsafe.Pointer, numEventsInWaitList uint32, eventWaitList *Event, event *Event) error {
	frame := ccall.Frame{Args: api.Args{uintptr(commandQueue), 0, uintptr(args), cbArgs, uintptr(numMemObjects), uintptr(unsafe.Pointer(memList)),
		uintptr(unsafe.Pointer(argsMemLoc)), uintptr(numEventsInWaitList), uintptr(unsafe.Pointer(eventWaitList)), uintptr(unsafe.Pointer(event))}}
	var callback ccall.Callback
	var block, locations []uintptr
	// If args and cbArgs contradict each other, the driver gets a NULL function, and refuses the call.
	if userFunc != nil && (args == nil) == (cbArgs == 0) {
		callback = ccall.NewCallback(1, ccall.Once, func(c ccall.CallbackArgs) {
			if cbArgs == 0 {
				userFunc(nil)
			} else {
				userFunc(unsafe.Pointer(api.Pointer[byte](c[0] + nativePrefix)))
			}
		})
		block = make([]uintptr, (nativePrefix+cbArgs)/8+1)
		block[0] = callback.Key
		moved := unsafe.Pointer(&block[nativePrefix/8])
		copy(unsafe.Slice((*byte)(moved), cbArgs), unsafe.Slice((*byte)(args), cbArgs))
		frame.Args[1], frame.Args[2], frame.Args[3] = callback.Function, uintptr(unsafe.Pointer(&block[0])), nativePrefix+cbArgs
		if argsMemLoc != nil && numMemObjects > 0 {
			for _, location := range unsafe.Slice(argsMemLoc, numMemObjects) {
				locations = append(locations, uintptr(location)-uintptr(args)+uintptr(moved))
			}
			frame.Args[6] = uintptr(unsafe.Pointer(&locations[0]))
		}
	}
	err := invoke.Call(api.EnqueueNativeKernel, &frame)
	for _, p := range [...]unsafe.Pointer{args, unsafe.Pointer(memList), unsafe.Pointer(argsMemLoc), unsafe.Pointer(eventWaitList), unsafe.Pointer(event),
		unsafe.Pointer(unsafe.SliceData(block)), unsafe.Pointer(unsafe.SliceData(locations))} {
		ccall.Keep(p)
	}
	invoke.SettleCallback(api.EnqueueNativeKernel, callback, 0, err)
	return err
}
