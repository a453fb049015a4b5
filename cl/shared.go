package cl

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Shared is shared virtual memory: an array that has the same address on the host and on the device,
// so that it can hold pointers. It is passed to a kernel as a [Buffer] is.
type Shared[T any] struct {
	object
	elements []T
	fine     bool
}

// FineGrained makes shared memory that the host can use without mapping it.
func FineGrained() MemoryOption { return MemoryOption{loader.CL_MEM_SVM_FINE_GRAIN_BUFFER} }

// NewShared allocates n elements, whose content is undefined. It needs OpenCL 2.0, and a device that supports it.
func NewShared[T any](c *Context, n int, options ...MemoryOption) (*Shared[T], error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	unit, err := elementsOf[T](c, n)
	if err != nil {
		return nil, err
	}
	flags := flagsOf(options)
	s := &Shared[T]{fine: flags&loader.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0}
	for _, d := range c.devices {
		offered, _ := queryValue[uint64](d.query(loader.CL_DEVICE_SVM_CAPABILITIES).optional())
		if offered == 0 || c.platform.Version < 200 {
			return nil, unsupported(d, "has no shared virtual memory")
		} else if s.fine && offered&loader.CL_DEVICE_SVM_FINE_GRAIN_BUFFER == 0 {
			return nil, unsupported(d, "has no fine-grained shared memory")
		}
	}
	data, err := loader.SVMAlloc(c.Handle(), loader.SVMMemFlags(flags), uintptr(n*unit), 0)
	if err != nil {
		return nil, c.explain(err)
	}
	s.elements = unsafe.Slice((*T)(data), n)
	// Unlike a buffer, shared memory does not keep its context alive, and the driver frees it without waiting for commands.
	c.context.state.Add(oneUser)
	s.bytes = uint64(n * unit)
	s.free = func() error {
		return c.afterCommands(c.openQueues(), func() error {
			defer c.context.release()
			return loader.SVMFree(c.Handle(), data)
		})
	}
	return own(c, s, api.Mem, uintptr(data))
}

// Len returns the number of elements.
func (s *Shared[T]) Len() int { return len(s.elements) }

// Address returns the address of element i, to be stored where a kernel expects a pointer.
func (s *Shared[T]) Address(i int) uint64 {
	return uint64(s.handle) + uint64(i)*uint64(unsafe.Sizeof(s.elements[0]))
}

// Slice returns the elements if the memory is [FineGrained], and otherwise nil. They belong to the driver,
// so the slice must not be touched once s or its context is closed.
func (s *Shared[T]) Slice() []T {
	if s == nil || !s.fine || s.state.Load()&closed != 0 {
		return nil
	}
	return s.elements
}

// Map lends the elements to a function, which must not keep the slice. It takes [Offset], [Extent] and [After].
func (s *Shared[T]) Map(q *Queue, access Access, use func([]T) error, options ...TransferOption) error {
	if q == nil || q.handle == 0 {
		return errNil
	}
	if err := base(s).acquireIn(q.context); err != nil {
		return err
	}
	defer s.release()
	r := region{this: side{memory: &bufferOf[T](s.Len()).memory}}
	switch err := r.resolve(options, false); {
	case err != nil:
		return err
	case r.empty():
		return use(nil)
	case !r.this.packed(r.extent):
		return fmt.Errorf("cl: only a range of shared memory can be mapped, not a rectangle: %w", loader.CL_INVALID_VALUE)
	}
	// The whole allocation is mapped, so overwriting a part must keep the rest.
	all, part := unsafe.Pointer(&s.elements[0]), s.elements[r.this.start():][:r.bytes()/r.unit]
	if access == Overwriting && len(part) < s.Len() {
		access = Updating
	}
	return whileMapped(q, r.after, func(c *command) error {
		return loader.EnqueueSVMMap(q.Handle(), c.blocking(), access.flags(q), all, uintptr(s.Len()*r.unit), c.count, c.list, c.out)
	}, func() error { return use(part) }, func(c *command) error { return loader.EnqueueSVMUnmap(q.Handle(), all, 0, nil, c.out) })
}

// Close waits for the context's queues, and frees the memory. While any command waits for an open user event,
// Close does not wait: the memory is freed later, when the commands that were queued before Close are over.
func (s *Shared[T]) Close() error { return base(s).close() }

// CloseContext is Close, except that it returns the cause as soon as ctx ends. Closing then goes on by itself.
func (s *Shared[T]) CloseContext(ctx context.Context) error { return base(s).closeContext(ctx) }
