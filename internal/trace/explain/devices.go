package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

var deviceRules = []rule{
	{name: "device-type", condition: "device_type is not valid",
		on: taking("device_type"), statuses: status(api.CL_INVALID_DEVICE_TYPE, api.CL_DEVICE_NOT_FOUND), check: deviceType},
	{name: "no-such-device", condition: "the platform has no device of that type", nature: Probe, trustsStatus: true,
		on: taking("device_type"), statuses: status(api.CL_DEVICE_NOT_FOUND, api.CL_INVALID_DEVICE_TYPE), check: noSuchDevice},
	{name: "no-platform", condition: "the loader has found no driver", nature: Probe, trustsStatus: true,
		on: only(api.GetPlatformIDs), statuses: status(api.CL_PLATFORM_NOT_FOUND_KHR),
		check: func(*call) *breach { return broken("the loader has found no platform").fixBy("cleat doctor says why") }},
	{name: "unknown-platform", condition: "the platform is not one from clGetPlatformIDs", trustsStatus: true,
		on: taking("platform", "device_type", "devices"), statuses: status(api.CL_INVALID_PLATFORM), check: unknownPlatform},
	{name: "device-not-in-context", condition: "a device is not among those of the context or the program", trustsStatus: true,
		on: usesDeviceOfObject, statuses: status(api.CL_INVALID_DEVICE), check: deviceNotInContext},
	{name: "device-unavailable", condition: "a device is not available", nature: Probe, trustsStatus: true,
		on: only(api.CreateContext, api.CreateContextFromType), statuses: status(api.CL_DEVICE_NOT_AVAILABLE), check: deviceUnavailable},
	{condition: "the device is busy, or reserved by another process", on: everyFunction, statuses: status(api.CL_DEVICE_NOT_AVAILABLE)},
	{name: "feature-unsupported", condition: "the device lacks the optional feature that the function needs", nature: Optional, trustsStatus: true,
		on:       func(id api.ID) bool { return featureOf(id) != nil },
		statuses: status(api.CL_INVALID_OPERATION, api.CL_COMPILER_NOT_AVAILABLE, api.CL_LINKER_NOT_AVAILABLE, api.CL_INVALID_VALUE), check: featureUnsupported},
	{name: "optional-function", condition: "the driver does not support this optional function", nature: Probe, trustsStatus: true,
		on:       only(api.GetDeviceAndHostTimer, api.GetHostTimer, api.SetCommandQueueProperty, api.SetDefaultDeviceCommandQueue, api.SetProgramReleaseCallback),
		statuses: status(api.CL_INVALID_OPERATION), check: optionalFunction},
	{name: "partition-unsupported", condition: "the device cannot be partitioned in that way", nature: Probe,
		on: only(api.CreateSubDevices), statuses: status(api.CL_INVALID_VALUE, api.CL_DEVICE_PARTITION_FAILED), check: partitionUnsupported},
	{name: "partition-size", condition: "the parts need more compute units, sub-devices or room in out_devices than there are", nature: Limit,
		on: only(api.CreateSubDevices), statuses: status(api.CL_INVALID_DEVICE_PARTITION_COUNT, api.CL_INVALID_VALUE, api.CL_DEVICE_PARTITION_FAILED), check: partitionSize},
}

func deviceType(c *call) *breach {
	wanted := c.arg("device_type")
	if uint32(wanted) == api.CL_DEVICE_TYPE_ALL || wanted != 0 && undefinedBits(api.T_cl_device_type, wanted) == 0 {
		return nil
	}
	return broken("device_type is %#x, which is no type of device", wanted).fixBy("pass CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU or CL_DEVICE_TYPE_ALL")
}

func noSuchDevice(c *call) *breach {
	if c.explained {
		return nil
	}
	if c.Status == api.CL_INVALID_DEVICE_TYPE { // NVIDIA's answer to a type that it lacks
		return broken("%s is a valid type of device, but the driver does not take it", flagNames(api.T_cl_device_type, c.arg("device_type"))).
			fixBy("treat this status as CL_DEVICE_NOT_FOUND, and try another type or platform")
	}
	if uint32(c.arg("device_type")) == api.CL_DEVICE_TYPE_ALL {
		return broken("the platform has no devices").fixBy("try every platform from clGetPlatformIDs; cleat doctor says why one is empty")
	}
	return broken("the platform has no device of the type %s", flagNames(api.T_cl_device_type, c.arg("device_type"))).
		fixBy("try every platform from clGetPlatformIDs, and fall back on CL_DEVICE_TYPE_ALL")
}

func unknownPlatform(c *call) *breach {
	name, platform, given := "platform", c.arg("platform"), c.has("platform")
	if !given {
		name = "CL_CONTEXT_PLATFORM"
		platform, given = c.property(api.CL_CONTEXT_PLATFORM)
	}
	const fix = "pass a platform from clGetPlatformIDs"
	switch o, known := c.object(platform); {
	case !given:
		return broken("the properties name no platform, and the loader chooses none").fixBy("give CL_CONTEXT_PLATFORM in the properties")
	case platform == 0:
		return broken("%s is NULL", name).fixBy(fix)
	case known && o.Kind == api.Platform:
		return nil
	case known:
		return broken("%s is %s, and must be a platform", name, aKind(o.Kind)).fixBy(fix)
	case c.History == nil || !c.History.Complete():
		return c.undecided()
	}
	return broken("%s (%#x) is no platform that any call has returned", name, platform).fixBy(fix)
}

// usesDeviceOfObject selects the functions whose devices must belong to their first argument.
func usesDeviceOfObject(id api.ID) bool {
	return taking("device", "device_list")(id) && api.Funcs[id].Params[0].Object > api.Device
}

func deviceNotInContext(c *call) *breach {
	if c.explained {
		return nil
	}
	members := c.devices()
	names := enumerate(mapped(members, func(d uint64) string { return fmt.Sprintf("%s (%#x)", c.deviceName(d), d) }), "and")
	owner := c.f.Params[0].Name
	for _, h := range c.handles() {
		switch {
		case h.Object != api.Device || slices.Contains(members, h.value):
		case h.value == 0 && len(members) > 1:
			return broken("%s is NULL, but the %s has %d devices: %s", h, owner, len(members), names).fixBy("pass one of them")
		case h.value != 0:
			return broken("%s is %s (%#x), but the %s has only %s", h, c.deviceName(h.value), h.value, owner, names).
				fixBy("pass a device of the %s, or put this one into the context", owner).with(c.origin("context", c.arg("context"))...)
		}
	}
	return nil
}

func deviceUnavailable(c *call) *breach {
	if !c.has("devices") {
		return c.undecided()
	}
	return firstBreach(c, c.list("devices"), func(device uint64) *breach {
		if c.info(device, api.CL_DEVICE_AVAILABLE) != api.CL_FALSE {
			return nil
		}
		return broken("%s is not available: its CL_DEVICE_AVAILABLE is false", c.deviceName(device)).fixBy("choose another device")
	})
}

// feature is something optional that a device reports with a query.
type feature struct {
	name  string
	query uint32
	mask  uint64 // the bits of the answer that show it
	on    selector
}

const anyBit = ^uint64(0)

var features = []feature{
	{"images", api.CL_DEVICE_IMAGE_SUPPORT, anyBit, func(id api.ID) bool {
		return createsImage(id) || api.Funcs[id].Creates == api.Sampler || taking(imageParams...)(id) && !isQuery(id)
	}},
	{"pipes", api.CL_DEVICE_PIPE_SUPPORT, anyBit, only(api.CreatePipe)},
	{"shared virtual memory", api.CL_DEVICE_SVM_CAPABILITIES, anyBit, func(id api.ID) bool {
		return api.Funcs[id].Since != 0 && strings.Contains(api.Funcs[id].Name, "SVM") || id == api.SetKernelExecInfo
	}},
	{"programs in an intermediate language", api.CL_DEVICE_IL_VERSION, anyBit, only(api.CreateProgramWithIL, api.SetProgramSpecializationConstant)},
	{"sub-groups", api.CL_DEVICE_MAX_NUM_SUB_GROUPS, anyBit, only(api.GetKernelSubGroupInfo)},
	{"native kernels", api.CL_DEVICE_EXECUTION_CAPABILITIES, api.CL_EXEC_NATIVE_KERNEL, only(api.EnqueueNativeKernel)},
	{"compiling", api.CL_DEVICE_COMPILER_AVAILABLE, anyBit, only(api.BuildProgram, api.CompileProgram)},
	{"linking", api.CL_DEVICE_LINKER_AVAILABLE, anyBit, only(api.LinkProgram)},
}

func featureOf(id api.ID) *feature {
	for i := range features {
		if features[i].on(id) {
			return &features[i]
		}
	}
	return nil
}

func featureUnsupported(c *call) *breach {
	f, unsupported := featureOf(c.ID), status(api.CL_INVALID_OPERATION)
	switch {
	case c.f.Traits&api.Builds != 0:
		unsupported = status(api.CL_COMPILER_NOT_AVAILABLE, api.CL_LINKER_NOT_AVAILABLE)
	case c.ID == api.SVMAlloc:
		unsupported = invalidValue // see NullResultStatus
	}
	if !c.returned(unsupported...) {
		return nil
	}
	devices := c.devices()
	for _, device := range devices {
		if c.info(device, f.query)&f.mask != 0 {
			return nil
		}
	}
	return broken("there is no support for %s on %s", f.name, enumerate(mapped(devices, c.deviceName), "or")).
		fixBy("check %s first, and do without the feature or use another device", constant(uint64(f.query)))
}

// optionalFunction is for functions whose only cause of CL_INVALID_OPERATION is a lack of support.
func optionalFunction(c *call) *breach {
	return broken("%s is optional, and the driver does not support it", c.f.Name).fixBy("do without it on this platform")
}

// partition returns how a device is to be split, and the numbers that follow that word.
func (c *call) partition() (scheme uint64, numbers []uint64) {
	list := c.list("properties")
	if len(list) < 2 {
		c.unknown = true
		return 0, []uint64{0}
	}
	return list[0], list[1:]
}

func partitionUnsupported(c *call) *breach {
	scheme, _ := c.partition()
	supported := slices.DeleteFunc(words(c.asked(c.Args[0], 0, api.CL_DEVICE_PARTITION_PROPERTIES)), func(p uint64) bool { return p == 0 })
	switch {
	case slices.Contains(supported, scheme):
		return nil
	case len(supported) == 0:
		return broken("%s cannot be partitioned", c.deviceName(c.Args[0])).fixBy("use the whole device")
	}
	return broken("%s cannot be partitioned by %s", c.deviceName(c.Args[0]), constant(scheme)).fixBy("use %s", anyConstant(supported...))
}

func partitionSize(c *call) *breach {
	scheme, counts := c.partition()
	units, most := c.info(c.Args[0], api.CL_DEVICE_MAX_COMPUTE_UNITS), c.info(c.Args[0], api.CL_DEVICE_PARTITION_MAX_SUB_DEVICES)
	name := c.deviceName(c.Args[0])
	var parts uint64
	switch {
	case c.explained:
		return nil
	case scheme == api.CL_DEVICE_PARTITION_EQUALLY:
		if counts[0] == 0 || counts[0] > units {
			return broken("each part should have %d compute units, but %s has %d", int64(counts[0]), name, units).fixBy("ask for 1 to %d", units)
		}
		parts = units / counts[0]
	case scheme == api.CL_DEVICE_PARTITION_BY_COUNTS:
		if end := slices.Index(counts, api.CL_DEVICE_PARTITION_BY_COUNTS_LIST_END); end >= 0 {
			counts = counts[:end]
		}
		if total := sum(counts...); total > units {
			return broken("the parts have %d compute units together, but %s has %d", total, name, units).fixBy("ask for at most %d in all", units)
		}
		if parts = uint64(len(counts)); parts > most {
			return broken("there are %d parts, but %s allows %d", parts, name, most).fixBy("ask for at most %d", most)
		}
	default:
		return c.undecided()
	}
	if room := c.arg("num_devices"); c.arg("out_devices") != 0 && room < parts {
		return broken("num_devices is %d, but the partition makes %d sub-devices", room, parts).fixBy("pass room for %d", parts)
	}
	return nil
}
