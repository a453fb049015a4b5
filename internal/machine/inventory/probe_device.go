package inventory

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
)

// examine fills in a device's attributes or runs the test kernel on it, as the job's Depth says.
func (pr *probe) examine(d *cl.Device, device *Device) {
	if pr.Depth == DescribeDevices {
		pr.step("describing %s", d.Name())
		device.Attributes = attributesOf(api.Device, uintptr(d.Handle()))
	}
	pr.step("creating a context on %s", d.Name())
	context, err := cl.NewContext(d)
	if err == nil {
		err = pr.useContext(context, d, device)
		pr.step("releasing the context on %s", d.Name())
		err = errors.Join(err, context.Close())
	}
	if err != nil {
		device.Error = err.Error()
	}
}

const kernelSource = "kernel void check(global uint *x) { uint i = get_global_id(0); x[i] = x[i] * 3u + i; }"

func (pr *probe) useContext(context *cl.Context, d *cl.Device, device *Device) error {
	if pr.Depth == DescribeDevices && d.HasImages() {
		pr.step("listing the image formats of %s", d.Name())
		device.ImageFormats = imageFormats(context, d)
	}
	if compiler, err := cl.Info[bool](d, api.CL_DEVICE_COMPILER_AVAILABLE); err == nil && !compiler && d.Type() != cl.GPU && d.Type() != cl.CPU {
		return nil // a device such as an FPGA takes only binaries, and is not at fault for that
	}
	pr.step("building a kernel for %s", d.Name())
	program, err := context.Build(kernelSource)
	if err != nil {
		return err
	}
	kernel, err := program.Kernel("check")
	if err != nil {
		return err
	}
	if pr.Depth == DescribeDevices {
		if multiple, err := cl.Info[uint64](kernel, api.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE); err == nil {
			device.Attributes = append(device.Attributes, Attribute{"CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE", number(multiple)})
		}
		return nil
	}
	pr.step("running a kernel on %s", d.Name())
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
