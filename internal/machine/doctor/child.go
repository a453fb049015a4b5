package doctor

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

// child is the only code in this package that loads foreign libraries.
type child struct {
	observation
	job
	parent *gob.Encoder
	loaded []ccall.Library
}

// Serve does the job that comes on the standard input, and exits. It returns only if it cannot begin.
func Serve() error {
	c := new(child)
	if err := gob.NewDecoder(os.Stdin).Decode(&c.job); err != nil {
		return fmt.Errorf("this command serves cleat doctor and cleat info, so run one of those: %w", err)
	}
	runtime.LockOSThread()
	c.parent = gob.NewEncoder(os.NewFile(c.Results, "results"))
	beginChild(c.Results)
	switch {
	case c.Loader != "":
		c.askLoader()
	case c.Layer != "":
		c.askLayer()
	default:
		c.askDrivers()
	}
	c.Finished = true
	c.step("exiting")
	exitAsCWould(c.loaded)
	return nil
}

func (c *child) step(format string, args ...any) {
	c.Step = fmt.Sprintf(format, args...)
	if c.parent.Encode(&c.observation) != nil {
		os.Exit(1) // nobody listens
	}
}

// load opens a library before package icd does, which tells loading from what follows.
func (c *child) load(name string) (ccall.Library, bool) {
	if c.step("loading"); len(c.Drivers) > 1 {
		c.step("loading %s", name)
	}
	library, err := ccall.OpenLibrary(name)
	if err != nil {
		c.Skips = append(c.Skips, skip{Reason: "cannot load it: " + err.Error(), Unloadable: true})
		return 0, false
	}
	c.loaded = append(c.loaded, library)
	return library, true
}

func (c *child) noteFaults(drivers []*icd.Driver) {
	for _, d := range drivers {
		if c.Faults = append(c.Faults, d.Warnings...); d.Err != nil && !errors.Is(d.Err, icd.ErrDuplicate) {
			c.Skips = append(c.Skips, skip{Reason: d.Err.Error(), NoPlatform: errors.Is(d.Err, icd.ErrNoPlatform)})
		}
	}
}

func (c *child) askLayer() {
	if _, ok := c.load(c.Layer); ok {
		c.step("starting as a layer")
		set := icd.Find()
		set.Drivers, set.Layers = nil, []*icd.Driver{{Library: c.Layer}}
		set.Open()
		c.noteFaults(set.Layers)
	}
}

func (c *child) askDrivers() {
	for _, name := range c.Drivers {
		if _, ok := c.load(name); !ok {
			return
		}
	}
	c.step("listing platforms and devices")
	_ = loader.Open(c.Drivers...) // each driver keeps its own error
	c.noteFaults(loader.Drivers().Drivers)
	var later []func()
	c.Platforms = make([]Platform, len(cl.Platforms()))
	for i, p := range cl.Platforms() {
		platform := &c.Platforms[i]
		*platform = Platform{Name: p.Name(), Version: p.Version(), Library: loader.Drivers().Platforms[i].Driver.Path}
		devices, err := p.Devices()
		if err != nil {
			platform.Error = err.Error()
		}
		if c.Depth == describeDevices {
			later = append(later, func() {
				c.step("describing the platform %s", p.Name())
				platform.Attributes = attributesOf(api.Platform, uintptr(p.Handle()))
			})
		}
		platform.Devices = make([]Device, len(devices))
		for j, d := range devices {
			platform.Devices[j] = Device{Name: d.Name(), Type: d.Type().String(), Version: d.Version(), DriverVersion: d.DriverVersion(),
				ComputeUnits: d.ComputeUnits(), Memory: d.Memory()}
			later = append(later, func() { c.examine(d, &platform.Devices[j]) })
		}
	}
	for _, work := range later { // a crash here leaves the whole list on record
		work()
	}
}

func (c *child) examine(d *cl.Device, device *Device) {
	if c.Depth == listDevices {
		return
	}
	if c.Depth == describeDevices {
		c.step("describing %s", d.Name())
		device.Attributes = attributesOf(api.Device, uintptr(d.Handle()))
	}
	c.step("creating a context on %s", d.Name())
	context, err := cl.NewContext(d)
	if err == nil {
		err = c.use(context, d, device)
		c.step("releasing the context on %s", d.Name())
		err = errors.Join(err, context.Close())
	}
	if err != nil {
		device.Error = err.Error()
	}
}

const kernelSource = "kernel void check(global uint *x) { uint i = get_global_id(0); x[i] = x[i] * 3u + i; }"

func (c *child) use(context *cl.Context, d *cl.Device, device *Device) error {
	if c.Depth == describeDevices && d.HasImages() {
		c.step("listing the image formats of %s", d.Name())
		device.ImageFormats = imageFormats(context, d)
	}
	if compiler, err := cl.Info[bool](d, api.CL_DEVICE_COMPILER_AVAILABLE); err == nil && !compiler && d.Type() != cl.GPU && d.Type() != cl.CPU {
		return nil // an FPGA takes only binaries
	}
	c.step("building a kernel for %s", d.Name())
	program, err := context.Build(kernelSource)
	if err != nil {
		return err
	}
	kernel, err := program.Kernel("check")
	if err != nil {
		return err
	}
	if c.Depth == describeDevices {
		if multiple, err := cl.Info[uint64](kernel, api.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE); err == nil {
			device.Attributes = append(device.Attributes, Attribute{"CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", number(multiple)})
		}
		return nil
	}
	c.step("running a kernel on %s", d.Name())
	err = runKernel(context, d, kernel)
	device.Works = err == nil
	return err
}

func runKernel(context *cl.Context, d *cl.Device, kernel *cl.Kernel) error {
	queue, err := context.NewQueue(d)
	if err != nil {
		return err
	}
	const first = 1000
	values := make([]uint32, 64)
	for i := range values {
		values[i] = first + uint32(i)
	}
	buffer, err := cl.NewBufferFrom(context, values)
	if err != nil {
		return err
	}
	if err := queue.Launch(kernel, cl.Grid(len(values)), buffer); err != nil {
		return err
	}
	if err := buffer.Read(queue, values); err != nil {
		return err
	}
	for i, got := range values {
		if want := uint32((first+i)*3 + i); got != want {
			return fmt.Errorf("the answer is wrong: item %d is %d, not %d", i, got, want)
		}
	}
	return nil
}

// askLoader lists platforms through a libOpenCL, as a C program would.
func (c *child) askLoader() {
	library, ok := c.load(c.Loader)
	if !ok {
		return
	}
	list := library.Symbol("clGetPlatformIDs")
	if list == 0 {
		c.Skips = append(c.Skips, skip{Reason: "it has no clGetPlatformIDs"})
		return
	}
	c.step("listing platforms")
	defer ccall.SaveSignals().Repair()
	invoke.Ask(func(ask *dispatch.Asker) {
		handles := new([dispatch.MaxPlatforms]uintptr)
		count, status := ask.Platforms(list, handles)
		if status != api.CL_SUCCESS {
			c.LoaderError, count = status.Error(), 0
		}
		if getInfo := ask.Function(library.Symbol("clGetExtensionFunctionAddress"), 0, "clGetICDLoaderInfoOCLICD"); getInfo != 0 {
			version := new([64]byte)
			ccall.Call(getInfo, api.CL_ICDL_VERSION, uintptr(len(version)), uintptr(unsafe.Pointer(version)), 0)
			c.LoaderVersion = text.BeforeNUL(version[:])
		}
		for _, handle := range handles[:min(count, dispatch.MaxPlatforms)] {
			name, _ := ask.Text(library.Symbol("clGetPlatformInfo"), handle, api.CL_PLATFORM_NAME)
			platform := Platform{Name: string(name)}
			c.step("listing the devices of %s", platform.Name)
			platform.Devices = devicesThrough(ask, library, handle)
			c.Platforms = append(c.Platforms, platform)
		}
	})
}

func devicesThrough(ask *dispatch.Asker, library ccall.Library, platform uintptr) (devices []Device) {
	list, handles, count := library.Symbol("clGetDeviceIDs"), new([dispatch.MaxDevices]uintptr), new(uint32)
	if list == 0 || api.Status(ccall.Call(list, platform, api.CL_DEVICE_TYPE_ALL, dispatch.MaxDevices,
		uintptr(unsafe.Pointer(handles)), uintptr(unsafe.Pointer(count)))) != api.CL_SUCCESS {
		return nil
	}
	for _, handle := range handles[:min(*count, dispatch.MaxDevices)] {
		d := dispatch.Device{Handle: handle}
		d.Describe(ask, library.Symbol("clGetDeviceInfo"), 100)
		devices = append(devices, Device{Name: d.Name.String(), Type: api.DeviceKind(d.Type)})
	}
	return devices
}
