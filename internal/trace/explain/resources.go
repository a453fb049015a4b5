package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// exhaustion lists the statuses for a lack of memory or of other resources.
var exhaustion = status(api.CL_MEM_OBJECT_ALLOCATION_FAILURE, api.CL_OUT_OF_RESOURCES, api.CL_OUT_OF_HOST_MEMORY)

func usesMemory(id api.ID) bool {
	f := &api.Funcs[id]
	return f.Creates == api.Mem || f.Traits&api.Enqueues != 0 && f.Traits&api.Marker == 0
}

// resourceRules are about what a device has too little of. The rule for local memory is among the launchRules.
var resourceRules = []rule{
	{name: "constant-memory", condition: "the constant arguments are too many, or too large", nature: Limit, trustsStatus: true,
		on: isLaunch, statuses: status(api.CL_OUT_OF_RESOURCES, api.CL_MEM_OBJECT_ALLOCATION_FAILURE), check: constantMemory},
	{name: "device-memory", condition: "the live memory objects are larger than the device's memory", nature: Limit, trustsStatus: true,
		on: usesMemory, statuses: exhaustion[:2], check: deviceMemory},
	// It comes this late, and successful launches are not held to it, because NVIDIA gives 256 as the limit of most kernels and runs larger groups.
	{name: "group-too-big-for-kernel", condition: "the work-group exceeds CL_KERNEL_WORK_GROUP_SIZE", nature: Limit,
		on: hasGroup, statuses: badGroup, check: groupTooBigForKernel},
	{name: "allocation-failed", condition: "the driver could not allocate a memory object", nature: Limit, trustsStatus: true,
		on: usesMemory, statuses: exhaustion[:1], check: allocationFailed},
}

// exhaustionRules are the causes that any call may have, and that no query can decide.
var exhaustionRules = []rule{
	{condition: "the kernel needs too many registers for this work-group, or has too many images or samplers", on: isLaunch, statuses: status(api.CL_OUT_OF_RESOURCES)},
	{condition: "the driver is short of resources on the device", on: everyFunction, statuses: status(api.CL_OUT_OF_RESOURCES)},
	{condition: "the driver is short of memory on the host", on: everyFunction, statuses: status(api.CL_OUT_OF_HOST_MEMORY)},
	{condition: "a kernel that was launched earlier may have failed on the device",
		on: taking("command_queue", "event_list"), statuses: status(api.CL_OUT_OF_RESOURCES, api.CL_INVALID_COMMAND_QUEUE)},
	{condition: "a kernel has accessed memory out of bounds, and the context is lost", on: everyFunction, statuses: status(api.NvidiaFault)},
}

// LocalArgument is a kernel's argument that takes local memory.
type LocalArgument struct {
	Index uint64
	Name  string // of the parameter, if it is known
	Bytes uint64
}

// LocalUse is the local memory that a launch is about to take.
type LocalUse struct {
	Kernel, Device string // their names
	Declared       uint64 // CL_KERNEL_LOCAL_MEM_SIZE, before any argument was set
	Arguments      []LocalArgument
	Limit          uint64 // CL_DEVICE_LOCAL_MEM_SIZE
}

// Check reports whether the launch exceeds the limit, and then explains that.
func (u LocalUse) Check() (Explanation, bool) {
	total := foreseeable(u.Declared)
	for _, a := range u.Arguments {
		total = sum(total, a.Bytes)
	}
	if total <= u.Limit || u.Limit == 0 {
		return Explanation{}, false
	}
	b := tooMuchLocalMemory(total, u.Arguments, strconv.Quote(u.Device), u.Limit)
	return Explanation{Rule: localMemoryRule, Subject: u.Kernel, Cause: b.cause, Fix: b.fix, Nature: Limit}, true
}

// foreseeable leaves out the few bytes of local memory that drivers report for a kernel which declares none.
func foreseeable(declared uint64) uint64 {
	const overhead = 64
	if declared < overhead {
		return 0
	}
	return declared
}

const (
	localMemoryRule = "local-memory"
	// neverStarted is for CL_OUT_OF_RESOURCES, with which drivers also report a kernel that has crashed.
	neverStarted = "The launch never started, and nothing is wrong with the device."
)

func tooMuchLocalMemory(total uint64, arguments []LocalArgument, device string, limit uint64) *breach {
	b := broken("a work-group needs %s of local memory, but %s has %s (CL_DEVICE_LOCAL_MEM_SIZE)", bytes(total), device, bytes(limit)).
		fixBy("use %s less, as with smaller tiles or a smaller work-group", bytes(total-limit))
	if len(arguments) == 0 {
		return b
	}
	var parts []string
	rest := total
	for _, a := range arguments {
		label := fmt.Sprintf("argument %d", a.Index)
		if a.Name != "" {
			label += " (" + a.Name + ")"
		}
		parts, rest = append(parts, fmt.Sprintf("%d for %s", a.Bytes, label)), rest-min(rest, a.Bytes)
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprintf("%d for the kernel itself", rest))
	}
	b.cause += ": " + enumerate(parts, "and")
	if rest < limit {
		b.fixBy("give the local arguments at most %d bytes in all, as with smaller tiles or a smaller work-group", limit-rest)
	}
	return b
}

func localMemory(c *call) *breach {
	kernel, device := c.arg("kernel"), c.device()
	limit := c.info(device, api.CL_DEVICE_LOCAL_MEM_SIZE)
	// After a failure the driver's figure includes the arguments. At the kernel's creation it does not.
	var total, declared uint64
	var arguments []LocalArgument
	asked := c.optionally(func() { total = number(c.kernelLimit(api.CL_KERNEL_LOCAL_MEM_SIZE)) })
	c.optionally(func() { declared = number(c.noted(kernel, device, api.CL_KERNEL_LOCAL_MEM_SIZE)) })
	if c.accepted() {
		total, declared = 0, foreseeable(declared)
	}
	c.optionally(func() {
		for i, a := range c.arguments() {
			if a.Set && a.Null && a.Size != handleSize { // which may be a NULL buffer
				arguments, declared = append(arguments, LocalArgument{Index: uint64(i), Bytes: a.Size}), sum(declared, a.Size)
			}
		}
	})
	total = max(total, declared)
	c.unknown = c.unknown || !asked && total <= limit
	if total <= limit || limit == 0 {
		return nil
	}
	for i := range arguments {
		arguments[i].Name = c.parameter(kernel, arguments[i].Index).name
	}
	b := tooMuchLocalMemory(total, arguments, c.deviceName(device), limit)
	if c.Status == api.CL_OUT_OF_RESOURCES {
		b.with(neverStarted)
	}
	return b
}

func constantMemory(c *call) *breach {
	device, count := c.device(), uint64(0)
	limit, most := c.info(device, api.CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE), c.info(device, api.CL_DEVICE_MAX_CONSTANT_ARGS)
	for i, a := range c.arguments() {
		p := c.parameter(c.arg("kernel"), uint64(i))
		if a.Object == 0 || p.space != api.CL_KERNEL_ARG_ADDRESS_CONSTANT {
			continue
		}
		if size := c.info(a.Object, api.CL_MEM_SIZE); size > limit {
			return broken("%s is a buffer of %s, but %s allows %s of constant memory (CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)", p, bytes(size), c.deviceName(device), bytes(limit)).
				with(c.origin(p.name, a.Object)...).fixBy("declare the parameter global const, or pass a buffer of at most %d bytes", limit)
		}
		count++
	}
	if count > most {
		return broken("the kernel has %d constant arguments, but %s allows %d (CL_DEVICE_MAX_CONSTANT_ARGS)", count, c.deviceName(device), most).
			fixBy("declare %d of them global const", count-most)
	}
	return nil
}

// labelled is a memory object, and what the call knows it as.
type labelled struct {
	label  string
	handle uint64
}

// memoryUsed lists the call's memory objects, and for a launch those among the kernel's arguments.
func (c *call) memoryUsed() (list []labelled) {
	for _, h := range c.handles() {
		if h.Object == api.Mem {
			list = append(list, labelled{h.String(), h.value})
		}
	}
	if !isLaunch(c.ID) {
		return list
	}
	for i, a := range c.arguments() {
		if o, _ := c.object(a.Object); o.Kind == api.Mem {
			list = append(list, labelled{c.parameter(c.arg("kernel"), uint64(i)).String(), a.Object})
		}
	}
	return list
}

// footprint returns the bytes that a memory object takes for itself, or 0 if that is not known.
func (c *call) footprint(handle uint64) (size uint64) {
	c.optionally(func() {
		switch {
		case c.info(handle, api.CL_MEM_ASSOCIATED_MEMOBJECT) != 0:
		case c.info(handle, api.CL_MEM_TYPE) == api.CL_MEM_OBJECT_BUFFER:
			size = c.info(handle, api.CL_MEM_SIZE)
		default:
			size = c.image(handle).bytes(c.info(handle, api.CL_IMAGE_ELEMENT_SIZE))
		}
	})
	return size
}

// usage is the live memory objects of the call's context, and one that the call would add.
type usage struct {
	bytes, count uint64
	places       []string // that made the most, with their shares
}

func (c *call) usage() (u usage) {
	if c.History == nil || c.f.Route == api.None {
		c.unknown = true
		return u
	}
	type share struct {
		place        string
		bytes, count uint64
	}
	var shares []*share
	byPlace := map[string]*share{}
	context := c.contextOf(c.f.Params[c.f.Route].Object, c.Args[c.f.Route])
	for _, handle := range c.live(api.Mem) {
		o, _ := c.object(handle)
		size := c.footprint(handle)
		if o.Context != context || size == 0 || o.Origin == nil {
			continue
		}
		place := o.Origin.String()
		if byPlace[place] == nil {
			byPlace[place] = &share{place: place}
			shares = append(shares, byPlace[place])
		}
		s := byPlace[place]
		s.bytes, s.count, u.bytes, u.count = sum(s.bytes, size), s.count+1, sum(u.bytes, size), u.count+1
	}
	slices.SortFunc(shares, func(a, b *share) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.place, b.place)) })
	for _, s := range shares[:min(len(shares), 5)] {
		u.places = append(u.places, fmt.Sprintf("%s in %s, from %s", bytes(s.bytes), text.Count(s.count, "object"), s.place))
	}
	if all := c.History.Allocated(context); all > u.bytes {
		u.places, u.bytes = append(u.places, bytes(all-u.bytes)+" in shared memory and pipes"), all
	}
	return u
}

func (c *call) describeUsage(u usage) string {
	description := fmt.Sprintf("the context holds %s in %s", bytes(u.bytes), text.Count(u.count, "memory object"))
	if createsBuffer(c.ID) {
		description += ", and the call asks for another " + bytes(c.arg("size"))
	}
	return description
}

const lateAllocation = "Drivers often allocate at an object's first use, so the failure can come long after its creation."

func deviceMemory(c *call) *breach {
	if c.explained {
		return nil
	}
	u, devices := c.usage(), c.devices()
	capacity, device := c.best(api.CL_DEVICE_GLOBAL_MEM_SIZE)
	needed := u.bytes
	if createsBuffer(c.ID) {
		needed = sum(needed, c.arg("size"))
	}
	if needed <= capacity {
		return nil
	}
	if context := c.contextOf(c.f.Params[c.f.Route].Object, c.Args[c.f.Route]); len(devices) > 1 || len(words(c.asked(context, 0, api.CL_CONTEXT_DEVICES))) > 1 {
		return c.undecided() // the objects may be spread over the devices
	}
	b := broken("%s, but %s has %s (CL_DEVICE_GLOBAL_MEM_SIZE)", c.describeUsage(u), c.deviceName(device), bytes(capacity)).with(u.places...)
	if c.f.Creates != api.Mem {
		b.with(lateAllocation)
	}
	return b.fixBy("release at least %s of memory objects first, or work on the data in pieces", bytes(needed-capacity))
}

// allocationFailed is the only cause of its status. It gives the numbers, and does not say why the memory was lacking.
func allocationFailed(c *call) *breach {
	if c.explained {
		return nil
	}
	b := broken("the driver could not allocate the storage of a memory object").
		fixBy("release memory objects that are no longer needed, work on the data in pieces, and look for other processes that use the device")
	var u usage
	if c.optionally(func() { u = c.usage() }) {
		b.cause += "; " + c.describeUsage(u)
		b.with(u.places...)
	} else if createsBuffer(c.ID) {
		b.cause += " of " + bytes(c.arg("size"))
	}
	var capacity, device uint64
	if c.optionally(func() { capacity, device = c.best(api.CL_DEVICE_GLOBAL_MEM_SIZE) }) {
		b.cause += fmt.Sprintf("; %s has %s", c.deviceName(device), bytes(capacity))
	}
	if c.f.Creates != api.Mem {
		b.with(lateAllocation)
	}
	return b
}
