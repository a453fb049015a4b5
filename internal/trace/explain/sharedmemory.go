package explain

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
)

// NullResultStatus is the status with which to explain NULL from clSVMAlloc, which has no status of its own.
const NullResultStatus = api.CL_INVALID_VALUE

// sharedMemoryRules are about shared virtual memory. Its sizes and flags follow the rules of buffers.
var sharedMemoryRules = []rule{
	{name: "svm-alignment", condition: "the alignment is not a power of two",
		on: only(api.SVMAlloc), statuses: status(NullResultStatus), check: sharedAlignment},
	{name: "svm-granularity", condition: "a device lacks fine-grained sharing or atomics", nature: Limit,
		on: only(api.SVMAlloc, api.SetKernelExecInfo), statuses: status(NullResultStatus, api.CL_INVALID_OPERATION), check: sharedGranularity},
	{condition: "the driver does not support the alignment, or is out of memory", on: only(api.SVMAlloc), statuses: status(NullResultStatus)},
	{name: "svm-range", condition: "the range exceeds its allocation from clSVMAlloc", on: takesSharedRange,
		statuses: status(api.CL_INVALID_VALUE, api.CL_INVALID_BUFFER_SIZE, api.CL_INVALID_OPERATION), check: sharedRange},
	{name: "svm-pointer", condition: "a pointer does not lead into memory from clSVMAlloc", trustsStatus: true,
		on:       only(api.SetKernelArgSVMPointer, api.EnqueueSVMMap, api.EnqueueSVMUnmap, api.EnqueueSVMMemFill),
		statuses: status(api.CL_INVALID_VALUE, api.CL_INVALID_ARG_VALUE, api.CL_INVALID_OPERATION), check: sharedPointer},
	{name: "exec-info", condition: "param_name is not valid, or the value does not fit it",
		on: only(api.SetKernelExecInfo), statuses: invalidValue, check: execInfo},
	{condition: "an argument points into shared or system memory, which the device does not support", on: isLaunch, statuses: status(api.CL_INVALID_OPERATION)},
}

var takesSharedRange = only(api.CreateBuffer, api.CreateBufferWithProperties, api.EnqueueSVMMap, api.EnqueueSVMMemFill, api.EnqueueSVMMemcpy, api.EnqueueSVMMigrateMem)

// span is a range of memory in a call's arguments.
type span struct {
	label         string
	address, size uint64
}

func (c *call) spans() (list []span) {
	for _, name := range c.among([]string{"host_ptr", "svm_ptr", "src_ptr", "dst_ptr"}) {
		list = append(list, span{name, c.arg(name), c.arg("size")})
	}
	pointers, sizes := c.list("svm_pointers"), c.list("sizes")
	for i := range min(len(pointers), len(sizes)) {
		list = append(list, span{fmt.Sprintf("svm_pointers[%d]", i), pointers[i], sizes[i]})
	}
	return slices.DeleteFunc(list, func(s span) bool { return s.address == 0 })
}

func sharedRange(c *call) *breach {
	return firstBreach(c, c.spans(), func(s span) *breach {
		start, size := c.allocation(s.address)
		offset := s.address - start
		if size == 0 || s.size <= size-offset {
			return nil
		}
		return broken("the range has %s, but %s is at byte %d of shared memory that has %s", bytes(s.size), s.label, offset, bytes(size)).
			fixBy("pass a size of at most %d, or allocate %d bytes", size-offset, sum(offset, s.size))
	})
}

func sharedPointer(c *call) *breach {
	name := c.among([]string{"svm_ptr", "arg_value"})[0]
	if c.explained || c.arg(name) == 0 {
		return nil
	}
	if c.History == nil || !c.History.Complete() {
		return c.undecided()
	}
	if _, size := c.allocation(c.arg(name)); size != 0 {
		return nil
	}
	if capabilities, _ := c.best(api.CL_DEVICE_SVM_CAPABILITIES); capabilities&api.CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0 { // any pointer will do
		return nil
	}
	return broken("%s (%#x) does not lead into live memory from clSVMAlloc", name, c.arg(name)).
		fixBy("allocate the memory with clSVMAlloc, and free it only after its last use; a cl_mem goes to the functions for buffers")
}

func sharedAlignment(c *call) *breach {
	if alignment := c.arg("alignment"); alignment != 0 && !powerOfTwo(alignment) {
		return broken("alignment is %d, which is not a power of two", alignment).fixBy("pass 0 for the default, or a power of two up to 128")
	}
	return nil
}

func sharedGranularity(c *call) *breach {
	flags, needed := c.arg("flags"), uint64(0)
	if flags&api.CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
		needed |= api.CL_DEVICE_SVM_FINE_GRAIN_BUFFER
	}
	if flags&api.CL_MEM_SVM_ATOMICS != 0 {
		if needed == 0 {
			return broken("CL_MEM_SVM_ATOMICS is set without CL_MEM_SVM_FINE_GRAIN_BUFFER").fixBy("set both, or neither")
		}
		needed |= api.CL_DEVICE_SVM_ATOMICS
	}
	if c.arg("param_name") == api.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM && number(c.pointee("param_value", 4)) != api.CL_FALSE {
		needed = api.CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
	}
	if needed == 0 || c.explained {
		return nil
	}
	var b *breach
	for _, device := range c.devices() {
		lacking := needed &^ c.info(device, api.CL_DEVICE_SVM_CAPABILITIES)
		if lacking == 0 {
			return nil
		}
		b = broken("%s lacks %s", c.deviceName(device), flagNames(api.T_cl_device_svm_capabilities, lacking)).
			fixBy("use a coarse-grained buffer, and map it for the host with clEnqueueSVMMap")
	}
	return b
}

func execInfo(c *call) *breach {
	name, size := c.arg("param_name"), c.arg("param_value_size")
	switch {
	case c.arg("param_value") == 0 && size > 0:
		return broken("param_value is NULL, but param_value_size is %d", size).fixBy("pass the value")
	case name == api.CL_KERNEL_EXEC_INFO_SVM_PTRS:
		if !multipleOf(size, 8) {
			return broken("param_value_size is %d, but a list of pointers takes a multiple of 8 bytes", size).fixBy("pass the number of pointers times 8")
		}
	case name == api.CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
		if size != 4 {
			return broken("param_value_size is %d, but a cl_bool takes 4 bytes", size).fixBy("pass 4")
		}
	default:
		return c.undecided()
	}
	return nil
}
