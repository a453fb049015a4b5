// Package check decides which platform a call belongs to, and whether the call may go there.
//
// It is freestanding: see package freestanding.
package check

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Checker holds what the checks know about a process.
type Checker struct {
	// SoleOwnerTable is the dispatch table of the platform that has made all the Objects, while there is only one such
	// platform. No kernel argument can then be foreign to it. The field is first, because the shim's assembly reads it.
	SoleOwnerTable atomic.Uintptr
	Platforms      dispatch.Registry
	Objects        Objects
	// Strict makes Before and After follow every object's lifetime, which Alive needs. It is set before the first call.
	Strict bool

	lifetimes lifetimes
}
