package cl

import (
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// memory is a buffer or an image, whatever its elements.
type memory struct {
	object
	unit  int                  // bytes in an element or a pixel
	size  [3]int               // in those
	image loader.MemObjectType // 0 for a buffer
}

// Memory is a [Buffer] or an [Image] of T.
type Memory[T any] interface {
	storage(T) *memory
}

func (b *Buffer[T]) storage(T) *memory { return (*memory)(unsafe.Pointer(b)) }
func (m *Image[T]) storage(T) *memory  { return (*memory)(unsafe.Pointer(m)) }

func storageOf[T any](m Memory[T]) *memory {
	if m == nil {
		return nil
	}
	var element T
	return m.storage(element)
}

func (m *memory) mem() loader.Mem { return loader.Mem(m.handle) }

// MemoryOption changes how memory is made.
type MemoryOption struct{ flags loader.MemFlags }

// ReadOnly promises that kernels will only read the memory.
func ReadOnly() MemoryOption { return MemoryOption{loader.CL_MEM_READ_ONLY} }

// WriteOnly promises that kernels will only write the memory.
func WriteOnly() MemoryOption { return MemoryOption{loader.CL_MEM_WRITE_ONLY} }

// HostVisible asks for memory that is cheap to map.
func HostVisible() MemoryOption { return MemoryOption{loader.CL_MEM_ALLOC_HOST_PTR} }

func flagsOf(options []MemoryOption) (flags loader.MemFlags) {
	for _, option := range options {
		flags |= option.flags
	}
	if flags&(loader.CL_MEM_READ_ONLY|loader.CL_MEM_WRITE_ONLY) == 0 {
		flags |= loader.CL_MEM_READ_WRITE
	}
	return flags
}
