package cl

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// Object is what [Info] can ask about: a platform, device, context, queue, buffer, image, sampler, program or kernel.
type Object interface{ subject() *object }

// Info answers any of OpenCL's queries. T is string, a type of the answer's size, or a slice of such:
//
//	units, err := cl.Info[uint32](device, loader.CL_DEVICE_MAX_COMPUTE_UNITS)
//	sizes, err := cl.Info[[]int](device, loader.CL_DEVICE_MAX_WORK_ITEM_SIZES)
//
// Queries about a build or a work-group are answered for the context's first device.
func Info[T any](of Object, name uint32) (value T, err error) {
	if of == nil {
		return value, errNil
	}
	o, t := of.subject(), reflect.TypeFor[T]()
	if err := o.acquire(); err != nil {
		return value, err
	}
	defer o.release()
	if err := checkAnswer(t, name); err != nil {
		return value, err
	}
	data, err := o.query(name).bytes()
	switch v := reflect.ValueOf(&value).Elem(); {
	case err != nil:
	case t.Kind() == reflect.String:
		v.SetString(trimText(data))
	case t.Kind() == reflect.Slice:
		n := len(data) / int(t.Elem().Size())
		v.Set(reflect.MakeSlice(t, n, n))
		copy(unsafe.Slice((*byte)(v.UnsafePointer()), n*int(t.Elem().Size())), data)
	case t.Kind() == reflect.Bool:
		v.SetBool(len(bytes.Trim(data, "\x00")) > 0)
	case len(data) != int(t.Size()):
		err = fmt.Errorf("cl: the answer to query %#x has %d bytes, and %s has %d", name, len(data), t, t.Size())
	default:
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&value)), t.Size()), data)
	}
	return value, err
}

func checkAnswer(t reflect.Type, name uint32) error {
	element, q := t, api.FindQuery(uintptr(name))
	if t.Kind() == reflect.Slice {
		element = t.Elem()
	}
	fits := t.Kind() == reflect.String || element.Size() > 0 && !holdsPointers(element)
	switch {
	case name == api.CL_PROGRAM_BINARIES:
		return fmt.Errorf("cl: the driver would write through the answer to CL_PROGRAM_BINARIES: use Program.Binaries")
	case q == nil:
	case t.Kind() == reflect.String || q.Text:
		fits = q.Text && t.Kind() == reflect.String
	case t.Kind() == reflect.Bool:
		fits = q.Type == api.T_cl_bool
	default:
		fits = fits && (t.Kind() == reflect.Array || element.Size() == uintptr(q.Size) && q.Array == (t != element))
	}
	if fits {
		return nil
	}
	constant, known := api.ConstantName(int64(name))
	if q == nil || !known {
		return fmt.Errorf("cl: %s cannot hold the answer to query %#x: choose a string, numbers or a slice of them", t, name)
	}
	return fmt.Errorf("cl: %s cannot hold the answer to %s, which is %s%s, of %d bytes", t, constant, api.Types[q.Type].Name, map[bool]string{true: "[]"}[q.Array], q.Size)
}

// query is a call of a clGet*Info function, without the three arguments that receive the answer.
type query struct {
	id         api.ID
	before     []uintptr
	isOptional bool
}

func newQuery(id api.ID, before ...uintptr) query { return query{id: id, before: before} }

// optional marks a query whose failure this package expects and deals with. Traces leave it out.
func (q query) optional() query {
	q.isOptional = true
	return q
}

func ask(kind api.Object, handle uintptr, name uint32) query {
	return newQuery(lifecycles[kind].getInfo, handle, uintptr(name))
}

// query chooses the clGet*Info function by the name. OpenCL gives each function's names a range of their own.
func (o *object) query(name uint32) query {
	switch group := name &^ 0xf; {
	case o.kind == api.Mem && group == api.CL_IMAGE_FORMAT:
		return newQuery(api.GetImageInfo, o.handle, uintptr(name))
	case o.kind == api.Kernel && group == api.CL_KERNEL_WORK_GROUP_SIZE:
		return newQuery(api.GetKernelWorkGroupInfo, o.handle, o.context.devices[0].handle, uintptr(name))
	case o.kind == api.Program && group == api.CL_PROGRAM_BUILD_STATUS&^0xf:
		return newQuery(api.GetProgramBuildInfo, o.handle, o.context.devices[0].handle, uintptr(name))
	}
	return ask(o.kind, o.handle, name)
}

func (q query) call(size uintptr, value unsafe.Pointer, sizeRet *uintptr) error {
	var frame ccall.Frame
	n := copy(frame.Args[:], q.before)
	frame.Args[n], frame.Args[n+1], frame.Args[n+2] = size, uintptr(value), uintptr(unsafe.Pointer(sizeRet))
	var err error
	if q.isOptional {
		err = invoke.Probe(q.id, &frame)
	} else {
		err = invoke.Call(q.id, &frame)
	}
	ccall.Keep(value)
	ccall.Keep(unsafe.Pointer(sizeRet))
	return err
}

func (q query) bytes() ([]byte, error) { return querySlice[byte](q) }

func (q query) text() (string, error) {
	data, err := q.bytes()
	return trimText(data), err
}

func trimText(data []byte) string {
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(bytes.TrimSpace(data))
}

func queryValue[T any](q query) (value T, err error) {
	err = q.call(unsafe.Sizeof(value), unsafe.Pointer(&value), nil)
	return value, err
}

func querySlice[T any](q query) ([]T, error) {
	var size uintptr
	if err := q.call(0, nil, &size); err != nil || size == 0 {
		return nil, err
	}
	unit := unsafe.Sizeof(*new(T))
	values := make([]T, (size+unit-1)/unit)
	if err := q.call(size, unsafe.Pointer(&values[0]), nil); err != nil {
		return nil, err
	}
	return values[:size/unit], nil
}

func (p Platform) subject() *object {
	if p.table == nil {
		return nil
	}
	return &object{handle: p.table.Handle, kind: api.Platform}
}

func (d *Device) subject() *object    { return base(d) }
func (c *Context) subject() *object   { return base(c) }
func (q *Queue) subject() *object     { return base(q) }
func (b *Buffer[T]) subject() *object { return base(b) }
func (m *Image[T]) subject() *object  { return base(m) }
func (s *Sampler) subject() *object   { return base(s) }
func (p *Program) subject() *object   { return base(p) }
func (k *Kernel) subject() *object    { return base(k) }
