package cltest

import (
	"encoding/binary"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/api"
)

const deviceTypes = api.CL_DEVICE_TYPE_GPU | api.CL_DEVICE_TYPE_DEFAULT

// answers maps the name of a query to its answer.
type answers struct {
	texts   map[uintptr]string
	numbers map[uintptr]uint64 // the table of queries has their sizes
	lists   map[uintptr][]uint64
}

type numbers = map[uintptr]uint64

func init() {
	provide(listDevices, api.GetDeviceIDs)
	for id, describe := range map[api.ID]func(*call) answers{
		api.GetPlatformInfo: describePlatform, api.GetDeviceInfo: describeDevice, api.GetContextInfo: describeContext, api.GetCommandQueueInfo: describeQueue,
		api.GetMemObjectInfo: describeMemory, api.GetImageInfo: describeImage, api.GetSamplerInfo: describeSampler,
		api.GetProgramInfo: describeProgram, api.GetProgramBuildInfo: describeProgram, api.GetKernelInfo: describeKernel, api.GetKernelWorkGroupInfo: describeKernel,
		api.GetKernelArgInfo: describeParameter, api.GetEventInfo: describeEvent, api.GetEventProfilingInfo: describeTimes,
	} {
		provide(func(c *call) uintptr { return c.answer(describe(c)) }, id)
	}
}

func (c *call) answer(a answers) uintptr {
	name := c.arg("param_name")
	var data []byte
	list, isList := a.lists[name]
	if number, found := a.numbers[name]; found {
		list, isList = []uint64{number}, true
	}
	if text, found := a.texts[name]; found {
		data = append([]byte(text), 0)
	} else {
		need(isList, api.CL_INVALID_VALUE)
	}
	for _, number := range list {
		data = append(data, binary.LittleEndian.AppendUint64(nil, number)[:api.FindQuery(name).Size]...)
	}
	need(c.arg("param_value") == 0 || c.arg("param_value_size") >= uintptr(len(data)), api.CL_INVALID_VALUE)
	copy(sliceAt[byte](c.arg("param_value"), uintptr(len(data))), data)
	put(c.arg("param_value_size_ret"), len(data))
	return 0
}

func listDevices(c *call) uintptr {
	need(c.arg("devices") == 0 || c.arg("num_entries") > 0, api.CL_INVALID_VALUE)
	need(c.arg("device_type")&deviceTypes != 0, api.CL_DEVICE_NOT_FOUND)
	put(c.arg("devices"), c.platform.deviceHandle())
	put(c.arg("num_devices"), uint32(1))
	return 0
}

func describePlatform(c *call) answers {
	return answers{texts: map[uintptr]string{api.CL_PLATFORM_NAME: "cltest", api.CL_PLATFORM_VENDOR: "cleat", api.CL_PLATFORM_VERSION: "OpenCL " + c.version + " cltest",
		api.CL_PLATFORM_PROFILE: "FULL_PROFILE", api.CL_PLATFORM_EXTENSIONS: "cl_khr_icd", api.CL_PLATFORM_ICD_SUFFIX_KHR: "CLTEST"}}
}

func describeDevice(c *call) answers {
	group := uint64(c.maxWorkGroupSize)
	return answers{
		map[uintptr]string{api.CL_DEVICE_NAME: "Test device", api.CL_DEVICE_VENDOR: "cleat", api.CL_DEVICE_VERSION: "OpenCL " + c.version + " cltest", api.CL_DRIVER_VERSION: "1",
			api.CL_DEVICE_PROFILE: "FULL_PROFILE", api.CL_DEVICE_OPENCL_C_VERSION: "OpenCL C 1.2", api.CL_DEVICE_EXTENSIONS: "cl_khr_fp64", api.CL_DEVICE_IL_VERSION: ""},
		numbers{api.CL_DEVICE_TYPE: api.CL_DEVICE_TYPE_GPU, api.CL_DEVICE_PLATFORM: uint64(c.platform.handle()), api.CL_DEVICE_VENDOR_ID: 0, api.CL_DEVICE_PARENT_DEVICE: 0,
			api.CL_DEVICE_AVAILABLE: 1, api.CL_DEVICE_COMPILER_AVAILABLE: 1, api.CL_DEVICE_LINKER_AVAILABLE: 0, api.CL_DEVICE_ENDIAN_LITTLE: 1, api.CL_DEVICE_ADDRESS_BITS: 64,
			api.CL_DEVICE_MAX_COMPUTE_UNITS: 1, api.CL_DEVICE_MAX_CLOCK_FREQUENCY: 1000, api.CL_DEVICE_PARTITION_MAX_SUB_DEVICES: 0,
			api.CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS: 3, api.CL_DEVICE_MAX_WORK_GROUP_SIZE: group, api.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: 0,
			api.CL_DEVICE_GLOBAL_MEM_SIZE: c.memory, api.CL_DEVICE_MAX_MEM_ALLOC_SIZE: c.maxAllocation, api.CL_DEVICE_LOCAL_MEM_SIZE: uint64(c.localMemory),
			api.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE: c.maxAllocation, api.CL_DEVICE_MAX_PARAMETER_SIZE: 4096, api.CL_DEVICE_MEM_BASE_ADDR_ALIGN: 8 * alignment,
			api.CL_DEVICE_HOST_UNIFIED_MEMORY: 1, api.CL_DEVICE_SVM_CAPABILITIES: 0, api.CL_DEVICE_QUEUE_PROPERTIES: queueProperties, api.CL_DEVICE_PROFILING_TIMER_RESOLUTION: 1,
			api.CL_DEVICE_IMAGE_SUPPORT: 1, api.CL_DEVICE_IMAGE2D_MAX_WIDTH: maxSide, api.CL_DEVICE_IMAGE2D_MAX_HEIGHT: maxSide, api.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE: maxSide,
			api.CL_DEVICE_IMAGE3D_MAX_WIDTH: maxSide, api.CL_DEVICE_IMAGE3D_MAX_HEIGHT: maxSide, api.CL_DEVICE_IMAGE3D_MAX_DEPTH: maxSide},
		map[uintptr][]uint64{api.CL_DEVICE_MAX_WORK_ITEM_SIZES: {group, group, group}, api.CL_DEVICE_PARTITION_PROPERTIES: {0}},
	}
}

// common answers the two queries that nearly each kind of object has.
func (c *call) common(references, context uintptr, own numbers) answers {
	own[references], own[context] = uint64(c.subject().references), uint64(c.subject().context.handle)
	return answers{numbers: own}
}

func describeContext(c *call) answers {
	return answers{numbers: numbers{api.CL_CONTEXT_REFERENCE_COUNT: uint64(c.subject().references), api.CL_CONTEXT_NUM_DEVICES: 1, api.CL_CONTEXT_DEVICES: uint64(c.platform.deviceHandle())}}
}

func describeQueue(c *call) answers {
	return c.common(api.CL_QUEUE_REFERENCE_COUNT, api.CL_QUEUE_CONTEXT, numbers{api.CL_QUEUE_DEVICE: uint64(c.platform.deviceHandle()), api.CL_QUEUE_PROPERTIES: c.subject().flags})
}

func describeSampler(c *call) answers {
	return c.common(api.CL_SAMPLER_REFERENCE_COUNT, api.CL_SAMPLER_CONTEXT, numbers{})
}

func describeMemory(c *call) answers {
	o := c.subject()
	m := o.memory
	own := numbers{api.CL_MEM_TYPE: api.CL_MEM_OBJECT_BUFFER, api.CL_MEM_FLAGS: o.flags, api.CL_MEM_SIZE: uint64(len(m.data)), api.CL_MEM_HOST_PTR: uint64(m.host),
		api.CL_MEM_MAP_COUNT: uint64(len(m.mappings)), api.CL_MEM_OFFSET: m.offset, api.CL_MEM_ASSOCIATED_MEMOBJECT: 0}
	if m.image != nil {
		own[api.CL_MEM_TYPE] = uint64(m.image.Type)
	} else if o.parent.kind == api.Mem {
		own[api.CL_MEM_ASSOCIATED_MEMOBJECT] = uint64(o.parent.handle)
	}
	return c.common(api.CL_MEM_REFERENCE_COUNT, api.CL_MEM_CONTEXT, own)
}

func describeImage(c *call) answers {
	image := c.subject().memory.image
	need(image != nil, api.CL_INVALID_MEM_OBJECT)
	row, slice := c.subject().memory.pitches()
	own := numbers{api.CL_IMAGE_FORMAT: uint64(image.Order) | uint64(image.ChannelType)<<32, api.CL_IMAGE_ELEMENT_SIZE: image.PixelSize, api.CL_IMAGE_ROW_PITCH: row, api.CL_IMAGE_SLICE_PITCH: slice,
		api.CL_IMAGE_WIDTH: image.Width, api.CL_IMAGE_HEIGHT: image.Rows, api.CL_IMAGE_DEPTH: 0, api.CL_IMAGE_ARRAY_SIZE: 0}
	switch image.Type {
	case api.CL_MEM_OBJECT_IMAGE1D:
		own[api.CL_IMAGE_HEIGHT] = 0
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		own[api.CL_IMAGE_HEIGHT], own[api.CL_IMAGE_ARRAY_SIZE] = 0, image.Rows
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		own[api.CL_IMAGE_ARRAY_SIZE] = image.Slices
	case api.CL_MEM_OBJECT_IMAGE3D:
		own[api.CL_IMAGE_DEPTH] = image.Slices
	}
	return answers{numbers: own}
}

func describeProgram(c *call) answers {
	p := c.subject().program
	var names []string
	for _, k := range p.kernels {
		names = append(names, k.Name)
	}
	a := c.common(api.CL_PROGRAM_REFERENCE_COUNT, api.CL_PROGRAM_CONTEXT, numbers{api.CL_PROGRAM_NUM_DEVICES: 1, api.CL_PROGRAM_DEVICES: uint64(c.platform.deviceHandle()),
		api.CL_PROGRAM_NUM_KERNELS: uint64(len(names)), api.CL_PROGRAM_BUILD_STATUS: uint64(p.status), api.CL_PROGRAM_BINARY_SIZES: uint64(len(p.source))})
	a.texts = map[uintptr]string{api.CL_PROGRAM_SOURCE: p.source, api.CL_PROGRAM_KERNEL_NAMES: strings.Join(names, ";"), api.CL_PROGRAM_BUILD_OPTIONS: p.options, api.CL_PROGRAM_BUILD_LOG: p.log}
	if pointers := c.arg("param_value"); c.arg("param_name") == api.CL_PROGRAM_BINARIES && pointers != 0 && c.arg("param_value_size") >= 8 {
		copy(sliceAt[byte](api.Word(pointers, 0), uintptr(len(p.source))), p.source)
		a.numbers[api.CL_PROGRAM_BINARIES] = uint64(api.Word(pointers, 0))
	} else {
		a.numbers[api.CL_PROGRAM_BINARIES] = 0
	}
	return a
}

func describeKernel(c *call) answers {
	o := c.subject()
	a := c.common(api.CL_KERNEL_REFERENCE_COUNT, api.CL_KERNEL_CONTEXT, numbers{api.CL_KERNEL_PROGRAM: uint64(o.parent.handle), api.CL_KERNEL_NUM_ARGS: uint64(len(o.kernel.Parameters)),
		api.CL_KERNEL_WORK_GROUP_SIZE: uint64(c.maxWorkGroupSize), api.CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: 1, api.CL_KERNEL_LOCAL_MEM_SIZE: 0, api.CL_KERNEL_PRIVATE_MEM_SIZE: 0})
	a.texts, a.lists = map[uintptr]string{api.CL_KERNEL_FUNCTION_NAME: o.kernel.Name}, map[uintptr][]uint64{api.CL_KERNEL_COMPILE_WORK_GROUP_SIZE: {0, 0, 0}}
	return a
}

func describeParameter(c *call) answers {
	parameters := c.subject().kernel.Parameters
	need(c.args[1] < uintptr(len(parameters)), api.CL_INVALID_ARG_INDEX)
	p, space := parameters[c.args[1]], uint64(api.CL_KERNEL_ARG_ADDRESS_PRIVATE)
	if p.IsLocal {
		space = api.CL_KERNEL_ARG_ADDRESS_LOCAL
	} else if p.Type.Kind == clc.Pointer || p.Type.Kind == clc.Image {
		space = api.CL_KERNEL_ARG_ADDRESS_GLOBAL
	}
	return answers{texts: map[uintptr]string{api.CL_KERNEL_ARG_NAME: p.Name, api.CL_KERNEL_ARG_TYPE_NAME: p.Type.String()},
		numbers: numbers{api.CL_KERNEL_ARG_ADDRESS_QUALIFIER: space, api.CL_KERNEL_ARG_ACCESS_QUALIFIER: api.CL_KERNEL_ARG_ACCESS_NONE}}
}

func describeEvent(c *call) answers {
	o := c.subject()
	own := numbers{api.CL_EVENT_COMMAND_QUEUE: 0, api.CL_EVENT_COMMAND_TYPE: uint64(o.event.commandType), api.CL_EVENT_COMMAND_EXECUTION_STATUS: uint64(o.event.status)}
	if o.parent.kind == api.Queue {
		own[api.CL_EVENT_COMMAND_QUEUE] = uint64(o.parent.handle)
	}
	return c.common(api.CL_EVENT_REFERENCE_COUNT, api.CL_EVENT_CONTEXT, own)
}

func describeTimes(c *call) answers {
	o, own := c.subject(), numbers{}
	need(o.parent.kind == api.Queue && o.parent.flags&api.CL_QUEUE_PROFILING_ENABLE != 0 && o.event.status == api.CL_COMPLETE, api.CL_PROFILING_INFO_NOT_AVAILABLE)
	for i, time := range o.event.times {
		own[api.CL_PROFILING_COMMAND_QUEUED+uintptr(i)] = time
	}
	return answers{numbers: own}
}
