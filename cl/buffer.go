package cl

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Buffer is an array in a device's memory.
type Buffer[T any] struct {
	object
	length int
}

// MemoryOption changes how memory is made.
type MemoryOption func(*loader.MemFlags)

// NewBuffer makes an array of n elements, whose content is undefined. T is a number with a size,
// such as float32 or int64, or an array or a struct of such.
func NewBuffer[T any](c *Context, n int, options ...MemoryOption) (*Buffer[T], error) {
	if err := checkPlain(reflect.TypeFor[T]()); err != nil {
		return nil, fmt.Errorf("cl: a buffer cannot hold %s: %w", reflect.TypeFor[T](), err)
	}
	if err := c.acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	unit, d := unsafe.Sizeof(*new(T)), c.devices[0]
	if n <= 0 || uint64(n) > d.memory/uint64(unit) {
		return nil, fmt.Errorf("cl: a buffer of %d elements of %d bytes is impossible on %q, which has %d bytes: %w", n, unit, d, d.memory, loader.CL_INVALID_BUFFER_SIZE)
	}
	var flags loader.MemFlags = loader.CL_MEM_READ_WRITE
	for _, option := range options {
		option(&flags)
	}
	handle, err := loader.CreateBuffer(c.Handle(), flags, uintptr(n)*unit, nil)
	if err != nil {
		return nil, err
	}
	b := &Buffer[T]{length: n}
	return b, c.adopt(&b.object, api.Mem, uintptr(handle))
}

// checkPlain says why a type's bytes would not mean the same to a device.
func checkPlain(t reflect.Type) error {
	switch kind := t.Kind(); {
	case t.Size() == 0:
		return fmt.Errorf("%s has no size", t)
	case kind == reflect.Int || kind == reflect.Uint || kind == reflect.Uintptr:
		return fmt.Errorf("the size of Go's %s is not that of OpenCL's int: use int32 or int64, or their unsigned kin", kind)
	case kind == reflect.Bool:
		return fmt.Errorf("OpenCL's bool has no fixed size: use uint8 or int32")
	case kind == reflect.Array:
		return checkPlain(t.Elem())
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if err := checkPlain(field.Type); err != nil && field.Type.Size() > 0 {
				return err
			}
		}
	case kind > reflect.Complex128:
		return fmt.Errorf("%s holds a pointer into Go's memory, which a device cannot follow: put the data in a Buffer", t)
	}
	return nil
}

// Handle returns the cl_mem.
func (b *Buffer[T]) Handle() loader.Mem { return loader.Mem(b.handle) }

// Len returns the number of elements.
func (b *Buffer[T]) Len() int { return b.length }

// Close releases the buffer, once the commands that use it are complete.
func (b *Buffer[T]) Close() error { return b.close() }

func (b *Buffer[T]) memory() *object { return &b.object }

// TransferOption changes a transfer.
type TransferOption struct{ offset int }

// Offset makes a transfer start at an element of the buffer other than the first.
func Offset(elements int) TransferOption { return TransferOption{offset: elements} }

// Write copies all of src into the buffer, and returns when src may be changed again.
func (b *Buffer[T]) Write(q *Queue, src []T, options ...TransferOption) error {
	return b.transfer(q, src, options, loader.EnqueueWriteBuffer)
}

// Read fills dst from the buffer, once the queue's earlier commands are complete.
func (b *Buffer[T]) Read(q *Queue, dst []T, options ...TransferOption) error {
	return b.transfer(q, dst, options, loader.EnqueueReadBuffer)
}

type transferFunc func(loader.CommandQueue, loader.Mem, loader.Bool, loader.Size, loader.Size, unsafe.Pointer, uint32, *loader.Event, *loader.Event) error

func (b *Buffer[T]) transfer(q *Queue, host []T, options []TransferOption, enqueue transferFunc) error {
	if err := q.acquire(); err != nil {
		return err
	}
	defer q.release()
	if err := b.acquireIn(q.context); err != nil {
		return err
	}
	defer b.release()
	offset := 0
	for _, option := range options {
		offset = option.offset
	}
	if offset < 0 || offset > b.length-len(host) {
		return fmt.Errorf("cl: %d elements at offset %d do not fit in a buffer of %d: %w", len(host), offset, b.length, loader.CL_INVALID_VALUE)
	}
	if len(host) == 0 {
		return nil
	}
	unit := unsafe.Sizeof(host[0])
	return enqueue(q.Handle(), b.Handle(), loader.CL_BLOCKING, uintptr(offset)*unit, uintptr(len(host))*unit, unsafe.Pointer(&host[0]), 0, nil, nil)
}
