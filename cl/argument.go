package cl

import (
	"reflect"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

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

// objectArgument is one of this package's objects that a kernel can take.
// passing returns its class and the type of its elements, and is called on a nil pointer.
type objectArgument interface {
	passing() (class, reflect.Type)
}

func (*Buffer[T]) passing() (class, reflect.Type) { return asBuffer, reflect.TypeFor[T]() }
func (*Shared[T]) passing() (class, reflect.Type) { return asShared, reflect.TypeFor[T]() }
func (*Image[T]) passing() (class, reflect.Type)  { return asImage, nil }
func (*Sampler) passing() (class, reflect.Type)   { return asSampler, nil }

// boxed is the layout of an interface value. Reading an argument through it keeps the argument from escaping
// to the heap, so that a launch does not allocate. data is a uintptr in order to hide it from escape analysis.
type boxed struct{ typeWord, data uintptr }

// setArguments puts the arguments of a launch on a device into the kernel's batch. It returns how many were accepted.
func (k *Kernel) setArguments(d *Device, args []any) (int, error) {
	for i := range args {
		p, arg, call := &k.params[i], (*boxed)(unsafe.Pointer(&args[i])), &k.batch.Frames[i].Args
		if arg.typeWord != p.typeWord || p.class == 0 {
			if err := k.bind(i, reflect.TypeOf(args[i]), d); err != nil {
				return i, err
			}
			p.typeWord = arg.typeWord
		}
		switch {
		case p.class == asBuffer && api.Pointer[object](arg.data).isOpenIn(k.context): // the commonest case of setObject, inlined
			p.value[0] = uint64(api.Pointer[object](arg.data).handle)
		case p.class > byValue && p.class != asLocal:
			if err := k.setObject(p, call, api.Pointer[object](arg.data)); err != nil {
				return i, err
			}
		case p.class == asLocal:
			if local := *api.Pointer[LocalMemory](arg.data); local != p.local || call[2] == 0 {
				size, err := local.bytesOn(d)
				if err != nil {
					return i, err
				}
				p.local, call[2], k.localFitsOn = local, size, nil
			}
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

// bind checks a Go type against parameter i, and prepares the call that sets it. Later arguments of the same type skip this.
func (k *Kernel) bind(i int, t reflect.Type, d *Device) error {
	p := &k.params[i]
	class, element := classify(t)
	size, err := p.check(class, t, element)
	if err == nil && class == byValue {
		err = k.checkLayout(p, t, false, d)
	} else if err == nil && element != nil {
		err = k.checkLayout(p, element, true, d)
	}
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
		call[2], call[3] = 0, 0 // setArguments gives the size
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
