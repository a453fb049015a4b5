package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

func isLaunch(id api.ID) bool { return api.Funcs[id].Traits&api.Launches != 0 }

var (
	hasGrid  = taking("work_dim")
	hasGroup = taking("local_work_size")
	// NVIDIA reports a work-group that needs too many registers as CL_OUT_OF_RESOURCES.
	badGroup = status(api.CL_INVALID_WORK_GROUP_SIZE, api.CL_INVALID_WORK_ITEM_SIZE, api.CL_OUT_OF_RESOURCES)
)

// launchRules are about the sizes of a launch.
var launchRules = []rule{
	{name: "work-dimensions", condition: "work_dim is 0, or more than the device has",
		on: hasGrid, statuses: status(api.CL_INVALID_WORK_DIMENSION), check: workDimensions},
	{name: "global-size", condition: "the global size is NULL, 0, or too large for the device",
		on: hasGrid, statuses: status(api.CL_INVALID_GLOBAL_WORK_SIZE), check: globalSize},
	{name: "global-offset", condition: "the offset plus the global size is too large for the device",
		on: hasGrid, statuses: status(api.CL_INVALID_GLOBAL_OFFSET), check: globalOffset},
	{name: "group-required", condition: "the local size differs from the kernel's reqd_work_group_size", nature: Limit,
		on: isLaunch, statuses: badGroup[:2], check: groupRequired, accepted: dataAtRisk},
	{name: "group-zero", condition: "a local size is 0",
		on: hasGroup, statuses: badGroup[:2], check: groupZero, accepted: failsElsewhere},
	{name: "group-too-big", condition: "the work-group exceeds CL_DEVICE_MAX_WORK_GROUP_SIZE", nature: Limit,
		on: hasGroup, statuses: badGroup, check: groupTooBig, accepted: failsElsewhere},
	{name: "group-dimension-too-big", condition: "a local size exceeds CL_DEVICE_MAX_WORK_ITEM_SIZES", nature: Limit,
		on: hasGroup, statuses: status(api.CL_INVALID_WORK_ITEM_SIZE, api.CL_INVALID_WORK_GROUP_SIZE), check: groupDimensionTooBig, accepted: failsElsewhere},
	{name: "group-uneven", condition: "the global size is not a multiple of the local size", nature: Limit,
		on: hasGroup, statuses: badGroup[:1], check: groupUneven, accepted: failsElsewhere},
	{name: localMemoryRule, condition: "the kernel needs more local memory than the device has", nature: Limit,
		on: isLaunch, statuses: status(api.CL_OUT_OF_RESOURCES, api.CL_INVALID_WORK_GROUP_SIZE), check: localMemory, accepted: dataAtRisk},
	{condition: "the local size does not fit the number of sub-groups that the kernel requires", on: isLaunch, statuses: badGroup[:1]},
}

const maxDimensions = 3

// sizes returns the offset, the global size or the local size, or nil for NULL.
func (c *call) sizes(param string) []uint64 {
	dimensions := c.arg("work_dim")
	if dimensions < 1 || dimensions > maxDimensions {
		c.unknown = true
		return nil
	}
	if c.arg(param) == 0 {
		return nil
	}
	return words(c.pointee(param, 8*int(dimensions)))[:dimensions]
}

func (c *call) kernelLimit(query uint32) []byte { return c.asked(c.arg("kernel"), c.device(), query) }

func workDimensions(c *call) *breach {
	count, most := c.arg("work_dim"), uint64(maxDimensions)
	if count > maxDimensions {
		most = c.info(c.device(), api.CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)
	}
	if count >= 1 && count <= most {
		return nil
	}
	return broken("work_dim is %d, and must be from 1 to %d", count, most).fixBy("pass the length of the array global_work_size, such as 1")
}

// largestID returns the largest size_t of the queue's device.
func (c *call) largestID() uint64 {
	if c.info(c.device(), api.CL_DEVICE_ADDRESS_BITS) == 32 {
		return 1<<32 - 1
	}
	return 1<<64 - 1
}

func globalSize(c *call) *breach {
	global := c.sizes("global_work_size")
	// Since OpenCL 2.1 an empty launch is valid, so only this very status shows that the driver minds.
	refused := c.Status == api.CL_INVALID_GLOBAL_WORK_SIZE
	if global == nil && refused {
		return broken("global_work_size is NULL").fixBy("pass the number of work-items in each dimension")
	}
	for i, size := range global {
		switch {
		case size == 0 && refused:
			return broken("the global size is 0%s", inDimension(i, global)).fixBy("skip a launch that has no work-items, and pass 1 for a dimension that is not used")
		case size > c.largestID() || int64(size) < 0 && refused:
			return broken("the global size %d%s is more than the device can count", size, inDimension(i, global)).
				fixBy("check that the array holds size_t values and none is negative, or split the launch")
		}
	}
	return nil
}

func globalOffset(c *call) *breach {
	offset, global := c.sizes("global_work_offset"), c.sizes("global_work_size")
	if offset != nil && c.Version == 100 {
		return broken("global_work_offset is given, and OpenCL 1.0 has none").fixBy("pass NULL, and give the offset to the kernel as an argument")
	}
	for i := range min(len(offset), len(global)) {
		if largest := c.largestID(); offset[i] > largest-min(global[i], largest) {
			return broken("the offset %d plus the global size %d%s exceeds %d", offset[i], global[i], inDimension(i, global), largest).
				fixBy("pass an offset of at most %d; it cannot be negative", largest-min(global[i], largest))
		}
	}
	return nil
}

func inDimension(i int, sizes []uint64) string {
	if len(sizes) == 1 {
		return ""
	}
	return fmt.Sprintf(" in dimension %d", i)
}

// requiredGroup returns the kernel's reqd_work_group_size, or nil if it has none.
func (c *call) requiredGroup() []uint64 {
	required := words(c.kernelLimit(api.CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
	if len(required) != maxDimensions || slices.Contains(required, 0) {
		return nil
	}
	return required
}

func groupRequired(c *call) *breach {
	required, local := c.requiredGroup(), []uint64{1}
	if c.has("work_dim") {
		local = c.sizes("local_work_size")
	}
	given := dimensions(local...)
	switch padded := append(slices.Clone(local), 1, 1, 1); {
	case required == nil, local != nil && slices.Equal(padded[:maxDimensions], required):
		return nil
	case local == nil && c.Status != api.CL_INVALID_WORK_GROUP_SIZE: // newer drivers take the required size themselves
		return nil
	case local == nil:
		given = "NULL"
	}
	needed := required
	for len(needed) > max(len(local), 1) && needed[len(needed)-1] == 1 {
		needed = needed[:len(needed)-1]
	}
	b := broken("the local size is %s, but the kernel has reqd_work_group_size(%d, %d, %d)", given, required[0], required[1], required[2]).
		fixBy("pass a local size of %s, and a global size that is a multiple of it; or change the attribute", dimensions(needed...))
	if uint64(len(needed)) > c.arg("work_dim") {
		b.fix = fmt.Sprintf("call clEnqueueNDRangeKernel with a work_dim of %d; %s", len(needed), b.fix)
	}
	return b
}

func groupZero(c *call) *breach {
	local := c.sizes("local_work_size")
	i := slices.Index(local, 0)
	if i < 0 || c.explained {
		return nil
	}
	return broken("the local size is 0%s", inDimension(i, local)).fixBy("pass at least 1, or NULL as local_work_size to let the driver choose")
}

func describeGroup(local []uint64) string {
	if len(local) == 1 {
		return dimensions(local...)
	}
	return fmt.Sprintf("%s = %d", dimensions(local...), product(local...))
}

func groupTooBig(c *call) *breach {
	local := c.sizes("local_work_size")
	if local == nil {
		return nil
	}
	device := c.device()
	limit := c.info(device, api.CL_DEVICE_MAX_WORK_GROUP_SIZE)
	if product(local...) <= limit {
		return nil
	}
	return broken("the local size is %s, but %s allows %d work-items in a group (CL_DEVICE_MAX_WORK_GROUP_SIZE)", describeGroup(local), c.deviceName(device), limit).
		fixBy("%s", c.smallerGroup(local))
}

func groupDimensionTooBig(c *call) *breach {
	local := c.sizes("local_work_size")
	if local == nil || c.explained {
		return nil
	}
	device := c.device()
	limits := words(c.asked(device, 0, api.CL_DEVICE_MAX_WORK_ITEM_SIZES))
	for i := range min(len(local), len(limits)) {
		if local[i] > limits[i] {
			return broken("the local size is %d in dimension %d, but %s allows %d there (CL_DEVICE_MAX_WORK_ITEM_SIZES is %s)",
				local[i], i, c.deviceName(device), limits[i], dimensions(limits...)).fixBy("%s", c.smallerGroup(local))
		}
	}
	return nil
}

func groupTooBigForKernel(c *call) *breach {
	local := c.sizes("local_work_size")
	if local == nil || c.explained {
		return nil
	}
	limit := number(c.kernelLimit(api.CL_KERNEL_WORK_GROUP_SIZE))
	if product(local...) <= limit {
		return nil
	}
	b := broken("the local size is %s, but this kernel can have %d work-items in a group on %s (CL_KERNEL_WORK_GROUP_SIZE)", describeGroup(local), limit, c.deviceName(c.device())).
		fixBy("%s", c.smallerGroup(local))
	if c.Status == api.CL_OUT_OF_RESOURCES {
		b.with("A kernel's limit comes from the registers and other resources that each work-item takes.", neverStarted)
	}
	return b
}

// groupLimits returns the most work-items in a group and in each dimension, as far as they are known.
func (c *call) groupLimits() (total uint64, each [maxDimensions]uint64) {
	total = 1 << 16 // which keeps the search for divisors short
	var sides []uint64
	c.optionally(func() {
		device := c.device()
		for _, limit := range []uint64{c.info(device, api.CL_DEVICE_MAX_WORK_GROUP_SIZE), number(c.kernelLimit(api.CL_KERNEL_WORK_GROUP_SIZE))} {
			if limit != 0 {
				total = min(total, limit)
			}
		}
		sides = words(c.asked(device, 0, api.CL_DEVICE_MAX_WORK_ITEM_SIZES))
	})
	for i := range each {
		if each[i] = total; i < len(sides) {
			each[i] = max(min(total, sides[i]), 1)
		}
	}
	return total, each
}

// divisorUpTo returns the largest divisor of n that is at most limit.
func divisorUpTo(n, limit uint64) uint64 {
	for limit > 1 && n%limit != 0 {
		limit--
	}
	return max(limit, 1)
}

// fittingGroup returns a local size near the given one that divides the global size and meets every limit.
func (c *call) fittingGroup(global, local []uint64) []uint64 {
	total, each := c.groupLimits()
	fitting := make([]uint64, len(local))
	for i := range fitting {
		fitting[i] = divisorUpTo(global[i], min(local[i], each[i]))
	}
	for product(fitting...) > total {
		i := slices.Index(fitting, slices.Max(fitting))
		fitting[i] = divisorUpTo(global[i], fitting[i]-1)
	}
	return fitting
}

func (c *call) smallerGroup(local []uint64) string {
	var global []uint64
	if c.optionally(func() { global = c.sizes("global_work_size") }); len(global) != len(local) {
		return "pass a smaller local size, or NULL to let the driver choose"
	}
	var required []uint64
	if c.optionally(func() { required = c.requiredGroup() }); required != nil {
		return fmt.Sprintf("change the kernel's reqd_work_group_size, and the local size, to %s", dimensions(c.fittingGroup(global, local)...))
	}
	return fmt.Sprintf("pass a local size of %s, or NULL to let the driver choose", dimensions(c.fittingGroup(global, local)...))
}

// mayBeUneven reports whether the device and the program allow the last work-groups to be smaller.
func (c *call) mayBeUneven() bool {
	var byProgram, byDevice bool
	programKnown := c.optionally(func() {
		program := c.made(c.arg("kernel")).Parent
		c.unknown = c.unknown || c.made(program).MadeBy != api.CreateProgramWithSource
		options := c.notes(program).options
		byProgram = strings.Contains(options, "-cl-std=") && !strings.Contains(options, "-cl-std=CL1") && !strings.Contains(options, "-cl-uniform-work-group-size")
	})
	deviceKnown := c.optionally(func() {
		device := c.device()
		version := dispatch.ParseVersion(c.asked(device, 0, api.CL_DEVICE_VERSION))
		byDevice = version >= 200 && (version < 300 || c.info(device, api.CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) != api.CL_FALSE)
	})
	if programKnown && !byProgram || deviceKnown && !byDevice {
		return false
	}
	c.unknown = c.unknown || !programKnown || !deviceKnown
	return true
}

func groupUneven(c *call) *breach {
	global, local := c.sizes("global_work_size"), c.sizes("local_work_size")
	if len(global) != len(local) || slices.Contains(local, 0) {
		return nil
	}
	i := 0
	for i < len(local) && global[i]%local[i] == 0 {
		i++
	}
	if i == len(local) {
		return nil
	}
	allowed := false
	known := c.optionally(func() { allowed = c.mayBeUneven() })
	if known && allowed {
		return nil
	}
	if !known && (c.explained || c.Status != api.CL_INVALID_WORK_GROUP_SIZE || groupTooBigForKernel(c) != nil) {
		return c.undecided()
	}
	b := broken("the global size %d is not a multiple of the local size %d%s", global[i], local[i], inDimension(i, local))
	rounded := make([]uint64, len(global))
	for j := range rounded {
		rounded[j] = roundUp(global[j], local[j])
	}
	var required []uint64
	total, each := c.groupLimits()
	if c.optionally(func() { required = c.requiredGroup() }); required != nil {
		return b.fixBy("round the global size up to %s, and test the index in the kernel", dimensions(rounded...))
	}
	choices := dimensions(c.fittingGroup(global, local)...)
	for larger := local[0] + 1; len(local) == 1 && larger > local[0] && larger <= min(total, each[0], 2*local[0]); larger++ {
		if global[0]%larger == 0 {
			choices += " or " + strconv.FormatUint(larger, 10)
			break
		}
	}
	if b.fixBy("pass a local size of %s, or NULL", choices); product(local...) <= total {
		b.fix += fmt.Sprintf("; or round the global size up to %s, and test the index in the kernel", dimensions(rounded...))
	}
	return b
}
