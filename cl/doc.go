// Package cl runs OpenCL kernels from Go, without cgo.
//
// Find a [Device], make a [Context] on it, and from that a [Queue], a [Program] and [Buffer]s.
// Closing the context releases all of them. Every method may be called from many goroutines,
// and using what has been closed gives [ErrClosed].
//
// Write and Read block. Launch, Fill and CopyFrom return once their command is queued.
// Each has an Async form, which returns an [Event]. Events need not be closed.
//
// An error from a driver is a [*loader.Error], and matches its status with [errors.Is].
// What a driver is too old for matches [errors.ErrUnsupported].
package cl
