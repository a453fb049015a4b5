package cl

import "errors"

var (
	// ErrNoDevice means that no device matches a selector. The error's text says what there is.
	ErrNoDevice = errors.New("no OpenCL device")
	// ErrClosed means that an object was used after it, or its context, was closed.
	ErrClosed = errors.New("already closed")
)
