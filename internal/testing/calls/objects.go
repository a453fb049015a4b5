package calls

import (
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

// Objects holds a handle of each kind, all of one platform.
type Objects map[api.Object]uintptr

// Platform returns the platform.
func (o Objects) Platform() loader.PlatformID { return loader.PlatformID(o[api.Platform]) }

// Device returns the device.
func (o Objects) Device() loader.DeviceID { return loader.DeviceID(o[api.Device]) }

// Context returns the context.
func (o Objects) Context() loader.Context { return loader.Context(o[api.Context]) }

// Queue returns the queue.
func (o Objects) Queue() loader.CommandQueue { return loader.CommandQueue(o[api.Queue]) }

// Buffer returns a buffer of 64 bytes.
func (o Objects) Buffer() loader.Mem { return loader.Mem(o[api.Mem]) }

// Kernel returns a kernel that sets each element of its one argument to 7.
func (o Objects) Kernel() loader.Kernel { return loader.Kernel(o[api.Kernel]) }

// FindPlatform returns the open platform with a name.
func FindPlatform(t testing.TB, name string) loader.PlatformID {
	t.Helper()
	for _, p := range loader.Drivers().Platforms {
		if p.Name == name {
			return loader.PlatformID(p.Handle)
		}
	}
	t.Fatalf("no platform is called %q", name)
	return 0
}

// MakeObjects makes the objects of OpenCL 1.0, and those of extensions where the platform has them.
func MakeObjects(t testing.TB, name string) Objects {
	t.Helper()
	platform := FindPlatform(t, name)
	var device loader.DeviceID
	testenv.Check(t, loader.GetDeviceIDs(platform, loader.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	context := testenv.Got(loader.CreateContext(nil, 1, &device, nil, nil))
	queue := testenv.Got(loader.CreateCommandQueue(context, device, 0))
	buffer := testenv.Got(loader.CreateBuffer(context, 0, 64, nil))
	source := []byte("kernel void k(global int *p) { p[get_global_id(0)] = 7; }\x00")
	program := testenv.Got(loader.CreateProgramWithSource(context, 1, new(&source[0]), nil))
	testenv.Check(t, loader.BuildProgram(program, 0, nil, "", nil, nil))
	var event loader.Event
	testenv.Check(t, loader.EnqueueWriteBuffer(queue, buffer, loader.CL_TRUE, 0, 8, unsafe.Pointer(&source[0]), 0, nil, &event))
	sampler, _ := loader.CreateSampler(context, 0, loader.CL_ADDRESS_NONE, loader.CL_FILTER_NEAREST)
	o := Objects{api.Platform: uintptr(platform), api.Device: uintptr(device), api.Context: uintptr(context), api.Queue: uintptr(queue),
		api.Mem: uintptr(buffer), api.Program: uintptr(program), api.Kernel: uintptr(testenv.Got(loader.CreateKernel(program, "k"))),
		api.Event: uintptr(event), api.Sampler: uintptr(sampler)}

	if accelerator, err := loader.CreateAcceleratorINTEL(context, 0, 0, nil); err == nil {
		commands := testenv.Got(loader.CreateCommandBufferKHR(1, &queue, nil))
		var command loader.MutableCommandKHR
		testenv.Check(t, loader.CommandBarrierWithWaitListKHR(commands, 0, nil, 0, nil, nil, &command))
		o[api.Accelerator], o[api.CommandBuffer], o[api.MutableCommand] = uintptr(accelerator), uintptr(commands), uintptr(command)
		o[api.Semaphore] = uintptr(testenv.Got(loader.CreateSemaphoreWithPropertiesKHR(context, nil)))
	}
	return o
}
