// Package cl runs OpenCL kernels from Go, without cgo.
//
// Find a [Device], make a [Context] on it, and from that a [Queue], a [Program] and [Buffer]s.
// Closing the context releases all of them. Every method may be called from many goroutines,
// and using a closed object gives [ErrClosed].
//
// Write and Read block. Launch, Fill and CopyFrom return once their command is queued.
// Each has an Async form, which returns an [Event]. Events need not be closed.
//
// An error from a driver wraps a [*loader.Error], which names the rule that was broken, with the numbers and a fix.
// It matches its status with [errors.Is]. If a driver or a device lacks a feature, the error matches [errors.ErrUnsupported].
package cl
