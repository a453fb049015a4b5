package cl

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
)

var (
	// ErrNoDevice means that no device matches a selector. The error's text says what there is.
	ErrNoDevice = errors.New("no OpenCL device")
	// ErrClosed means that an object was used after it, or its context, was closed.
	ErrClosed = errors.New("already closed")
	// ErrDeviceLost means that the device failed during an earlier command, and its context is of no more use.
	// The error's text lists the launches that may be to blame. Most drivers report a failure with a status that also
	// has harmless causes. If a later wait in the context succeeds, the device works, and errors no longer match.
	ErrDeviceLost = errors.New("the device was lost")
	// ErrOutOfMemory matches CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, and a buffer that is too large for the device.
	// Many drivers allocate late, so it can come from a transfer or a launch. CL_OUT_OF_RESOURCES may match ErrDeviceLost too: test that first.
	ErrOutOfMemory error = api.OutOfMemory{}
)

// tooLarge makes an error match ErrOutOfMemory.
type tooLarge struct{ error }

func (e tooLarge) Unwrap() []error { return []error{e.error, ErrOutOfMemory} }

func unsupported(d *Device, format string, args ...any) error {
	return fmt.Errorf("cl: %q %s: %w", d, fmt.Sprintf(format, args...), errors.ErrUnsupported)
}
