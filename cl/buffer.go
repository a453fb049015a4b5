package cl

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Buffer is an array in a device's memory.
type Buffer[T any] struct {
	memory
	parent *Buffer[T] // of a sub-buffer
	start  int        // in the parent
}

// NewBuffer makes an array of n elements, whose content is undefined. T is a number of a fixed size,
// such as float32 or int64, or an array or a struct of such numbers.
func NewBuffer[T any](c *Context, n int, options ...MemoryOption) (*Buffer[T], error) {
	return newBuffer[T](c, n, flagsOf(options), nil)
}

// NewBufferFrom makes an array that starts as a copy of a slice.
func NewBufferFrom[T any](c *Context, values []T, options ...MemoryOption) (*Buffer[T], error) {
	return newBuffer[T](c, len(values), flagsOf(options)|loader.CL_MEM_COPY_HOST_PTR, unsafe.Pointer(unsafe.SliceData(values)))
}

func newBuffer[T any](c *Context, n int, flags loader.MemFlags, content unsafe.Pointer) (*Buffer[T], error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	unit, err := elementsOf[T](c, n)
	if err != nil {
		return nil, err
	}
	handle, err := loader.CreateBuffer(c.Handle(), flags, uintptr(n*unit), content)
	if errors.Is(err, loader.CL_INVALID_BUFFER_SIZE) { // it is above the device's limit for one buffer
		err = tooLarge{err}
	}
	if err != nil {
		return nil, c.explain(err)
	}
	b := bufferOf[T](n)
	b.bytes = uint64(n * unit)
	return own(c, b, api.Mem, uintptr(handle))
}

func bufferOf[T any](n int) *Buffer[T] {
	return &Buffer[T]{memory: memory{unit: int(reflect.TypeFor[T]().Size()), size: [3]int{n, 1, 1}}}
}

// Sub returns n elements from an offset as a buffer of their own, which shares their memory.
// The offset must be a multiple of the device's alignment. It needs OpenCL 1.1.
func (b *Buffer[T]) Sub(offset, n int) (*Buffer[T], error) {
	if err := base(b).acquire(); err != nil {
		return nil, err
	}
	defer b.release()
	if offset < 0 || n <= 0 || offset > b.Len()-n {
		return nil, fmt.Errorf("cl: %d elements at offset %d do not fit in a buffer of %d: %w", n, offset, b.Len(), loader.CL_INVALID_VALUE)
	}
	sub := bufferOf[T](n)
	if sub.parent, sub.start = b, offset; b.parent != nil { // OpenCL has no sub-buffers of sub-buffers
		sub.parent, sub.start = b.parent, b.start+offset
	}
	region := &loader.BufferRegion{Origin: uintptr(sub.start * b.unit), Size: uintptr(n * b.unit)}
	d := b.context.devices[0]
	if bits, _ := queryValue[uint32](d.query(loader.CL_DEVICE_MEM_BASE_ADDR_ALIGN).optional()); bits >= 8 && region.Origin%uintptr(bits/8) != 0 {
		return nil, fmt.Errorf("cl: a sub-buffer on %q must start at a multiple of %d bytes, not at %d: %w", d, bits/8, region.Origin, loader.CL_MISALIGNED_SUB_BUFFER_OFFSET)
	}
	handle, err := loader.CreateSubBuffer(sub.parent.mem(), 0, loader.CL_BUFFER_CREATE_TYPE_REGION, unsafe.Pointer(region))
	if err != nil {
		return nil, b.context.explain(err)
	}
	// Sub of the sub-buffer needs the parent's handle, so that must stay valid even if the parent is closed.
	sub.parent.state.Add(oneUser)
	sub.free = func() error {
		defer sub.parent.release()
		return loader.ReleaseMemObject(handle)
	}
	return own(b.scope, sub, api.Mem, uintptr(handle))
}

// View returns a buffer's memory as elements of another type. Closing one of the two buffers does not close the other.
func View[U, T any](b *Buffer[T]) (*Buffer[U], error) {
	if err := base(b).acquire(); err != nil {
		return nil, err
	}
	defer b.release()
	return AdoptBuffer[U](b.scope, b.Handle())
}

// Handle returns the cl_mem.
func (b *Buffer[T]) Handle() loader.Mem { return b.mem() }

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return b.size[0] }

// Close releases the buffer, once the commands that use it are complete.
func (b *Buffer[T]) Close() error { return base(b).close() }

// Write copies all of src into the buffer, and returns when src may be changed again.
func (b *Buffer[T]) Write(q *Queue, src []T, options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](b), hostSide(src), writing, false, options))
}

// WriteAsync is Write without the wait. The slice is kept alive, and must not be changed, until the event is complete.
func (b *Buffer[T]) WriteAsync(q *Queue, src []T, options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](b), hostSide(src), writing, true, options)
}

// Read fills dst from the buffer, once the queue's earlier commands are complete.
func (b *Buffer[T]) Read(q *Queue, dst []T, options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](b), hostSide(dst), reading, false, options))
}

// ReadAsync is Read without the wait. The slice is kept alive, and must not be used, until the event is complete.
func (b *Buffer[T]) ReadAsync(q *Queue, dst []T, options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](b), hostSide(dst), reading, true, options)
}

// WriteContext is Write, except that it returns the cause as soon as ctx ends. The command may then still run,
// but it does not touch src. That takes a copy of the slice, which WriteAsync and Wait would spare.
func (b *Buffer[T]) WriteContext(ctx context.Context, q *Queue, src []T, options ...TransferOption) error {
	return moveUntilDone(ctx, q, storageOf[T](b), hostSide(src).bytes, writing, options)
}

// ReadContext is Read, except that it returns the cause as soon as ctx ends. It then leaves dst alone. That takes a copy, as for WriteContext.
func (b *Buffer[T]) ReadContext(ctx context.Context, q *Queue, dst []T, options ...TransferOption) error {
	return moveUntilDone(ctx, q, storageOf[T](b), hostSide(dst).bytes, reading, options)
}

// CopyFrom queues a copy of all of a buffer or an image into this buffer.
func (b *Buffer[T]) CopyFrom(q *Queue, src Memory[T], options ...TransferOption) error {
	return noEvent(move(q, storageOf[T](b), side{memory: storageOf(src)}, copying, false, options))
}

// CopyFromAsync is CopyFrom with an event.
func (b *Buffer[T]) CopyFromAsync(q *Queue, src Memory[T], options ...TransferOption) (*Event, error) {
	return move(q, storageOf[T](b), side{memory: storageOf(src)}, copying, true, options)
}

// Fill queues a command that sets every element to a value.
func (b *Buffer[T]) Fill(q *Queue, value T, options ...TransferOption) error {
	return noEvent(b.FillAsync(q, value, options...))
}

// FillAsync is Fill with an event.
func (b *Buffer[T]) FillAsync(q *Queue, value T, options ...TransferOption) (*Event, error) {
	return fill(q, storageOf[T](b), hostSide([]T{value}).bytes, options)
}

// Map lends the buffer's elements to a function, which must not keep the slice.
func (b *Buffer[T]) Map(q *Queue, access Access, use func([]T) error, options ...TransferOption) error {
	return borrow(q, storageOf[T](b), access, options, func(data []byte, _ [2]int) error { return use(elementsIn[T](data)) })
}

func noEvent(_ *Event, err error) error { return err }

func elementsIn[T any](data []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data))/reflect.TypeFor[T]().Size())
}
