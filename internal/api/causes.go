package api

// NvidiaFault is NVIDIA's status after a kernel has faulted. The registry has no name for it.
const NvidiaFault Status = -9999

// FaultCauses lists what makes a device fail during a launch.
const FaultCauses = "an access out of bounds, the display's watchdog, the driver or the card"

// MayFollowFault reports whether drivers report a failed launch by this status from a later call, whose handles are good.
// A launch or a new object may be short of resources for other reasons.
func MayFollowFault(id ID, status Status) bool {
	f := &Funcs[id]
	return status == NvidiaFault || status == CL_INVALID_COMMAND_QUEUE ||
		status == CL_OUT_OF_RESOURCES && f.Traits&Launches == 0 && f.Creates == NoObject
}
