// Package calls lets a test call every function of package loader without naming each one.
package calls

import (
	"reflect"
	"runtime"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Call is a call of any loader function, with a different value in each argument.
type Call struct {
	id       api.ID
	values   []reflect.Value
	Raw      api.Args     // what the driver should receive
	Compared api.ParamSet // without callbacks, strings and errcode_ret, which the loader supplies
	memory   [api.MaxArgs]*[64]uintptr
}

// New prepares a call. It takes the handle for each parameter from owner.
func New(id api.ID, owner func(param int) Objects) *Call {
	f, signature := &api.Funcs[id], reflect.TypeOf(loaderFuncs[id])
	c := &Call{id: id}
	counts := map[int8]bool{}
	for _, p := range f.Params {
		counts[p.Count] = true
	}
	afterCallback := false
	for i := range signature.NumIn() {
		p, value := &f.Params[i], reflect.New(signature.In(i)).Elem()
		c.values, c.memory[i] = append(c.values, value), new([64]uintptr)
		switch kind := value.Kind(); {
		case kind == reflect.Func:
			value.Set(reflect.MakeFunc(value.Type(), func([]reflect.Value) []reflect.Value { return nil }))
			afterCallback = true
			continue
		case kind == reflect.String:
			value.SetString("text")
			continue
		case kind == reflect.Pointer || kind == reflect.UnsafePointer:
			c.Raw[i] = uintptr(unsafe.Pointer(c.memory[i]))
			*(*unsafe.Pointer)(value.Addr().UnsafePointer()) = unsafe.Pointer(c.memory[i])
			if handle := owner(i)[p.Object]; p.Shape == api.Properties && p.Object == api.Platform {
				copy(c.memory[i][:], []uintptr{api.CL_CONTEXT_PLATFORM, handle})
			} else if p.Shape == api.Array && f.Inputs&(1<<i) != 0 {
				for j := range c.memory[i] {
					c.memory[i][j] = handle
				}
			}
			if p.Name == "user_data" && afterCallback || id == api.EnqueueNativeKernel && (i == 2 || i == 6) {
				continue
			}
		case p.Object != api.NoObject:
			c.Raw[i] = owner(i)[p.Object]
		case counts[int8(i)]:
			c.Raw[i] = uintptr(i + 1)
		default: // the top bit is set, so that a wrong sign extension shows
			c.Raw[i] = (0x8100_0000_8200_0000 + uintptr(id)<<8 + uintptr(i)) & (1<<(8*value.Type().Size()) - 1)
		}
		if value.CanUint() {
			value.SetUint(uint64(c.Raw[i]))
		} else if value.CanInt() {
			value.SetInt(int64(c.Raw[i]))
		}
		if id != api.EnqueueNativeKernel || i != 3 {
			c.Compared |= 1 << i
		}
	}
	return c
}

// Run makes the call, and returns its handle or pointer, if it has one, and its error.
func (c *Call) Run() (result uintptr, err error) {
	for _, out := range reflect.ValueOf(loaderFuncs[c.id]).Call(c.values) {
		switch out.Kind() {
		case reflect.Interface:
			err, _ = reflect.TypeAssert[error](out)
		case reflect.UnsafePointer:
			result = out.Pointer()
		default:
			result = uintptr(out.Uint())
		}
	}
	runtime.KeepAlive(c)
	return result, err
}

// Routed yields the entry points that reach a driver, each with its current signature.
func Routed(yield func(api.ID, *api.Func) bool) {
	for id := range api.ID(api.NumFuncs) {
		if f := &api.Funcs[id]; f.Traits&(api.Local|api.Private) == 0 && f.Until == 0 && !yield(id, f) {
			return
		}
	}
}
