package cl

import (
	"errors"
	"fmt"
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
)

func unsupported(d *Device, format string, args ...any) error {
	return fmt.Errorf("cl: %q %s: %w", d, fmt.Sprintf(format, args...), errors.ErrUnsupported)
}
