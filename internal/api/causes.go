package api

// NvidiaFault is NVIDIA's status after a kernel has faulted. The registry has no name for it.
const NvidiaFault Status = -9999

const lateFault = "a kernel that was launched earlier may have failed on the device"

// FaultCauses lists what makes a device fail during a launch.
const FaultCauses = "an access out of bounds, the display's watchdog, the driver or the card"

// MayFollowFault reports whether drivers report a failed launch by this status from a later call, whose handles are good.
// A launch or a new object may be short of resources for other reasons.
func MayFollowFault(id ID, status Status) bool {
	f := &Funcs[id]
	return status == NvidiaFault || status == CL_INVALID_COMMAND_QUEUE ||
		status == CL_OUT_OF_RESOURCES && f.Traits&Launches == 0 && f.Creates == NoObject
}

var causes = map[Status]string{
	CL_DEVICE_NOT_FOUND:                          "the platform has no device of that type",
	CL_DEVICE_NOT_AVAILABLE:                      "the device is busy, reserved by another process, or offline",
	CL_MEM_OBJECT_ALLOCATION_FAILURE:             "the device is out of memory: drivers often allocate at first use, not at creation",
	CL_OUT_OF_RESOURCES:                          "the launch needs more registers or local memory than the device has, or " + lateFault,
	CL_PROFILING_INFO_NOT_AVAILABLE:              "the queue was made without CL_QUEUE_PROFILING_ENABLE, or the command has not finished",
	CL_IMAGE_FORMAT_NOT_SUPPORTED:                "clGetSupportedImageFormats lists the formats that work",
	CL_BUILD_PROGRAM_FAILURE:                     "the compiler's messages are in CL_PROGRAM_BUILD_LOG",
	CL_COMPILE_PROGRAM_FAILURE:                   "the compiler's messages are in CL_PROGRAM_BUILD_LOG",
	CL_MISALIGNED_SUB_BUFFER_OFFSET:              "the origin must be a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits",
	CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: "a command that this one waits for has failed",
	CL_KERNEL_ARG_INFO_NOT_AVAILABLE:             "build the program from source, with -cl-kernel-arg-info",
	CL_INVALID_CONTEXT:                           "the objects in the call belong to different contexts, or the context has been released",
	CL_INVALID_HOST_PTR:                          "a host pointer goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only with those",
	CL_INVALID_BINARY:                            "the binary is for another device or driver version: build from source again",
	CL_INVALID_PROGRAM_EXECUTABLE:                "the program has not been built for this device",
	CL_INVALID_KERNEL_NAME:                       "the program has no kernel of that name",
	CL_INVALID_ARG_INDEX:                         "the kernel has fewer arguments",
	CL_INVALID_ARG_SIZE:                          "the value's size differs from that of the kernel's parameter",
	CL_INVALID_KERNEL_ARGS:                       "an argument of the kernel has not been set",
	CL_INVALID_WORK_GROUP_SIZE:                   "the local size must divide the global size, and its product may not exceed CL_KERNEL_WORK_GROUP_SIZE",
	CL_INVALID_WORK_ITEM_SIZE:                    "a local size exceeds CL_DEVICE_MAX_WORK_ITEM_SIZES",
	CL_INVALID_BUFFER_SIZE:                       "the size is 0, or above CL_DEVICE_MAX_MEM_ALLOC_SIZE",
	NvidiaFault:                                  "a kernel has accessed memory out of bounds, and the context is lost",
}

// LikelyCause says what usually lies behind a status from an entry point, or returns "".
func LikelyCause(id ID, status Status) string {
	f := &Funcs[id]
	switch {
	case status == CL_INVALID_COMMAND_QUEUE && id == Finish:
		return lateFault
	case status != CL_INVALID_VALUE:
		return causes[status]
	case f.Moves.Direction != NoTransfer && f.Creates == NoObject:
		return "the range is empty or lies outside the memory object, or a pointer is NULL"
	}
	for i := range f.Params {
		if f.Params[i].Query != None {
			return "the driver does not know the query, or the buffer is too small for the answer"
		}
	}
	return ""
}
