// Package cleat is OpenCL for Go without cgo. It has no API of its own:
//
//   - [github.com/cleat-cl/cleat/cl] is the binding that most programs want.
//   - [github.com/cleat-cl/cleat/loader] is the C API, function for function.
//   - [github.com/cleat-cl/cleat/tracer] records calls and reads traces.
//   - [github.com/cleat-cl/cleat/icd] finds and opens vendor drivers.
package cleat
