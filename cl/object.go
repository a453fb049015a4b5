package cl

import (
	"fmt"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// object is a handle that is released once it is closed and no call is using it.
type object struct {
	state   atomic.Int64 // oneUser for each call in progress, plus closed
	handle  uintptr
	kind    api.Object
	context *Context
}

const (
	closed  = 1
	oneUser = 2
)

func (o *object) errClosed() error { return fmt.Errorf("cl: the %s is %w", o.kind, ErrClosed) }

// acquire keeps the handle valid until release.
func (o *object) acquire() error {
	for {
		state := o.state.Load()
		if state&closed != 0 || o.handle == 0 {
			return o.errClosed()
		}
		if o.state.CompareAndSwap(state, state+oneUser) {
			return nil
		}
	}
}

func (o *object) release() {
	if o.state.Add(-oneUser) == closed {
		_ = o.destroy() // Close has already returned
	}
}

func (o *object) close() error {
	if o.state.Or(closed) != 0 || o.handle == 0 {
		return nil
	}
	return o.destroy()
}

var releases = map[api.Object]api.ID{
	api.Context: api.ReleaseContext,
	api.Queue:   api.ReleaseCommandQueue,
	api.Mem:     api.ReleaseMemObject,
	api.Program: api.ReleaseProgram,
	api.Kernel:  api.ReleaseKernel,
}

func (o *object) destroy() error {
	o.context.forget(o)
	return invoke.Call(releases[o.kind], &ccall.Frame{Args: api.Args{o.handle}})
}

// acquireIn is acquire for an object that has to belong to a context.
func (o *object) acquireIn(c *Context) error {
	if err := o.acquire(); err != nil || o.context == c {
		return err
	}
	o.release()
	return fmt.Errorf("cl: the %s belongs to a context on %q, not to this one on %q: objects of different contexts cannot be mixed",
		o.kind, o.context.devices[0], c.devices[0])
}
