package cl

import (
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/loader"
)

// LocalMemory is the argument for a pointer to local memory. [Local] makes one.
type LocalMemory struct{ count, unit int }

// Local asks for n elements of local memory, which the work-items of one work-group share.
// A launch is refused if its Local arguments and the kernel's own local variables do not fit in the device together.
func Local[T any](n int) LocalMemory { return LocalMemory{n, int(unsafe.Sizeof(*new(T)))} }

// bytesOn returns the size of the argument, or an error if it alone is impossible on a device.
func (m LocalMemory) bytesOn(d *Device) (uintptr, error) {
	if m.count <= 0 || m.unit == 0 || m.count > d.localMemory/m.unit {
		return 0, fmt.Errorf("%d elements of %d bytes are impossible in local memory, which has %d bytes on %q: %w",
			m.count, m.unit, d.localMemory, d.name, loader.CL_INVALID_ARG_SIZE)
	}
	return uintptr(m.count * m.unit), nil
}

// declaredLocalMemory returns the bytes that a kernel's own local variables take on each of the context's devices.
// No argument may have been set yet, because the driver would add its size.
func (c *Context) declaredLocalMemory(kernel loader.Kernel) map[loader.DeviceID]uint64 {
	declared := map[loader.DeviceID]uint64{}
	for _, d := range c.devices { // the kernel need not be built for all
		declared[d.Handle()], _ = queryValue[uint64](newQuery(api.GetKernelWorkGroupInfo, uintptr(kernel), d.handle, loader.CL_KERNEL_LOCAL_MEM_SIZE).optional())
	}
	return declared
}

// checkLocalMemory refuses a launch that needs more local memory than the device has. PoCL would abort the process.
func (k *Kernel) checkLocalMemory(d *Device) error {
	use := explain.LocalUse{Kernel: k.name, Device: d.name, Declared: k.declaredLocal[d.Handle()], Limit: uint64(d.localMemory), Arguments: k.localArguments[:0]}
	for i := range k.params {
		if p := &k.params[i]; p.class == asLocal {
			use.Arguments = append(use.Arguments, explain.LocalArgument{Index: uint64(i), Name: p.name, Bytes: uint64(p.local.count * p.local.unit)})
		}
	}
	k.localArguments = use.Arguments
	err := invoke.CheckLocalMemory(use, k.context.platform)
	if err == nil {
		k.localFitsOn = d
	}
	return err
}
