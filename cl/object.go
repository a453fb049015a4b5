package cl

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// object is an OpenCL handle that is released once it is closed and no call is using it.
// It must be the first field of its owner, which is a Queue, a Buffer or the like.
type object struct {
	state   atomic.Int64 // oneUser for each call in progress, plus closed
	handle  uintptr
	kind    api.Object
	context *Context // never a scope
	scope   *Context // the context or the scope that it was made in
	bytes   uint64   // of the device's memory that it has allocated
	// free, if it is set, is called in place of the handle's clRelease function.
	free func() error
}

const (
	closed  = 1
	oneUser = 2
)

// base returns an owner's object. For a nil owner it returns nil, where selecting the field would panic.
func base[T any](owner *T) *object { return (*object)(unsafe.Pointer(owner)) }

var errNil = errors.New("cl: an object is nil or was not made by this package: check the error of the call that should have made it")

func (o *object) errClosed() error { return fmt.Errorf("cl: the %s is %w", o.kind, ErrClosed) }

// acquire keeps the handle valid until release.
func (o *object) acquire() error {
	if o == nil || o.handle == 0 {
		return errNil
	}
	for {
		state := o.state.Load()
		if state&closed != 0 {
			return o.errClosed()
		}
		if o.state.CompareAndSwap(state, state+oneUser) {
			return nil
		}
	}
}

// acquireIn is acquire for an object that has to belong to a context.
func (o *object) acquireIn(c *Context) error {
	if err := o.acquire(); err != nil || o.context == c {
		return err
	}
	o.release()
	return o.errForeign(c)
}

func (o *object) errForeign(c *Context) error {
	return fmt.Errorf("cl: the %s belongs to a context on %q, not to this one on %q: objects of different contexts cannot be mixed: %w",
		o.kind, o.context.devices[0], c.devices[0], api.CL_INVALID_CONTEXT)
}

func (o *object) release() {
	if o.state.Add(-oneUser) == closed {
		_ = o.destroy() // Close has already returned
	}
}

func (o *object) close() error {
	if o == nil || o.handle == 0 || o.state.Or(closed) != 0 {
		return nil
	}
	return o.destroy()
}

// closeContext is close, except that it stops waiting for the release when ctx ends.
func (o *object) closeContext(ctx context.Context) error {
	if o == nil || o.handle == 0 || o.state.Or(closed) != 0 {
		return nil
	}
	return untilDone(ctx, o.destroy)
}

// lifecycles gives, for each kind of object, the functions that retain, release and describe it, and the query for its context.
var lifecycles = [...]struct {
	retain, release, getInfo api.ID
	contextQuery             uint32
}{
	api.Platform: {getInfo: api.GetPlatformInfo},
	api.Device:   {api.RetainDevice, api.ReleaseDevice, api.GetDeviceInfo, 0},
	api.Context:  {api.RetainContext, api.ReleaseContext, api.GetContextInfo, 0},
	api.Queue:    {api.RetainCommandQueue, api.ReleaseCommandQueue, api.GetCommandQueueInfo, api.CL_QUEUE_CONTEXT},
	api.Mem:      {api.RetainMemObject, api.ReleaseMemObject, api.GetMemObjectInfo, api.CL_MEM_CONTEXT},
	api.Program:  {api.RetainProgram, api.ReleaseProgram, api.GetProgramInfo, api.CL_PROGRAM_CONTEXT},
	api.Kernel:   {api.RetainKernel, api.ReleaseKernel, api.GetKernelInfo, api.CL_KERNEL_CONTEXT},
	api.Event:    {api.RetainEvent, api.ReleaseEvent, api.GetEventInfo, api.CL_EVENT_CONTEXT},
	api.Sampler:  {api.RetainSampler, api.ReleaseSampler, api.GetSamplerInfo, api.CL_SAMPLER_CONTEXT},
}

func callOn(id api.ID, handle uintptr) error {
	return invoke.Call(id, &ccall.Frame{Args: api.Args{handle}})
}

// checkIn is a cheaper acquireIn for a launch, and needs no release. The launch holds Queue.launching instead,
// and destroy waits for that lock.
func (o *object) checkIn(c *Context) error {
	switch {
	case o == nil || o.handle == 0:
		return errNil
	case o.state.Load()&closed != 0:
		return o.errClosed()
	case o.context != c:
		return o.errForeign(c)
	}
	return nil
}

// isOpenIn reports whether checkIn would succeed. It is small enough to be inlined.
func (o *object) isOpenIn(c *Context) bool {
	return o != nil && o.context == c && o.state.Load()&closed == 0
}

// destroy releases the handle after any launch in progress, which may be using it.
func (o *object) destroy() error {
	if o.context == nil || o.kind == api.Event {
		return o.destroyNow()
	}
	for _, q := range o.context.openQueues() {
		if !q.lockLaunches() {
			time.AfterFunc(time.Millisecond, func() { _ = o.destroy() })
			return nil
		}
		q.launching.Unlock()
	}
	return o.destroyNow()
}

func (o *object) destroyNow() error {
	if o.scope != nil {
		defer o.scope.forget(o)
	}
	if o.free != nil {
		return o.free()
	}
	return callOn(lifecycles[o.kind].release, o.handle)
}
