package loader_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// inBothOrders runs a test twice, on fresh drivers that are loaded in one order and then in the other.
func inBothOrders(t *testing.T, first, second mock.Config, test func(t *testing.T, a, b *mock.Driver)) {
	for _, reversed := range []bool{false, true} {
		t.Run(fmt.Sprint("reversed=", reversed), func(t *testing.T) {
			a, b := mock.New(t, first), mock.New(t, second)
			if reversed {
				Check(t, loader.Open(b.Path, a.Path))
			} else {
				Check(t, loader.Open(a.Path, b.Path))
			}
			test(t, a, b)
		})
	}
}

func onOldMachine(t *testing.T, test func(t *testing.T, nvidia, ati *mock.Driver)) {
	inBothOrders(t, mock.NVIDIA, mock.ATIStream, test)
}

func TestRequestForTheCPUReachesItsOwner(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, ati *mock.Driver) {
		var list [3]loader.PlatformID
		var count uint32
		Check(t, loader.GetPlatformIDs(3, &list[0], &count))
		if want := [3]loader.PlatformID{calls.FindPlatform(t, nvidia.Name), calls.FindPlatform(t, ati.Name)}; list != want || count != 2 {
			t.Fatalf("got %d platforms %x, want the GPUs' first: %x", count, list, want)
		}
		properties := []loader.ContextProperties{loader.CL_CONTEXT_PLATFORM, loader.ContextProperties(list[1]), 0}
		context := Got(loader.CreateContextFromType(&properties[0], loader.CL_DEVICE_TYPE_CPU, nil, nil))
		if ati.Live(api.Context) != 1 || nvidia.Count(api.CreateContextFromType) != 0 {
			t.Error("the context was not made by ATI Stream")
		}
		Check(t, loader.ReleaseContext(context))

		err := loader.GetDeviceIDs(list[0], loader.CL_DEVICE_TYPE_CPU, 0, nil, &count)
		Fails(t, err, loader.CL_DEVICE_NOT_FOUND, `clGetDeviceIDs: CL_DEVICE_NOT_FOUND (-1) on "NVIDIA CUDA"`, `but "ATI Stream" has`)
	})
}

func TestNullPlatformIsTheFirstWithTheDeviceType(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, ati *mock.Driver) {
		for kind, owner := range map[loader.DeviceType]*mock.Driver{
			loader.CL_DEVICE_TYPE_CPU: ati, loader.CL_DEVICE_TYPE_GPU: nvidia, loader.CL_DEVICE_TYPE_DEFAULT: nvidia, loader.CL_DEVICE_TYPE_ALL: nvidia,
		} {
			var device loader.DeviceID
			var platform loader.PlatformID
			Check(t, loader.GetDeviceIDs(0, kind, 1, &device, nil))
			Check(t, loader.GetDeviceInfo(device, loader.CL_DEVICE_PLATFORM, 8, unsafe.Pointer(&platform), nil))
			if platform != calls.FindPlatform(t, owner.Name) {
				t.Errorf("type %#x did not go to %s", kind, owner.Name)
			}
			for _, properties := range []*loader.ContextProperties{nil, new(loader.ContextProperties), &[]loader.ContextProperties{loader.CL_CONTEXT_PLATFORM, 0, 0}[0]} {
				context := Got(loader.CreateContextFromType(properties, kind, nil, nil))
				if owner.Live(api.Context) != 1 {
					t.Errorf("the context for type %#x was not made by %s", kind, owner.Name)
				}
				Check(t, loader.ReleaseContext(context))
			}
		}
		_, err := loader.CreateContextFromType(nil, loader.CL_DEVICE_TYPE_ACCELERATOR, nil, nil)
		Fails(t, err, loader.CL_DEVICE_NOT_FOUND)
	})
}

// The tables end at an unmapped page, so reading past one would crash.
func TestOldDriversAreBoundedByVersionAndExtensions(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, ati *mock.Driver) {
		gpu, cpu := calls.MakeObjects(t, nvidia.Name), calls.MakeObjects(t, ati.Name)
		_, err := loader.CreateImage(cpu.Context(), 0, &loader.ImageFormat{}, &loader.ImageDesc{ImageType: loader.CL_MEM_OBJECT_IMAGE1D}, nil)
		Fails(t, err, errors.ErrUnsupported, "clCreateImage", `"ATI Stream"`, "needs OpenCL 1.2", "has OpenCL 1.1")

		for _, c := range []struct {
			objects calls.Objects
			version api.Version
			listed  map[string]bool
		}{
			{gpu, 100, map[string]bool{"cl_khr_gl_sharing": true}},
			{cpu, 110, map[string]bool{"cl_khr_gl_sharing": true, "cl_ext_device_fission": true}},
		} {
			for id, f := range calls.Routed {
				if f.Since != 0 && f.Since <= c.version || c.listed[f.Extension] || !f.Params[f.Route].Object.Dispatchable() {
					continue
				}
				_, err := calls.New(id, func(int) calls.Objects { return c.objects }).Run()
				Fails(t, err, errors.ErrUnsupported, f.Name)
			}
		}
		Check(t, loader.RetainDeviceEXT(cpu.Device())) // listed by the device alone
		Got(loader.CreateFromGLBuffer(cpu.Context(), 0, 1))
	})
}

func TestNullSlotIsAMissingEntryPoint(t *testing.T) {
	d := mock.New(t, mock.Config{Missing: []api.ID{api.Flush}})
	Check(t, loader.Open(d.Path))
	Fails(t, loader.Flush(calls.MakeObjects(t, d.Name).Queue()), errors.ErrUnsupported, "clFlush", "does not provide it")
}

func TestLateErrorsPointAtAnEarlierKernel(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, _ *mock.Driver) {
		o := calls.MakeObjects(t, nvidia.Name)
		kernel := Got(loader.CreateKernel(loader.Program(o[api.Program]), "fault"))
		Check(t, loader.EnqueueNDRangeKernel(o.Queue(), kernel, 1, nil, new(loader.Size(1<<20)), nil, 0, nil, nil))
		Fails(t, loader.Finish(o.Queue()), loader.CL_INVALID_COMMAND_QUEUE, "launched earlier may have failed")
		err := loader.EnqueueReadBuffer(o.Queue(), o.Buffer(), loader.CL_TRUE, 0, 4, unsafe.Pointer(new(int32)), 0, nil, nil)
		Fails(t, err, loader.CL_OUT_OF_RESOURCES, "launched earlier may have failed")
		Fails(t, loader.Flush(o.Queue()), loader.Status(-9999), "out of bounds")
	})
}

var (
	completeClassic = mock.Config{Name: "Classic", Extensions: mock.AllExtensions()}
	completeICD2    = mock.Config{Name: "Modern", Extensions: mock.AllExtensions(), Quirks: mock.ICD2}
)

func TestEverySlotCarriesItsArguments(t *testing.T) {
	sendAll := func(t *testing.T, drivers ...*mock.Driver) {
		sent := 0
		for id, f := range calls.Routed {
			for _, d := range drivers {
				for _, status := range []api.Status{api.CL_SUCCESS, api.CL_OUT_OF_HOST_MEMORY} {
					o := calls.MakeObjects(t, d.Name)
					c, want, before := calls.New(id, func(int) calls.Objects { return o }), o[f.Creates], d.Count(id)
					if f.Returns == api.ReturnsValue && want == 0 {
						want = uintptr(unsafe.Pointer(&sent))
					} else if f.Returns != api.ReturnsValue {
						want = 0
					}
					d.Expect(id, &c.Raw, c.Compared, status, want)
					got, err := c.Run()
					hasStatus := f.Returns == api.ReturnsStatus || f.Errcode != api.None
					if got != want || hasStatus && status != 0 != errors.Is(err, status) || status == 0 && err != nil || d.Count(id) == before {
						t.Errorf("%s on %s: got %#x, %v after %d calls; want %#x, %v", f.Name, d.Name, got, err, d.Count(id)-before, want, status)
					}
				}
			}
			if id < api.NumSlots {
				sent++
			}
		}
		if local := 3; sent != api.NumSlots-local {
			t.Errorf("%d slots were sent", sent)
		}
	}
	inBothOrders(t, completeClassic, completeICD2, func(t *testing.T, a, b *mock.Driver) {
		sendAll(t, a, b)
		Check(t, tracer.Start(filepath.Join(t.TempDir(), "all.trace")))
		sendAll(t, a, b)
		Check(t, tracer.Stop())
	})
}

func TestEveryMixedCallIsRefused(t *testing.T) {
	inBothOrders(t, completeClassic, completeICD2, func(t *testing.T, a, b *mock.Driver) {
		mixed := 0
		for _, pair := range [][2]calls.Objects{{calls.MakeObjects(t, a.Name), calls.MakeObjects(t, b.Name)}, {calls.MakeObjects(t, b.Name), calls.MakeObjects(t, a.Name)}} {
			for id, f := range calls.Routed {
				for i, p := range f.Params {
					if p.Object == api.NoObject || i == int(f.Route) || f.Outputs&(1<<i) != 0 || p.Shape == api.One || p.Shape == api.Argument {
						continue
					}
					before := a.Count(id) + b.Count(id)
					_, err := calls.New(id, func(param int) calls.Objects {
						if param == i {
							return pair[1]
						}
						return pair[0]
					}).Run()
					Fails(t, err, p.Invalid, f.Name, p.Name, `"Classic"`, `"Modern"`, "cannot be mixed")
					if mixed++; a.Count(id)+b.Count(id) != before {
						t.Errorf("%s reached a driver with a foreign %s", f.Name, p.Name)
					}
				}
			}
		}
		if mixed < 300 {
			t.Errorf("only %d mixtures were tried", mixed)
		}
	})
}

// mixtures tries the ways of mixing that programs really meet.
func mixtures(t *testing.T, a, b calls.Objects, names ...string) {
	properties := []loader.ContextProperties{loader.CL_CONTEXT_PLATFORM, loader.ContextProperties(a.Platform()), 0}
	events := []loader.Event{loader.Event(a[api.Event]), loader.Event(b[api.Event])}
	second := func(_ any, err error) error { return err }
	for _, c := range []struct {
		err  error
		want loader.Status
		name string
	}{
		{second(loader.CreateContext(nil, 2, &[]loader.DeviceID{a.Device(), b.Device()}[0], nil, nil)), loader.CL_INVALID_DEVICE, "devices[1]"},
		{second(loader.CreateContext(&properties[0], 1, new(b.Device()), nil, nil)), loader.CL_INVALID_DEVICE, "devices[0]"},
		{second(loader.CreateCommandQueue(a.Context(), b.Device(), 0)), loader.CL_INVALID_DEVICE, "device"},
		{loader.BuildProgram(loader.Program(a[api.Program]), 1, new(b.Device()), "", nil, nil), loader.CL_INVALID_DEVICE, "device_list[0]"},
		{loader.SetKernelArg(a.Kernel(), 0, 8, unsafe.Pointer(new(b.Buffer()))), loader.CL_INVALID_MEM_OBJECT, "arg_value"},
		{loader.EnqueueTask(a.Queue(), b.Kernel(), 0, nil, nil), loader.CL_INVALID_KERNEL, "kernel"},
		{loader.EnqueueCopyBuffer(a.Queue(), a.Buffer(), b.Buffer(), 0, 0, 4, 0, nil, nil), loader.CL_INVALID_MEM_OBJECT, "dst_buffer"},
		{loader.EnqueueTask(a.Queue(), a.Kernel(), 2, &events[0], nil), loader.CL_INVALID_EVENT_WAIT_LIST, "event_wait_list[1]"},
		{loader.WaitForEvents(2, &events[0]), loader.CL_INVALID_EVENT, "event_list[1]"},
	} {
		Fails(t, c.err, c.want, append(names, c.name+" holds")...)
	}
	Check(t, loader.SetKernelArg(a.Kernel(), 0, 8, unsafe.Pointer(new(a.Buffer()))))
	Check(t, loader.EnqueueNDRangeKernel(a.Queue(), a.Kernel(), 1, nil, new(loader.Size(16)), nil, 1, &events[0], nil))
	Check(t, loader.Finish(a.Queue()))
}

func TestMixturesOnTheOldMachine(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, ati *mock.Driver) {
		gpu, cpu := calls.MakeObjects(t, nvidia.Name), calls.MakeObjects(t, ati.Name)
		mixtures(t, gpu, cpu, nvidia.Name, ati.Name)
		mixtures(t, cpu, gpu, nvidia.Name, ati.Name)
	})
}

func TestMixturesOnRealDrivers(t *testing.T) {
	Check(t, loader.Open(Libraries(t)...))
	for _, a := range Drivers() {
		for _, b := range Drivers() {
			if a == b {
				continue
			}
			o := calls.MakeObjects(t, a.Platform)
			mixtures(t, o, calls.MakeObjects(t, b.Platform), a.Platform, b.Platform)
			got := new([16]int32)
			Check(t, loader.EnqueueReadBuffer(o.Queue(), o.Buffer(), loader.CL_TRUE, 0, 64, unsafe.Pointer(got), 0, nil, nil))
			if got[0] != 7 || got[15] != 7 {
				t.Errorf("%s computed %v", a.Platform, got)
			}
		}
	}
}

func TestMockObjectsToAForeignHandle(t *testing.T) {
	onOldMachine(t, func(t *testing.T, nvidia, ati *mock.Driver) {
		gpu, cpu := calls.MakeObjects(t, nvidia.Name), calls.MakeObjects(t, ati.Name)
		ccall.Call(api.Word(api.Word(gpu[api.Queue], 0), uintptr(api.Flush)), cpu[api.Queue])
		if n, first := nvidia.TakeViolations(); n != 1 {
			t.Errorf("%d violations: %s", n, first)
		}
	})
}

func TestBadHandlesAreRefused(t *testing.T) {
	d := mock.New(t, completeClassic)
	Check(t, loader.Open(d.Path))
	good, stranger := calls.MakeObjects(t, d.Name), &[2]uintptr{1 << 40}
	for id, f := range calls.Routed {
		p := f.Params[f.Route]
		for handle, want := range map[uintptr]string{0: "NULL", 12: "of any open platform", uintptr(unsafe.Pointer(stranger)): "of any open platform"} {
			if p.Object == api.Platform && handle == 0 {
				continue
			}
			before := d.Count(id)
			_, err := calls.New(id, func(param int) calls.Objects {
				if param == int(f.Route) {
					return calls.Objects{p.Object: handle}
				}
				return good
			}).Run()
			if Fails(t, err, p.Invalid, f.Name, want); d.Count(id) != before {
				t.Errorf("%s reached the driver with the handle %#x", f.Name, handle)
			}
		}
	}
	ccall.Keep(unsafe.Pointer(stranger))
	Fails(t, loader.WaitForEvents(0, nil), loader.CL_INVALID_VALUE, "at least one event")
	_, err := loader.CreateContext(nil, 0, nil, nil, nil)
	Fails(t, err, loader.CL_INVALID_VALUE, "at least one device")
	Fails(t, loader.GetPlatformIDs(0, nil, nil), loader.CL_INVALID_VALUE)
}

func TestPlatformsOfOneLibraryAreToldApart(t *testing.T) {
	for _, quirks := range []mock.Quirk{0, mock.SeparateTables, mock.ICD2} {
		d := mock.New(t, mock.Config{Platforms: 2, Quirks: quirks})
		Check(t, loader.Open(d.Path))
		for i, name := range []string{"Mock", "Mock 2"} {
			o := calls.MakeObjects(t, name)
			if Check(t, loader.Flush(o.Queue())); quirks == mock.ICD2 && d.LastPlatform() != i {
				t.Errorf("%s was flushed through the other platform's function", name)
			}
			Fails(t, loader.SetKernelArg(o.Kernel(), 0, 4096, nil), loader.CL_INVALID_ARG_SIZE, fmt.Sprintf("on %q", name))
		}
	}
}

func TestExtensionFunctionsBelongToTheirPlatform(t *testing.T) {
	onOldMachine(t, func(t *testing.T, _, ati *mock.Driver) {
		ccall.Call(uintptr(Got(loader.GetExtensionFunctionAddress("clRetainDeviceEXT"))), calls.MakeObjects(t, ati.Name)[api.Device])
		if ati.Count(api.RetainDeviceEXT) != 1 {
			t.Error("the function is not ATI Stream's")
		}
		_, err := loader.GetExtensionFunctionAddress("clGetGLContextInfoKHR")
		Fails(t, err, loader.CL_INVALID_PLATFORM, "NVIDIA CUDA", "ATI Stream", "clGetExtensionFunctionAddressForPlatform")
		_, err = loader.GetExtensionFunctionAddress("clNothing")
		Fails(t, err, errors.ErrUnsupported, "clNothing")
	})
}

func TestCallsThatReachNoDriver(t *testing.T) {
	Check(t, loader.UnloadCompiler())
	var name [6]byte
	Check(t, loader.GetICDLoaderInfoOCLICD(loader.CL_ICDL_NAME, 6, unsafe.Pointer(&name), nil))
	Contains(t, name[:], "cleat\x00")
	Fails(t, loader.GetICDLoaderInfoOCLICD(loader.CL_ICDL_NAME, 5, unsafe.Pointer(&name), nil), loader.CL_INVALID_VALUE)
}

func TestWithoutDrivers(t *testing.T) {
	empty := t.TempDir()
	Fails(t, loader.Open(empty), nil, empty, "install")
	count := uint32(9)
	Fails(t, loader.GetPlatformIDs(0, nil, &count), loader.CL_PLATFORM_NOT_FOUND_KHR, empty)
	if count != 0 {
		t.Errorf("the count is %d", count)
	}
	Fails(t, loader.GetDeviceIDs(0, loader.CL_DEVICE_TYPE_ALL, 0, nil, &count), loader.CL_INVALID_PLATFORM, "none is installed")
}

func TestGoodDriversOutliveABadOne(t *testing.T) {
	d := mock.New(t, mock.NVIDIA)
	Fails(t, loader.Open("/nowhere/libgone.so", d.Path), nil, "/nowhere/libgone.so", "cannot load")
	Check(t, loader.Finish(calls.MakeObjects(t, d.Name).Queue()))
}

// The specification allows NULL for these handles, or prescribes a status that only the driver can give.
func TestOptionalHandlesReachTheDriver(t *testing.T) {
	d := mock.New(t, completeClassic)
	Check(t, loader.Open(d.Path))
	o := calls.MakeObjects(t, d.Name)
	for id, name := range map[api.ID]string{
		api.GetKernelWorkGroupInfo: "device", api.GetKernelSubGroupInfo: "device", api.GetKernelSubGroupInfoKHR: "in_device",
		api.SetDefaultDeviceCommandQueue: "command_queue", api.EnqueueNativeKernel: "mem_list", api.GetSemaphoreHandleForTypeKHR: "device",
		api.SharedMemAllocINTEL: "device", api.GetSVMPointerInfoKHR: "device", api.SetContentSizeBufferPoCL: "content_size_buffer",
		api.CommandNDRangeKernelKHR: "command_queue", api.CommandFillImageKHR: "command_queue", api.CreateImage: "image_desc", api.SetKernelArg: "arg_value",
	} {
		d.Do(id, mock.Action(api.CL_OUT_OF_HOST_MEMORY))
		_, err := calls.New(id, func(param int) calls.Objects {
			if param == api.Funcs[id].Index(name) {
				return nil
			}
			return o
		}).Run()
		Fails(t, err, loader.CL_OUT_OF_HOST_MEMORY)
	}
}

func TestIntelSubGroupsProvideTheKHRQuery(t *testing.T) {
	d := mock.New(t, mock.Config{DeviceExtensions: "cl_intel_subgroups"})
	Check(t, loader.Open(d.Path))
	o := calls.MakeObjects(t, d.Name)
	Check(t, loader.GetKernelSubGroupInfoKHR(o.Kernel(), o.Device(), loader.CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR, 0, nil, 0, nil, nil))
}
