package explain

import (
	"math/bits"

	"github.com/cleat-cl/cleat/internal/api"
)

// bufferRules are about new buffers, sub-buffers and pipes, and the flags that images share with them.
var bufferRules = []rule{
	{name: "memory-flags", condition: "the flags are not valid, or exclude each other",
		on: takesMemoryFlags, statuses: invalidValue, check: memoryFlagsInvalid, accepted: failsElsewhere},
	{name: "host-ptr-without-flag", condition: "host_ptr is given, but no flag says to use or copy it",
		on: taking("host_ptr"), statuses: status(api.CL_INVALID_HOST_PTR), check: hostPointerWithoutFlag, accepted: dataAtRisk},
	{name: "host-ptr-missing", condition: "a flag says to use or copy host_ptr, which is NULL",
		on: taking("host_ptr"), statuses: status(api.CL_INVALID_HOST_PTR), check: hostPointerMissing, accepted: dataAtRisk},
	{name: "size-zero", condition: "the size is 0",
		on:       only(api.CreateBuffer, api.CreateBufferWithProperties, api.CreateSubBuffer, api.SVMAlloc),
		statuses: status(api.CL_INVALID_BUFFER_SIZE, api.CL_INVALID_VALUE), check: sizeZero, accepted: failsElsewhere},
	{name: "allocation-size", condition: "the size exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE", nature: Limit,
		on:       only(api.CreateBuffer, api.CreateBufferWithProperties, api.SVMAlloc),
		statuses: status(api.CL_INVALID_BUFFER_SIZE, api.CL_MEM_OBJECT_ALLOCATION_FAILURE, api.CL_OUT_OF_RESOURCES, api.CL_OUT_OF_HOST_MEMORY, api.CL_INVALID_VALUE),
		check:    allocationSize, accepted: failsElsewhere},
	{name: "sub-buffer-nested", condition: "the buffer is a sub-buffer itself",
		on: only(api.CreateSubBuffer), statuses: status(api.CL_INVALID_MEM_OBJECT), check: subBufferNested, accepted: failsElsewhere},
	{name: "sub-buffer-type", condition: "buffer_create_type is not valid",
		on: only(api.CreateSubBuffer), statuses: invalidValue, check: subBufferType},
	{name: "sub-buffer-range", condition: "the region lies outside the buffer",
		on: only(api.CreateSubBuffer), statuses: invalidValue, check: subBufferRange, accepted: dataAtRisk},
	{name: "sub-buffer-alignment", condition: "a sub-buffer's origin is not a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN",
		on: only(api.CreateSubBuffer), statuses: status(api.CL_MISALIGNED_SUB_BUFFER_OFFSET), check: newSubBufferAlignment, accepted: failsElsewhere},
	{name: "sub-buffer-device-alignment", condition: "a sub-buffer's origin is not aligned for the queue's device",
		on: taking("command_queue"), statuses: status(api.CL_MISALIGNED_SUB_BUFFER_OFFSET), trustsStatus: true, check: usedSubBufferAlignment},
	{name: "inherited-flags", condition: "the flags allow more than those of the memory object that the new one is made from",
		on: func(id api.ID) bool { return id == api.CreateSubBuffer || taking("image_desc")(id) }, statuses: invalidValue, check: inheritedFlags, accepted: failsElsewhere},
	{name: "pipe-size", condition: "the packet size or the number of packets is 0, or a packet is too large",
		on: only(api.CreatePipe), statuses: status(api.CL_INVALID_PIPE_SIZE), check: pipeSize},
}

// The groups of memory flags.
const (
	kernelAccess = api.CL_MEM_READ_WRITE | api.CL_MEM_WRITE_ONLY | api.CL_MEM_READ_ONLY
	hostAccess   = api.CL_MEM_HOST_WRITE_ONLY | api.CL_MEM_HOST_READ_ONLY | api.CL_MEM_HOST_NO_ACCESS
	fromHost     = api.CL_MEM_USE_HOST_PTR | api.CL_MEM_COPY_HOST_PTR
	hostStorage  = fromHost | api.CL_MEM_ALLOC_HOST_PTR
)

var createsBuffer = only(api.CreateBuffer, api.CreateBufferWithProperties)

func takesMemoryFlags(id api.ID) bool {
	f := &api.Funcs[id]
	return f.Creates == api.Mem && f.Since != 0 || id == api.GetSupportedImageFormats || id == api.SVMAlloc
}

func memoryFlagsInvalid(c *call) *breach {
	flags := c.arg("flags")
	for _, exclusive := range []uint64{kernelAccess, hostAccess, api.CL_MEM_USE_HOST_PTR | api.CL_MEM_ALLOC_HOST_PTR, fromHost} {
		if set := flags & exclusive; bits.OnesCount64(set) > 1 {
			kept := set & -set
			if exclusive == kernelAccess {
				kept = api.CL_MEM_READ_WRITE
			}
			return broken("the flags %s exclude each other", memoryFlags(set)).fixBy("keep one of them, as in %s", memoryFlags(flags&^set|kept))
		}
	}
	if c.accepted() { // the driver may know flags that the registry lacks
		return nil
	}
	if undefined := undefinedBits(api.T_cl_mem_flags, flags); undefined != 0 {
		return broken("flags is %#x, with the undefined bits %#x", flags, undefined).fixBy("pass CL_MEM_ flags only, such as CL_MEM_READ_WRITE")
	}
	misplaced := flags & (api.CL_MEM_SVM_FINE_GRAIN_BUFFER | api.CL_MEM_SVM_ATOMICS)
	switch c.ID {
	case api.SVMAlloc:
		misplaced = flags & (hostAccess | hostStorage)
	case api.CreatePipe:
		misplaced = flags &^ (api.CL_MEM_READ_WRITE | api.CL_MEM_HOST_NO_ACCESS)
	}
	if misplaced != 0 {
		return broken("%s does not take the flags %s", c.f.Name, memoryFlags(misplaced)).fixBy("pass %s", memoryFlags(flags&^misplaced))
	}
	return nil
}

func hostPointerWithoutFlag(c *call) *breach {
	flags := c.arg("flags")
	if c.arg("host_ptr") == 0 || flags&fromHost != 0 || c.accepted() && flags >= api.CL_MEM_KERNEL_READ_AND_WRITE { // a vendor's flag may use it
		return nil
	}
	return broken("host_ptr is %#x, but flags (%s) has neither CL_MEM_COPY_HOST_PTR nor CL_MEM_USE_HOST_PTR", c.arg("host_ptr"), memoryFlags(flags)).
		fixBy("pass %s to copy the data, or NULL as host_ptr", memoryFlags(flags|api.CL_MEM_COPY_HOST_PTR))
}

func hostPointerMissing(c *call) *breach {
	flags := c.arg("flags")
	if c.arg("host_ptr") != 0 || flags&fromHost == 0 {
		return nil
	}
	b := broken("flags has %s, but host_ptr is NULL", memoryFlags(flags&fromHost))
	b.MissingPointer = true
	return b.fixBy("pass the data as host_ptr, or %s as the flags", memoryFlags(flags&^fromHost))
}

func sizeZero(c *call) *breach {
	size := c.arg("size")
	if c.ID == api.CreateSubBuffer {
		_, size = c.subBufferRegion()
	}
	if size != 0 || c.accepted() && c.ID == api.CreateBufferWithProperties { // imported memory may have its own size
		return nil
	}
	return broken("the size is 0 bytes, and OpenCL has no empty buffers").fixBy("allocate at least 1 byte; a kernel's unused buffer argument may be NULL")
}

func allocationSize(c *call) *breach {
	if c.accepted() && c.arg("flags") >= api.CL_MEM_KERNEL_READ_AND_WRITE { // some vendors' flags lift the limit
		return nil
	}
	return c.withinAllocation("size is", c.arg("size"))
}

func (c *call) withinAllocation(what string, size uint64) *breach {
	limit, device := c.best(api.CL_DEVICE_MAX_MEM_ALLOC_SIZE)
	if size <= limit {
		return nil
	}
	b := broken("%s %s, but %s allows %s in one allocation (CL_DEVICE_MAX_MEM_ALLOC_SIZE)", what, bytes(size), c.deviceName(device), bytes(limit))
	if int64(size) < 0 {
		return b.fixBy("compute the size in size_t: an int that overflows or is negative gives such a number; at most %d bytes fit", limit).onAnyDevice()
	}
	return b.fixBy("split the data into pieces of at most %d bytes", limit)
}

func (c *call) subBufferRegion() (origin, size uint64) {
	region := words(c.pointee("buffer_create_info", 16))
	c.unknown = c.unknown || c.arg("buffer_create_type") != api.CL_BUFFER_CREATE_TYPE_REGION
	return region[0], region[1]
}

func subBufferNested(c *call) *breach {
	buffer := c.arg("buffer")
	parent := c.info(buffer, api.CL_MEM_ASSOCIATED_MEMOBJECT)
	if parent == 0 || c.info(buffer, api.CL_MEM_TYPE) != api.CL_MEM_OBJECT_BUFFER {
		return nil
	}
	origin, _ := c.subBufferRegion()
	return broken("buffer is a sub-buffer itself, and those cannot be nested").with(c.origin("its parent", parent)...).
		fixBy("make the sub-buffer from the parent, with the origin %d", sum(origin, c.info(buffer, api.CL_MEM_OFFSET)))
}

func subBufferType(c *call) *breach {
	if c.arg("buffer_create_type") == api.CL_BUFFER_CREATE_TYPE_REGION {
		return nil
	}
	return broken("buffer_create_type is %s", constant(c.arg("buffer_create_type"))).fixBy("pass CL_BUFFER_CREATE_TYPE_REGION")
}

func subBufferRange(c *call) *breach {
	origin, size := c.subBufferRegion()
	return c.withinBuffer("buffer", "origin", origin, size)
}

func newSubBufferAlignment(c *call) *breach {
	origin, _ := c.subBufferRegion()
	var b *breach
	for _, device := range c.devices() {
		if b = c.aligned("the origin", origin, device); b == nil {
			break
		}
	}
	return b
}

func (c *call) aligned(what string, origin, device uint64) *breach {
	alignment := c.info(device, api.CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8
	if multipleOf(origin, alignment) {
		return nil
	}
	return broken("%s is %d, but %s needs a multiple of %d bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN is %d bits)", what, origin, c.deviceName(device), alignment, 8*alignment).
		fixBy("start the sub-buffer at %d or %d, or pass the whole buffer and an offset to the kernel", roundDown(origin, alignment), roundUp(origin, alignment))
}

func usedSubBufferAlignment(c *call) *breach {
	device := c.device()
	return firstBreach(c, c.memoryUsed(), func(m labelled) *breach {
		if c.info(m.handle, api.CL_MEM_TYPE) != api.CL_MEM_OBJECT_BUFFER {
			return nil
		}
		return c.aligned("the origin of "+m.label, c.info(m.handle, api.CL_MEM_OFFSET), device)
	})
}

func inheritedFlags(c *call) *breach {
	parent := c.arg("buffer")
	if c.ID != api.CreateSubBuffer {
		parent = c.newImage().memory
	}
	if parent == 0 {
		return nil
	}
	flags := c.arg("flags")
	if flags&hostStorage != 0 {
		return broken("flags has %s, but the storage is that of the parent", memoryFlags(flags&hostStorage)).fixBy("pass %s", memoryFlags(flags&^hostStorage))
	}
	inherited := c.info(parent, api.CL_MEM_FLAGS)
	for _, r := range []struct{ parent, forbids uint64 }{
		{api.CL_MEM_WRITE_ONLY, api.CL_MEM_READ_WRITE | api.CL_MEM_READ_ONLY},
		{api.CL_MEM_READ_ONLY, api.CL_MEM_READ_WRITE | api.CL_MEM_WRITE_ONLY},
		{api.CL_MEM_HOST_WRITE_ONLY, api.CL_MEM_HOST_READ_ONLY},
		{api.CL_MEM_HOST_READ_ONLY, api.CL_MEM_HOST_WRITE_ONLY},
		{api.CL_MEM_HOST_NO_ACCESS, api.CL_MEM_HOST_READ_ONLY | api.CL_MEM_HOST_WRITE_ONLY},
	} {
		if inherited&r.parent != 0 && flags&r.forbids != 0 {
			return broken("flags has %s, but the parent has %s", memoryFlags(flags&r.forbids), memoryFlags(r.parent)).
				fixBy("pass 0 to inherit the parent's flags, or make the parent without %s", memoryFlags(r.parent))
		}
	}
	return nil
}

func pipeSize(c *call) *breach {
	size, packets := c.arg("pipe_packet_size"), c.arg("pipe_max_packets")
	if size == 0 || packets == 0 {
		return broken("the pipe should hold %d packets of %s", packets, bytes(size)).fixBy("pass at least 1 for both")
	}
	if limit, device := c.best(api.CL_DEVICE_PIPE_MAX_PACKET_SIZE); size > limit {
		return broken("a packet has %s, but %s allows %s", bytes(size), c.deviceName(device), bytes(limit)).fixBy("pass a packet size of at most %d", limit)
	}
	return nil
}
