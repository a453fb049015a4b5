// Package loader is the OpenCL C API as Go functions. It takes the place of libOpenCL: it opens the
// machine's drivers, and sends each call to the platform that owns the call's handles.
//
// Functions keep their C names without "cl", and their C arguments in order, so C code ports line by line:
//
//	cl_mem m = clCreateBuffer(context, CL_MEM_READ_ONLY, size, NULL, &status);
//	m, err := loader.CreateBuffer(context, loader.CL_MEM_READ_ONLY, size, nil)
//
// The status becomes an error, which is nil or an *[Error]. A const char* becomes a string, and a
// callback becomes a Go function. Handles are the raw C handles, and may be shared with C libraries.
//
// The first call that needs a driver opens all of the machine's. To choose others, call [Open] first.
//
// # Checks
//
// A call fails without reaching a driver if a required handle is NULL, if its handles belong to different
// drivers, or if its platform lacks the function. Everything else is as unchecked as in C.
// If the platform argument is NULL, the call goes to the first platform that has the wanted type of device.
//
// # Memory and threads
//
// Pointers may point into Go's memory, which is kept alive until the call returns. The driver uses some
// pointers for longer: those of non-blocking transfers and of CL_MEM_USE_HOST_PTR. The caller must keep
// that memory alive and in place, for example with a [runtime.Pinner].
//
// A callback may run on one of the driver's threads, and must not block.
// All functions may be called from many goroutines, except where OpenCL forbids it.
//
// # Provisional extensions
//
// The functions of an extension have the signatures of its newest revision. If the platform's devices report
// an older revision with other signatures, the call is adapted to it. For example, cl_khr_command_buffer
// had no properties parameter before 0.9.5. A call that the older revision cannot express fails, and its error
// matches [errors.ErrUnsupported]. If the devices report no revision, or an unknown one, the call is passed on as it is.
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
//	Status   Status // what the driver returned, or if the call was not sent, the status that OpenCL prescribes
//	Platform string // the name of the platform that the call was for, if that is known
//	Cause    string // what is wrong, with the numbers, and what to do; or else the causes that are not ruled out
//	Rule     string // the stable name of the rule that the call broke, or "" if none is shown to be broken
//
// With [errors.Is] it matches its Status, and [errors.ErrUnsupported] if the platform lacks the function.
type Error = invoke.Error

// choice is the set of drivers in use.
type choice struct {
	set      *icd.Set
	listed   []*dispatch.Platform // in the order of clGetPlatformIDs
	defaults []*dispatch.Platform // the candidates for a NULL platform, best first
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

// Open chooses the drivers whose platforms are listed from now on. Each name is a library, an .icd file
// or a directory of .icd files. With no names, it chooses the machine's drivers.
// Objects of platforms that are no longer listed stay usable.
//
// The error describes each driver that was skipped. The other drivers are in use even then.
func Open(names ...string) error {
	choosing.Lock()
	defer choosing.Unlock()
	set := choose(names).set
	if len(set.Platforms) == 0 && set.Err() == nil {
		return errors.New(set.Explain())
	}
	return set.Err()
}

// Drivers returns the drivers in use, with the reason for each one that was skipped.
// It opens the machine's drivers if none are open yet. The caller must not change the result.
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
