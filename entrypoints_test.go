package cleat_test

import (
	"reflect"
	"runtime"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

// objects holds a handle of each kind, all of one platform.
type objects map[api.Object]uintptr

func (o objects) platform() loader.PlatformID { return loader.PlatformID(o[api.Platform]) }
func (o objects) device() loader.DeviceID     { return loader.DeviceID(o[api.Device]) }
func (o objects) context() loader.Context     { return loader.Context(o[api.Context]) }
func (o objects) queue() loader.CommandQueue  { return loader.CommandQueue(o[api.Queue]) }
func (o objects) buffer() loader.Mem          { return loader.Mem(o[api.Mem]) }
func (o objects) kernel() loader.Kernel       { return loader.Kernel(o[api.Kernel]) }

func findPlatform(t testing.TB, name string) loader.PlatformID {
	t.Helper()
	for _, p := range loader.Drivers().Platforms {
		if p.Name == name {
			return loader.PlatformID(p.Handle)
		}
	}
	t.Fatalf("no platform is called %q", name)
	return 0
}

// makeObjects makes the objects of OpenCL 1.0, and those of extensions where the platform has them.
func makeObjects(t testing.TB, name string) objects {
	t.Helper()
	platform := findPlatform(t, name)
	var device loader.DeviceID
	Check(t, loader.GetDeviceIDs(platform, loader.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	context := Got(loader.CreateContext(nil, 1, &device, nil, nil))
	queue := Got(loader.CreateCommandQueue(context, device, 0))
	buffer := Got(loader.CreateBuffer(context, 0, 64, nil))
	source := []byte("kernel void k(global int *p) { p[get_global_id(0)] = 7; }\x00")
	program := Got(loader.CreateProgramWithSource(context, 1, new(&source[0]), nil))
	Check(t, loader.BuildProgram(program, 0, nil, "", nil, nil))
	var event loader.Event
	Check(t, loader.EnqueueWriteBuffer(queue, buffer, loader.CL_TRUE, 0, 8, unsafe.Pointer(&source[0]), 0, nil, &event))
	sampler, _ := loader.CreateSampler(context, 0, loader.CL_ADDRESS_NONE, loader.CL_FILTER_NEAREST)
	o := objects{api.Platform: uintptr(platform), api.Device: uintptr(device), api.Context: uintptr(context), api.Queue: uintptr(queue),
		api.Mem: uintptr(buffer), api.Program: uintptr(program), api.Kernel: uintptr(Got(loader.CreateKernel(program, "k"))),
		api.Event: uintptr(event), api.Sampler: uintptr(sampler)}

	if accelerator, err := loader.CreateAcceleratorINTEL(context, 0, 0, nil); err == nil {
		commands := Got(loader.CreateCommandBufferKHR(1, &queue, nil))
		var command loader.MutableCommandKHR
		Check(t, loader.CommandBarrierWithWaitListKHR(commands, 0, nil, 0, nil, nil, &command))
		o[api.Accelerator], o[api.CommandBuffer], o[api.MutableCommand] = uintptr(accelerator), uintptr(commands), uintptr(command)
		o[api.Semaphore] = uintptr(Got(loader.CreateSemaphoreWithPropertiesKHR(context, nil)))
	}
	return o
}

// invocation is a call of any loader function, with a different value in each argument.
type invocation struct {
	id       api.ID
	values   []reflect.Value
	raw      api.Args     // what the driver should receive
	compared api.ParamSet // without callbacks, strings and errcode_ret, which the loader supplies
	memory   [api.MaxArgs]*[64]uintptr
}

// newInvocation takes the handle for each parameter from owner.
func newInvocation(id api.ID, owner func(param int) objects) *invocation {
	f, signature := &api.Funcs[id], reflect.TypeOf(loaderFuncs[id])
	c := &invocation{id: id}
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
			c.raw[i] = uintptr(unsafe.Pointer(c.memory[i]))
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
			c.raw[i] = owner(i)[p.Object]
		case counts[int8(i)]:
			c.raw[i] = uintptr(i + 1)
		default: // with the top bit set, to show a wrong extension of the sign
			c.raw[i] = (0x8100_0000_8200_0000 + uintptr(id)<<8 + uintptr(i)) & (1<<(8*value.Type().Size()) - 1)
		}
		if value.CanUint() {
			value.SetUint(uint64(c.raw[i]))
		} else if value.CanInt() {
			value.SetInt(int64(c.raw[i]))
		}
		if id != api.EnqueueNativeKernel || i != 3 {
			c.compared |= 1 << i
		}
	}
	return c
}

func (c *invocation) run() (result uintptr, err error) {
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

// routed yields the entry points that reach a driver.
func routed(yield func(api.ID, *api.Func) bool) {
	for id := range api.ID(api.NumFuncs) {
		if f := &api.Funcs[id]; f.Traits&(api.Local|api.Private) == 0 && f.Until == 0 && !yield(id, f) {
			return
		}
	}
}
