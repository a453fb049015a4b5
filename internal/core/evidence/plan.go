package evidence

import "github.com/cleat-cl/cleat/internal/api"

// topics is a set of subjects to ask about.
type topics uint16

const (
	launchLimits    topics = 1 << iota // the devices' limits on work-groups, and on local and constant memory
	memoryLimits                       // their limits on allocations
	imageLimits                        // their limits on images
	features                           // their optional features
	contexts                           // of each object, until two differ
	members                            // the devices of the call's context, program or kernel
	memoryObjects                      // their types, sizes and flags
	imageFormats                       // that the context supports
	kernelLimits                       // on the queue's device
	kernelArguments                    // their names and types
	kernelNames                        // in the program
	buildStates                        // of each program, with the compiler's log
	eventStates                        // of the events that the call waits for
	eventQueue                         // and whether it profiles
	answerSize                         // that a query needs

	deviceLimits = launchLimits | memoryLimits | imageLimits | features
)

// scope says which functions a row of the plan is for.
type scope uint8

const (
	anyCall scope = iota
	queries
	nonQueries
	launches
	argumentCalls // that name one argument of a kernel
	builds
	kernelCreation
	imageCreation
	featureUsers // creations whose valid values depend on the device
)

// plan says what to ask after a status. All rows that match apply. A status that calls a handle
// invalid has no row that asks about that handle, nor about those that the driver may not have reached.
var plan = [...]struct {
	status api.Status
	scope  scope
	topics topics
}{
	{api.CL_INVALID_VALUE, queries, answerSize},
	{api.CL_INVALID_VALUE, nonQueries, memoryObjects},
	{api.CL_INVALID_VALUE, featureUsers, features},
	{api.CL_INVALID_VALUE, kernelCreation, kernelNames},
	{api.CL_INVALID_CONTEXT, nonQueries, contexts},
	{api.CL_INVALID_DEVICE, anyCall, members},
	{api.CL_INVALID_OPERATION, anyCall, memoryObjects | features},
	{api.CL_INVALID_OPERATION, builds, buildStates},
	{api.CL_INVALID_QUEUE_PROPERTIES, anyCall, features},
	{api.CL_DEVICE_PARTITION_FAILED, anyCall, features},
	{api.CL_INVALID_DEVICE_PARTITION_COUNT, anyCall, features},
	{api.CL_DEVICE_NOT_AVAILABLE, anyCall, features},
	{api.CL_COMPILER_NOT_AVAILABLE, anyCall, features},
	{api.CL_LINKER_NOT_AVAILABLE, anyCall, features},

	{api.CL_INVALID_BUFFER_SIZE, anyCall, memoryLimits | memoryObjects},
	{api.CL_INVALID_PIPE_SIZE, anyCall, memoryLimits},
	{api.CL_MEM_OBJECT_ALLOCATION_FAILURE, anyCall, memoryLimits},
	{api.CL_MISALIGNED_SUB_BUFFER_OFFSET, anyCall, memoryLimits | memoryObjects},
	{api.CL_MEM_COPY_OVERLAP, anyCall, memoryObjects},
	{api.CL_IMAGE_FORMAT_MISMATCH, anyCall, memoryObjects},
	{api.CL_INVALID_IMAGE_SIZE, anyCall, imageLimits | memoryLimits | memoryObjects},
	{api.CL_INVALID_IMAGE_DESCRIPTOR, anyCall, imageLimits},
	{api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, anyCall, imageLimits | imageFormats},
	{api.CL_IMAGE_FORMAT_NOT_SUPPORTED, anyCall, imageFormats},
	{api.CL_INVALID_OPERATION, imageCreation, imageFormats | imageLimits | memoryLimits}, // PoCL's status for an image that it cannot make
	{api.CL_INVALID_VALUE, imageCreation, imageLimits},

	{api.CL_BUILD_PROGRAM_FAILURE, builds, buildStates},
	{api.CL_COMPILE_PROGRAM_FAILURE, builds, buildStates},
	{api.CL_LINK_PROGRAM_FAILURE, builds, buildStates},
	{api.CL_INVALID_BUILD_OPTIONS, builds, buildStates},
	{api.CL_INVALID_COMPILER_OPTIONS, builds, buildStates},
	{api.CL_INVALID_PROGRAM_EXECUTABLE, anyCall, buildStates},
	{api.CL_INVALID_KERNEL_NAME, kernelCreation, kernelNames},

	{api.CL_INVALID_ARG_INDEX, argumentCalls, kernelArguments},
	{api.CL_INVALID_ARG_SIZE, argumentCalls, kernelArguments},
	{api.CL_INVALID_ARG_VALUE, argumentCalls, kernelArguments},
	{api.CL_INVALID_MEM_OBJECT, argumentCalls, kernelArguments},
	{api.CL_INVALID_SAMPLER, argumentCalls, kernelArguments},
	{api.CL_INVALID_DEVICE_QUEUE, argumentCalls, kernelArguments},
	{api.CL_INVALID_KERNEL_ARGS, launches, kernelArguments},
	{api.CL_INVALID_WORK_DIMENSION, launches, launchLimits},
	{api.CL_INVALID_WORK_GROUP_SIZE, launches, launchLimits | kernelLimits},
	{api.CL_INVALID_WORK_ITEM_SIZE, launches, launchLimits | kernelLimits},
	{api.CL_INVALID_GLOBAL_WORK_SIZE, launches, launchLimits},
	{api.CL_INVALID_GLOBAL_OFFSET, launches, launchLimits},
	{api.CL_OUT_OF_RESOURCES, launches, launchLimits | kernelLimits | kernelArguments},

	{api.CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, anyCall, eventStates},
	{api.CL_PROFILING_INFO_NOT_AVAILABLE, anyCall, eventQueue},
}

func topicsFor(id api.ID, status api.Status) (wanted topics) {
	for i := range plan {
		if row := &plan[i]; row.status == status && row.scope.includes(id) {
			wanted |= row.topics
		}
	}
	return wanted
}

func (s scope) includes(id api.ID) bool {
	f := &api.Funcs[id]
	switch s {
	case queries:
		return QueryParam(f) != nil
	case nonQueries:
		return QueryParam(f) == nil
	case launches:
		return f.Traits&api.Launches != 0
	case argumentCalls:
		return f.Traits&api.SetsArgument != 0 || id == api.GetKernelArgInfo
	case builds:
		return f.Traits&api.Builds != 0
	case kernelCreation:
		return id == api.CreateKernel || id == api.CreateKernelsInProgram
	case imageCreation:
		return f.Index("image_format") != api.None
	case featureUsers:
		return f.Creates == api.Queue || id == api.CreateSubDevices || id == api.CreateProgramWithBuiltInKernels || id == api.CreateProgramWithIL
	}
	return true
}

// QueryParam returns the parameter that receives the answer of a clGet*Info function, or nil for other functions.
func QueryParam(f *api.Func) *api.Param {
	for set := f.Outputs; set != 0; set = set.Rest() {
		if p := &f.Params[set.First()]; p.Query != api.None {
			return p
		}
	}
	return nil
}

// deviceQueries lists what each topic asks about a device, and the version of the platform that it needs.
var deviceQueries = [...]struct {
	topics topics
	query  uint32
	since  api.Version
}{
	{launchLimits, api.CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 100},
	{launchLimits, api.CL_DEVICE_MAX_WORK_ITEM_SIZES, 100},
	{launchLimits, api.CL_DEVICE_MAX_WORK_GROUP_SIZE, 100},
	{launchLimits, api.CL_DEVICE_ADDRESS_BITS, 100},
	{launchLimits, api.CL_DEVICE_LOCAL_MEM_SIZE, 100},
	{launchLimits, api.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 100},
	{launchLimits, api.CL_DEVICE_MAX_CONSTANT_ARGS, 100},
	{launchLimits, api.CL_DEVICE_VERSION, 100},
	{launchLimits, api.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, 300},
	{memoryLimits, api.CL_DEVICE_MAX_MEM_ALLOC_SIZE, 100},
	{memoryLimits, api.CL_DEVICE_GLOBAL_MEM_SIZE, 100},
	{memoryLimits, api.CL_DEVICE_MEM_BASE_ADDR_ALIGN, 100},
	{memoryLimits, api.CL_DEVICE_PIPE_MAX_PACKET_SIZE, 200},
	{memoryLimits | features, api.CL_DEVICE_SVM_CAPABILITIES, 200},
	{imageLimits, api.CL_DEVICE_IMAGE2D_MAX_WIDTH, 100},
	{imageLimits, api.CL_DEVICE_IMAGE2D_MAX_HEIGHT, 100},
	{imageLimits, api.CL_DEVICE_IMAGE3D_MAX_WIDTH, 100},
	{imageLimits, api.CL_DEVICE_IMAGE3D_MAX_HEIGHT, 100},
	{imageLimits, api.CL_DEVICE_IMAGE3D_MAX_DEPTH, 100},
	{imageLimits, api.CL_DEVICE_IMAGE_MAX_BUFFER_SIZE, 120},
	{imageLimits, api.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE, 120},
	{imageLimits, api.CL_DEVICE_IMAGE_PITCH_ALIGNMENT, 200},
	{features, api.CL_DEVICE_AVAILABLE, 100},
	{features, api.CL_DEVICE_IMAGE_SUPPORT, 100},
	{features, api.CL_DEVICE_COMPILER_AVAILABLE, 100},
	{features, api.CL_DEVICE_EXECUTION_CAPABILITIES, 100},
	{features, api.CL_DEVICE_QUEUE_PROPERTIES, 100},
	{features, api.CL_DEVICE_MAX_COMPUTE_UNITS, 100},
	{features, api.CL_DEVICE_LINKER_AVAILABLE, 120},
	{features, api.CL_DEVICE_PARTITION_PROPERTIES, 120},
	{features, api.CL_DEVICE_PARTITION_MAX_SUB_DEVICES, 120},
	{features, api.CL_DEVICE_BUILT_IN_KERNELS, 120},
	{features, api.CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, 200},
	{features, api.CL_DEVICE_IL_VERSION, 210},
	{features, api.CL_DEVICE_MAX_NUM_SUB_GROUPS, 210},
	{features, api.CL_DEVICE_PIPE_SUPPORT, 300},
}

// contextQueries says how to ask each kind of object for its context.
var contextQueries = [...]struct {
	getInfo api.ID
	query   uint32
}{
	api.Queue:   {api.GetCommandQueueInfo, api.CL_QUEUE_CONTEXT},
	api.Mem:     {api.GetMemObjectInfo, api.CL_MEM_CONTEXT},
	api.Program: {api.GetProgramInfo, api.CL_PROGRAM_CONTEXT},
	api.Kernel:  {api.GetKernelInfo, api.CL_KERNEL_CONTEXT},
	api.Event:   {api.GetEventInfo, api.CL_EVENT_CONTEXT},
	api.Sampler: {api.GetSamplerInfo, api.CL_SAMPLER_CONTEXT},
}

// ContextQuery returns the query for the context of a kind of object, or 0 if it has none.
func ContextQuery(kind api.Object) uint32 {
	if int(kind) >= len(contextQueries) {
		return 0
	}
	return contextQueries[kind].query
}
