package evidence

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// describe asks for the limits of what a successful call has created.
func (g *gatherer) describe(result uintptr) {
	switch {
	case g.f.Creates == api.Context && g.plausible(result):
		for _, device := range g.handles(api.GetContextInfo, result, api.CL_CONTEXT_DEVICES) {
			g.askDevice(device, deviceLimits)
		}
	case g.id == api.CreateKernel && result != 0:
		g.describeKernel(result)
	case g.id == api.CreateKernelsInProgram && g.args[2] != 0:
		// The program need not have asked how many there are, and the rest of its array is undefined.
		count := min(g.args[1], g.ask.KernelCount(g.platform.Entries[api.CreateKernelsInProgram], g.args[0]))
		for i := range count {
			g.describeKernel(api.Word(g.args[2], i))
		}
	}
}

// describeKernel leaves out the limits if the context has several devices, since the kernel may not be built for all.
func (g *gatherer) describeKernel(kernel uintptr) {
	g.askArguments(kernel, g.number(api.GetKernelInfo, kernel, api.CL_KERNEL_NUM_ARGS))
	if devices := g.devicesOf(api.Kernel, kernel); len(devices) == 1 {
		g.askKernelLimits(kernel, devices[0])
	}
}

// investigate asks about each topic of a failed call.
func (g *gatherer) investigate(wanted topics, result uintptr) {
	if wanted&contexts != 0 && g.f.Params[max(g.f.Route, 0)].Object > api.Context {
		g.askContexts()
	}
	if wanted&(deviceLimits|members) != 0 {
		g.askDevices(wanted)
	}
	if wanted&(launchLimits|kernelArguments) != 0 {
		g.askKernel(wanted)
	}
	if wanted&imageFormats != 0 {
		g.askImageFormats()
	}
	if wanted&kernelNames != 0 && g.platform.Version >= 120 {
		if program := g.object(api.Program); program != 0 {
			g.query(api.GetProgramInfo, program, noDetail, api.CL_PROGRAM_KERNEL_NAMES)
		}
	}
	if wanted&eventQueue != 0 {
		g.askEventQueue()
	}
	if wanted&answerSize != 0 {
		g.askAnswerSize()
	}
	if wanted&buildStates != 0 && g.id == api.LinkProgram && g.plausible(result) {
		g.askBuildState(result)
	}
	for i := range g.f.Params {
		switch kind := g.f.Params[i].Object; {
		case kind == api.Mem && wanted&memoryObjects != 0, kind == api.Program && wanted&buildStates != 0, kind == api.Event && wanted&eventStates != 0:
			g.askEach(kind, g.given(i))
		}
	}
}

func (g *gatherer) askEach(kind api.Object, handles []uintptr) {
	for _, handle := range handles {
		switch {
		case !g.plausible(handle):
		case kind == api.Mem:
			g.askMemoryObject(handle)
		case kind == api.Program:
			g.askBuildState(handle)
		default:
			g.askEventState(handle)
		}
	}
}

// askContexts stops at the first object of another context, as the driver did: later handles may be anything.
func (g *gatherer) askContexts() {
	first := uintptr(0)
	for i := range g.f.Params {
		kind := g.f.Params[i].Object
		if ContextQuery(kind) == 0 {
			continue
		}
		for _, handle := range g.given(i) {
			if !g.plausible(handle) {
				return
			}
			context := g.number(contextQueries[kind].getInfo, handle, contextQueries[kind].query)
			if first == 0 {
				first = context
			}
			if context != first {
				return
			}
		}
	}
}

// devicesOf returns the devices that work on a queue, or that are in an object's context.
func (g *gatherer) devicesOf(kind api.Object, handle uintptr) []uintptr {
	switch kind {
	case api.Queue:
		return g.handles(api.GetCommandQueueInfo, handle, api.CL_QUEUE_DEVICE)
	case api.Program:
		return g.handles(api.GetProgramInfo, handle, api.CL_PROGRAM_DEVICES)
	case api.Context:
		return g.handles(api.GetContextInfo, handle, api.CL_CONTEXT_DEVICES)
	case api.Kernel, api.Mem:
		if context := g.number(contextQueries[kind].getInfo, handle, contextQueries[kind].query); g.plausible(context) {
			return g.handles(api.GetContextInfo, context, api.CL_CONTEXT_DEVICES)
		}
	}
	return nil
}

// askDevices asks about the devices of the object that the call is for.
func (g *gatherer) askDevices(wanted topics) {
	if g.f.Route == api.None {
		return
	}
	subject := &g.f.Params[g.f.Route]
	switch handle := g.args[g.f.Route]; {
	case wanted&members != 0 && subject.Object <= api.Device: // the status is about that very handle
	case g.id == api.CreateContext:
		for _, device := range g.given(g.f.Index("devices")) {
			if g.plausible(device) {
				g.askDevice(device, wanted)
			}
		}
	case subject.Shape != api.Value || !g.plausible(handle):
	case subject.Object == api.Device:
		g.askDevice(handle, wanted)
	default:
		for _, device := range g.devicesOf(subject.Object, handle) {
			g.askDevice(device, wanted)
		}
	}
}

func (g *gatherer) askDevice(device uintptr, wanted topics) {
	g.query(api.GetDeviceInfo, device, noDetail, api.CL_DEVICE_NAME)
	for i := range deviceQueries {
		if q := &deviceQueries[i]; q.topics&wanted != 0 && q.since <= g.platform.Version {
			g.query(api.GetDeviceInfo, device, noDetail, q.query)
		}
	}
}

func (g *gatherer) askMemoryObject(mem uintptr) {
	kind := g.number(api.GetMemObjectInfo, mem, api.CL_MEM_TYPE)
	if kind < api.CL_MEM_OBJECT_BUFFER || kind > api.CL_MEM_OBJECT_PIPE {
		return
	}
	g.number(api.GetMemObjectInfo, mem, api.CL_MEM_FLAGS)
	switch kind {
	case api.CL_MEM_OBJECT_PIPE:
		return
	case api.CL_MEM_OBJECT_BUFFER:
		g.number(api.GetMemObjectInfo, mem, api.CL_MEM_SIZE)
		if g.platform.Version >= 110 {
			g.number(api.GetMemObjectInfo, mem, api.CL_MEM_ASSOCIATED_MEMOBJECT)
			g.number(api.GetMemObjectInfo, mem, api.CL_MEM_OFFSET)
		}
		return
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY, api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		g.number(api.GetImageInfo, mem, api.CL_IMAGE_ARRAY_SIZE)
	}
	for _, query := range [...]uint32{api.CL_IMAGE_FORMAT, api.CL_IMAGE_ELEMENT_SIZE, api.CL_IMAGE_WIDTH, api.CL_IMAGE_HEIGHT, api.CL_IMAGE_DEPTH} {
		g.number(api.GetImageInfo, mem, query)
	}
}

func (g *gatherer) askImageFormats() {
	context, kind := g.object(api.Context), uintptr(api.CL_MEM_OBJECT_IMAGE2D)
	if description := g.f.Arg(g.args, "image_desc"); readable(description, 4) {
		kind = uintptr(api.Pointer[api.ImageDesc](description).Type)
	} else if g.id == api.CreateImage3D {
		kind = api.CL_MEM_OBJECT_IMAGE3D
	}
	access := g.f.Arg(g.args, "flags") & (api.CL_MEM_READ_ONLY | api.CL_MEM_WRITE_ONLY | api.CL_MEM_READ_WRITE)
	if context == 0 || kind < api.CL_MEM_OBJECT_IMAGE2D || kind > api.CL_MEM_OBJECT_IMAGE1D_BUFFER || access&(access-1) != 0 {
		return
	}
	const formatSize = 8
	address, capacity := g.room()
	g.call.args[0], g.call.args[1], g.call.args[2] = context, max(access, api.CL_MEM_READ_WRITE), kind
	if capacity >= formatSize && g.send(api.GetSupportedImageFormats, 3, capacity/formatSize, address) {
		g.keep(context, noDetail, ImageFormats, g.call.size*formatSize)
	}
}

// maxArguments is how many of a kernel's arguments are asked about.
const maxArguments = 128

func (g *gatherer) askKernel(wanted topics) {
	kernel := g.object(api.Kernel)
	if kernel == 0 {
		return
	}
	g.query(api.GetKernelInfo, kernel, noDetail, api.CL_KERNEL_FUNCTION_NAME)
	count := g.number(api.GetKernelInfo, kernel, api.CL_KERNEL_NUM_ARGS)
	if queue := g.object(api.Queue); wanted&kernelLimits != 0 && queue != 0 {
		for _, device := range g.devicesOf(api.Queue, queue) {
			g.askKernelLimits(kernel, device)
		}
	}
	if wanted&kernelArguments != 0 {
		g.askArguments(kernel, count)
	}
}

func (g *gatherer) askArguments(kernel, count uintptr) {
	for i := uintptr(0); g.platform.Version >= 120 && i < min(count, maxArguments); i++ {
		if g.query(api.GetKernelArgInfo, kernel, i, api.CL_KERNEL_ARG_NAME) == nil {
			return // the program was built without -cl-kernel-arg-info
		}
		g.query(api.GetKernelArgInfo, kernel, i, api.CL_KERNEL_ARG_TYPE_NAME)
		g.query(api.GetKernelArgInfo, kernel, i, api.CL_KERNEL_ARG_ADDRESS_QUALIFIER)
		g.query(api.GetKernelArgInfo, kernel, i, api.CL_KERNEL_ARG_ACCESS_QUALIFIER)
	}
}

func (g *gatherer) askKernelLimits(kernel, device uintptr) {
	g.query(api.GetKernelWorkGroupInfo, kernel, device, api.CL_KERNEL_WORK_GROUP_SIZE)
	g.query(api.GetKernelWorkGroupInfo, kernel, device, api.CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
	g.query(api.GetKernelWorkGroupInfo, kernel, device, api.CL_KERNEL_LOCAL_MEM_SIZE)
}

func (g *gatherer) askBuildState(program uintptr) {
	for _, device := range g.devicesOf(api.Program, program) {
		g.query(api.GetProgramBuildInfo, program, device, api.CL_PROGRAM_BUILD_STATUS)
		if g.platform.Version >= 120 {
			g.query(api.GetProgramBuildInfo, program, device, api.CL_PROGRAM_BINARY_TYPE)
		}
		g.query(api.GetProgramBuildInfo, program, device, api.CL_PROGRAM_BUILD_LOG)
	}
}

func (g *gatherer) askEventState(event uintptr) {
	g.number(api.GetEventInfo, event, api.CL_EVENT_COMMAND_TYPE)
	g.number(api.GetEventInfo, event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
}

// askEventQueue reads the event's state only if its queue profiles, since the failed call has then read it too.
// In the event's own callback, rusticl holds the lock that guards the state.
func (g *gatherer) askEventQueue() {
	event := g.object(api.Event)
	if event == 0 || g.number(api.GetEventInfo, event, api.CL_EVENT_COMMAND_TYPE) == api.CL_COMMAND_USER {
		return
	}
	queue := g.number(api.GetEventInfo, event, api.CL_EVENT_COMMAND_QUEUE)
	if g.plausible(queue) && g.number(api.GetCommandQueueInfo, queue, api.CL_QUEUE_PROPERTIES)&api.CL_QUEUE_PROFILING_ENABLE != 0 {
		g.number(api.GetEventInfo, event, api.CL_EVENT_COMMAND_EXECUTION_STATUS)
	}
}

// askAnswerSize repeats a query without its buffer, unless the API's tables already give the size of the answer.
func (g *gatherer) askAnswerSize() {
	p := QueryParam(g.f)
	value, before := int(p.Count)+1, int(p.Count)
	q := api.FindQuery(g.args[p.Query])
	const mostBefore = 3 // an Asker passes six arguments
	if q == nil || !q.Array && !q.Text || g.args[value] == 0 || before > mostBefore || g.platform.Entries[g.id] == 0 || !g.plausible(g.args[0]) {
		return
	}
	copy(g.call.args[:], g.args[:before])
	size := uintptr(0)
	if address, capacity := g.room(); g.send(g.id, before, 0, 0) && capacity >= 8 {
		*api.Pointer[uintptr](address), size = g.call.size, unsafe.Sizeof(size)
	}
	g.keep(g.args[0], noDetail, AnswerSize, size)
}
