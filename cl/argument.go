package cl

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// LocalMemory is the argument for a pointer to local memory. [Local] makes one.
type LocalMemory struct{ count, unit int }

// Local asks for n elements that each work-group has to itself.
func Local[T any](n int) LocalMemory { return LocalMemory{n, int(unsafe.Sizeof(*new(T)))} }

// class is the way in which an argument is passed.
type class uint8

const (
	byValue class = iota + 1
	asBuffer
	asImage
	asSampler
	asShared
	asLocal
)

// objectArgument tells a type's class and its elements. It is called on nil.
type objectArgument interface {
	passing() (class, reflect.Type)
}

func (*Buffer[T]) passing() (class, reflect.Type) { return asBuffer, reflect.TypeFor[T]() }
func (*Shared[T]) passing() (class, reflect.Type) { return asShared, reflect.TypeFor[T]() }
func (*Image[T]) passing() (class, reflect.Type)  { return asImage, nil }
func (*Sampler) passing() (class, reflect.Type)   { return asSampler, nil }

// boxed is an interface's two words. Reading them, instead of calling a method, keeps numbers
// from escaping to the heap. The data is a number so that the compiler does not follow it.
type boxed struct{ typeWord, data uintptr }

// setArguments fills in the batch, and returns how many arguments were good.
func (k *Kernel) setArguments(args []any) (int, error) {
	for i := range args {
		p, arg, call := &k.params[i], (*boxed)(unsafe.Pointer(&args[i])), &k.batch.Frames[i].Args
		if arg.typeWord != p.typeWord || p.class == 0 {
			if err := k.bind(i, reflect.TypeOf(args[i])); err != nil {
				return i, err
			}
			p.typeWord = arg.typeWord
		}
		switch {
		case p.class > byValue && p.class != asLocal:
			if err := k.setObject(p, call, api.Pointer[object](arg.data)); err != nil {
				return i, err
			}
		case p.class == asLocal:
			local := *api.Pointer[LocalMemory](arg.data)
			if local.count <= 0 || local.unit == 0 || local.count > k.context.devices[0].localMemory/local.unit {
				return i, fmt.Errorf("%d elements of %d bytes are impossible in local memory, which has %d: %w",
					local.count, local.unit, k.context.devices[0].localMemory, loader.CL_INVALID_ARG_SIZE)
			}
			call[2] = uintptr(local.count * local.unit)
		case p.size == 4:
			*(*uint32)(unsafe.Pointer(&p.value[0])) = *api.Pointer[uint32](arg.data)
		default:
			copy(hostSide(p.value).bytes, unsafe.Slice(api.Pointer[byte](arg.data), p.size))
		}
	}
	return len(args), nil
}

func (k *Kernel) setObject(p *parameter, call *api.Args, o *object) error {
	handle := uintptr(0)
	if o != nil || p.class == asImage || p.class == asSampler {
		if err := o.checkIn(k.context); err != nil {
			return err
		}
		if p.class == asImage {
			if err := p.checkImage((*memory)(unsafe.Pointer(o))); err != nil {
				return err
			}
		}
		handle = o.handle
	}
	if p.value[0] = uint64(handle); p.class == asShared {
		call[2] = handle
	}
	return nil
}

// bind checks a type against a parameter, and prepares its call. Later arguments of that type skip this.
func (k *Kernel) bind(i int, t reflect.Type) error {
	p := &k.params[i]
	class, element := classify(t)
	size, err := p.check(class, t, element)
	if err != nil {
		return err
	}
	p.class, p.value = class, make([]uint64, (max(size, 8)+7)/8)
	if class == byValue {
		p.size = int(t.Size())
	}
	id, call := api.SetKernelArg, api.Args{k.handle, uintptr(i), uintptr(size), uintptr(unsafe.Pointer(&p.value[0]))}
	switch class {
	case asLocal:
		call[3] = 0
	case asShared:
		id = api.SetKernelArgSVMPointer
	}
	k.batch.Choose(i, id)
	k.batch.Frames[i].Args = call
	return nil
}

func classify(t reflect.Type) (class, reflect.Type) {
	local := reflect.TypeFor[LocalMemory]()
	switch {
	case t == nil:
		return asBuffer, nil
	case t == local:
		return asLocal, nil
	case t.Kind() == reflect.Pointer && t.Elem().PkgPath() == local.PkgPath(): // and not a type that embeds one of these
		if arg, ok := reflect.TypeAssert[objectArgument](reflect.Zero(t)); ok {
			return arg.passing()
		}
	}
	return byValue, nil
}
