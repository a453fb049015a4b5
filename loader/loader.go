// Package loader is the OpenCL C API as Go functions. Each call goes to the platform that owns its handle.
//
// Functions keep their C names without "cl", and their C arguments in order, so C code ports line by line:
//
//	cl_mem m = clCreateBuffer(context, CL_MEM_READ_ONLY, size, NULL, &status);
//	m, err := loader.CreateBuffer(context, loader.CL_MEM_READ_ONLY, size, nil)
//
// The status becomes an error, which is nil or an *[Error]. A const char* becomes a string, and a
// callback a Go function. Handles are the raw C handles, and may be shared with C libraries.
//
// A call is refused, and never reaches a driver, if a handle is NULL, if its handles belong to different
// drivers, or if its platform lacks the entry point. A NULL platform means the first that has the
// wanted type of device. Everything else is as unchecked as in C.
//
// Pointers may lead into Go's memory, and are kept alive until the call returns. Where the driver
// uses one for longer (a transfer that does not block, CL_MEM_USE_HOST_PTR), the caller must keep it
// alive and in place, as [runtime.Pinner] does. A callback may run on a thread of the driver's, and
// must not block. All functions may be called from many goroutines, except where OpenCL forbids it.
//
// The machine's drivers are opened by the first call that needs them, unless [Open] has chosen others.
package loader

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// Size is size_t.
type Size = uintptr

// ForeignHandle is a handle of another API, such as EGLImage or GLsync.
type ForeignHandle uintptr

// Status is a status code, such as [CL_INVALID_VALUE]. It is an int32 and an error.
// Its String method gives the name, and its Error method the name and the number.
type Status = api.Status

// Error is a failed call. It has these fields:
//
//	Function string // the C name
//	Status   Status // what the driver returned, or what stands for a refusal
//	Platform string // the name of the platform that the call was for, if that is known
//	Cause    string // the likely cause and what to do, if that is known
//
// With [errors.Is] it matches its Status, and [errors.ErrUnsupported] if the platform lacks the entry point.
type Error = invoke.Error

// choice is the set of drivers whose platforms are listed.
type choice struct {
	set      *icd.Set
	listed   []*dispatch.Platform
	defaults []*dispatch.Platform
}

var (
	choosing sync.Mutex
	chosen   atomic.Pointer[choice]
)

func init() {
	invoke.Defaults = func(open bool) []*dispatch.Platform {
		if !open && chosen.Load() == nil {
			return nil
		}
		return current().defaults
	}
}

// Open makes the named drivers the ones whose platforms are listed, in place of the machine's or of
// an earlier choice. Each name is a library, an .icd file or a directory of them; no names means
// the machine's. Objects of platforms that are no longer listed stay usable.
//
// The error tells of each driver that was skipped. The others are in use all the same.
func Open(names ...string) error {
	choosing.Lock()
	defer choosing.Unlock()
	set := choose(names).set
	if len(set.Platforms) == 0 && set.Err() == nil {
		return errors.New(set.Explain())
	}
	return set.Err()
}

// Drivers returns the drivers in use, with the reason for each that was skipped. It must not be changed.
func Drivers() *icd.Set { return current().set }

func current() *choice {
	if c := chosen.Load(); c != nil {
		return c
	}
	choosing.Lock()
	defer choosing.Unlock()
	if c := chosen.Load(); c != nil {
		return c
	}
	return choose(nil)
}

func choose(names []string) *choice {
	c := &choice{set: icd.Find(names...)}
	c.set.Open()
	for _, p := range c.set.Platforms {
		c.listed = append(c.listed, invoke.Platform(p.Handle))
	}
	if c.set.Default != nil {
		c.defaults = append(c.defaults, invoke.Platform(c.set.Default.Handle))
	}
	c.defaults = append(c.defaults, c.listed...)
	chosen.Store(c)
	return c
}
