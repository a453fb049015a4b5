package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

var (
	setsArgument = only(api.SetKernelArg)
	badArgument  = status(api.CL_INVALID_ARG_VALUE, api.CL_INVALID_MEM_OBJECT, api.CL_INVALID_SAMPLER, api.CL_INVALID_DEVICE_QUEUE)
)

// argumentRules are about a kernel's arguments.
var argumentRules = []rule{
	{name: "arg-index", condition: "the kernel has fewer arguments",
		on: taking("arg_index"), statuses: status(api.CL_INVALID_ARG_INDEX), check: argumentIndex},
	{name: "arg-info-unavailable", condition: "the program keeps no information about arguments", nature: Probe, trustsStatus: true,
		on: only(api.GetKernelArgInfo), statuses: status(api.CL_KERNEL_ARG_INFO_NOT_AVAILABLE), check: argumentInfoUnavailable},
	{name: "arg-size", condition: "arg_size differs from the size of the parameter's type",
		on: setsArgument, statuses: status(api.CL_INVALID_ARG_SIZE), check: argumentSize, accepted: dataAtRisk},
	{name: "arg-local", condition: "local memory is given a value, or a size of 0",
		on: setsArgument, statuses: status(api.CL_INVALID_ARG_VALUE, api.CL_INVALID_ARG_SIZE), check: localArgument},
	{name: "arg-null", condition: "arg_value is NULL for a parameter that needs a value",
		on: setsArgument, statuses: badArgument, check: nullArgument},
	{name: "arg-handle-not-address", condition: "arg_value is a handle itself, and not the address of one",
		on: setsArgument, statuses: badArgument, check: handleForAddress, accepted: dataAtRisk},
	{name: "arg-object", condition: "the value is not the kind of object that the parameter takes", trustsStatus: true,
		on: setsArgument, statuses: badArgument, check: argumentObject},
	{name: "arg-context", condition: "the object belongs to another context than the kernel",
		on: setsArgument, statuses: status(api.CL_INVALID_CONTEXT, api.CL_INVALID_MEM_OBJECT, api.CL_INVALID_SAMPLER, api.CL_INVALID_ARG_VALUE), check: argumentContext, accepted: failsElsewhere},
	{name: "arg-image-access", condition: "the image's flags forbid the access that the parameter declares",
		on: setsArgument, statuses: badArgument, check: argumentImageAccess, accepted: dataAtRisk},
	{name: "arg-size-restriction", condition: "the buffer or the local memory is larger than the kernel's code allows, as by MaxByteOffset", trustsStatus: true,
		on: setsArgument, statuses: status(api.CL_MAX_SIZE_RESTRICTION_EXCEEDED), check: argumentRestricted},
	{name: "args-unset", condition: "an argument of the kernel has not been set",
		on: isLaunch, statuses: status(api.CL_INVALID_KERNEL_ARGS), check: argumentsUnset, accepted: dataAtRisk},
}

const handleSize = 8

// target returns the parameter that the call sets.
func (c *call) target() parameter { return c.parameter(c.arg("kernel"), c.arg("arg_index")) }

// parameters returns all of the kernel's parameters.
func (c *call) parameters() (list []parameter) {
	const maxParameters = 4096
	kernel := c.arg("kernel")
	for i := range min(c.info(kernel, api.CL_KERNEL_NUM_ARGS), maxParameters) {
		list = append(list, c.parameter(kernel, i))
	}
	return list
}

// signature returns " (a, b and c)", or "" if the names are not known.
func signature(parameters []parameter) string {
	if len(parameters) == 0 || parameters[0].name == "" {
		return ""
	}
	return " (" + enumerate(mapped(parameters, func(p parameter) string { return p.name }), "and") + ")"
}

func argumentIndex(c *call) *breach {
	index, count := c.arg("arg_index"), c.info(c.arg("kernel"), api.CL_KERNEL_NUM_ARGS)
	if index < count {
		return nil
	}
	b := broken("arg_index is %d, but the kernel has %s%s", index, text.Count(count, "argument"), signature(c.parameters()))
	if count == 0 {
		return b.fixBy("leave the call out, or add the parameter to the kernel")
	}
	return b.fixBy("pass an index from 0 to %d, or add the parameter to the kernel", count-1)
}

func argumentInfoUnavailable(*call) *breach {
	return broken("the program keeps no information about its kernels' arguments").fixBy("build it from source, with -cl-kernel-arg-info")
}

func argumentSize(c *call) *breach {
	p, size := c.target(), c.arg("arg_size")
	if c.accepted() {
		return c.acceptedValueSize(p, size)
	}
	needed, host := uint64(handleSize), "cl_mem"
	switch p.passing() {
	case asLocal:
		return nil
	case asSampler:
		host = "cl_sampler"
	case asQueue:
		host = "cl_command_queue"
	case asNumber:
		needed, host = numberSize(p.kind), hostType(p.kind)
	case unknownPassing:
		return c.definedTypeSize(p, size)
	}
	if size == needed {
		return nil
	}
	b := broken("arg_size is %d, but %s takes %s", size, p, bytes(needed)).fixBy("pass a %s, with sizeof(%s) = %d", host, host, needed)
	if p.passing() == asBuffer {
		b.fixBy("pass sizeof(cl_mem) = 8 and the address of a cl_mem, whatever the size of the buffer")
	}
	return b
}

// definedTypeSize is argumentSize for a type that the program defines, or that is not known at all.
func (c *call) definedTypeSize(p parameter, size uint64) *breach {
	if c.Status != api.CL_INVALID_ARG_SIZE || size == 0 && c.arg("arg_value") == 0 {
		return c.undecided()
	}
	l := c.layoutOf(p.kind)
	if l.size == 0 || l.size == size {
		return broken("arg_size is %d, which is not the size of %s", size, p).
			fixBy("pass the size that the type has on the device: 8 for a buffer's cl_mem, and for a struct its size with the device's padding")
	}
	return l.sizeBreach(p, size)
}

// acceptedValueSize has no status to confirm what it reads in the source, so it wants to see all of that.
func (c *call) acceptedValueSize(p parameter, size uint64) *breach {
	if p.space != 0 && p.space != api.CL_KERNEL_ARG_ADDRESS_PRIVATE || c.arg("arg_value") == 0 || strings.Contains(c.source(c.made(c.arg("kernel")).Parent), "include") {
		return nil
	}
	if l := c.layoutOf(p.kind); l.size != 0 && l.size != size {
		return l.sizeBreach(p, size)
	}
	return nil
}

func (l layout) sizeBreach(p parameter, size uint64) *breach {
	b := broken("arg_size is %d, but %s takes %s", size, p, bytes(l.size))
	switch {
	case l.number == "":
		return b.with("On the device the struct has "+enumerate(l.members, "and")+".").
			fixBy("give the host's struct the same layout of %d bytes, with types such as cl_int and cl_float3", l.size)
	case l.number != p.kind:
		b.with(fmt.Sprintf("The program defines %s as %s.", p.kind, l.number))
	}
	return b.fixBy("pass a %[1]s, with sizeof(%[1]s) = %[2]d", hostType(l.number), l.size)
}

func localArgument(c *call) *breach {
	p := c.target()
	switch {
	case p.passing() == unknownPassing:
		return c.undecided()
	case p.passing() != asLocal:
		return nil
	case c.arg("arg_value") != 0:
		return broken("%s is local memory, but arg_value is not NULL", p).fixBy("pass NULL, and as arg_size the bytes that each work-group needs")
	case c.arg("arg_size") == 0:
		return broken("%s is local memory, but arg_size is 0", p).fixBy("pass at least 1 byte, even if the kernel does not use it")
	}
	return nil
}

func nullArgument(c *call) *breach {
	if c.arg("arg_value") != 0 {
		return nil
	}
	switch p := c.target(); p.passing() {
	case asBuffer, asLocal:
		return nil
	case unknownPassing:
		if c.Status != api.CL_INVALID_ARG_VALUE { // which NULL never causes for a buffer or for local memory
			return c.undecided()
		}
		fallthrough
	default:
		return broken("arg_value is NULL, but %s needs a value", p).fixBy("pass the address of the value; only buffers and local memory take NULL")
	}
}

func handleForAddress(c *call) *breach {
	value := c.arg("arg_value")
	o, ok := c.object(value)
	if !ok || o.Kind != api.Mem && o.Kind != api.Sampler {
		c.unknown = c.History == nil && value != 0
		return nil
	}
	return broken("arg_value for %s is the %s itself, and must point at it", c.target(), o.Kind).with(c.origin("arg_value", value)...).
		fixBy("pass the address of the variable that holds the handle, as in &buffer")
}

// givenHandle returns the value of an argument that has the size of a handle.
func (c *call) givenHandle() (uint64, bool) {
	if c.arg("arg_size") != handleSize || c.arg("arg_value") == 0 {
		return 0, false
	}
	return number(c.pointee("arg_value", handleSize)), true
}

func argumentObject(c *call) *breach {
	p := c.target()
	value, ok := c.givenHandle()
	if !ok || c.explained {
		return nil
	}
	kind, wanted := api.Mem, "a memory object"
	switch passing := p.passing(); {
	case passing == asBuffer:
		wanted = "a buffer"
	case passing == asImage:
		wanted = "an " + p.kind
	case passing == asSampler, passing == unknownPassing && c.Status == api.CL_INVALID_SAMPLER:
		kind, wanted = api.Sampler, "a sampler"
	case passing == asQueue, passing == unknownPassing && c.Status == api.CL_INVALID_DEVICE_QUEUE:
		kind, wanted = api.Queue, "a queue on the device"
	case passing != unknownPassing:
		return nil
	case c.Status != api.CL_INVALID_MEM_OBJECT:
		return c.undecided()
	}
	var given string
	switch o, known := c.object(value); {
	case value == 0 && p.passing() == asBuffer:
		return nil
	case value == 0:
		given = "NULL"
	case !known && (c.History == nil || !c.History.Complete()):
		return c.undecided()
	case !known:
		given = fmt.Sprintf("%#x, which is no live object that any call has returned", value)
	case o.Kind != kind:
		given = aKind(o.Kind)
	case kind == api.Queue && c.info(value, api.CL_QUEUE_PROPERTIES)&onDevice == 0:
		given = "a queue on the host"
	case kind == api.Mem && !p.takes(c.info(value, api.CL_MEM_TYPE)):
		given = c.describeMemory(value)
	default:
		return nil
	}
	b := broken("%s takes %s, but is given %s", p, wanted, given).with(c.origin("the value", value)...).
		fixBy("pass the address of the handle of %s; check arg_index, and the call that should have made it", wanted)
	if value == 0 {
		b.Missing = kind
	}
	return b
}

// takes reports whether a type of memory object may suit the parameter.
func (p parameter) takes(memoryType uint64) bool {
	switch p.passing() {
	case asBuffer:
		return memoryType == api.CL_MEM_OBJECT_BUFFER
	case asImage:
		return strings.Replace(p.kind, "_depth", "", 1) == imageTypes[memoryType]
	}
	return true
}

func argumentContext(c *call) *breach {
	value, ok := c.givenHandle()
	if !ok || value == 0 || c.explained || c.target().passing() == asNumber {
		return nil
	}
	o := c.made(value)
	context, other := c.contextOf(api.Kernel, c.arg("kernel")), c.contextOf(o.Kind, value)
	if context == other {
		return nil
	}
	return c.twoContexts("the kernel", context, "the value for "+c.target().String(), other).with(c.origin("the value", value)...).
		fixBy("make the %s in the kernel's context", o.Kind)
}

func argumentImageAccess(c *call) *breach {
	p := c.target()
	value, ok := c.givenHandle()
	if !ok || value == 0 || p.passing() != asImage {
		c.unknown = c.unknown || ok && p.passing() == unknownPassing
		return nil
	}
	declared, forbidden := "read_only", uint64(api.CL_MEM_WRITE_ONLY)
	switch p.access {
	case api.CL_KERNEL_ARG_ACCESS_WRITE_ONLY:
		declared, forbidden = "write_only", api.CL_MEM_READ_ONLY
	case api.CL_KERNEL_ARG_ACCESS_READ_WRITE:
		declared, forbidden = "read_write", api.CL_MEM_READ_ONLY|api.CL_MEM_WRITE_ONLY
	}
	if forbidden &= c.info(value, api.CL_MEM_FLAGS); forbidden == 0 {
		return nil
	}
	return broken("%s is %s, but the image has %s", p, declared, memoryFlags(forbidden)).with(c.origin("the value", value)...).
		fixBy("create the image with CL_MEM_READ_WRITE, or check the order of the arguments")
}

// argumentRestricted is the only cause of its status.
func argumentRestricted(c *call) *breach {
	size := c.arg("arg_size")
	if value, ok := c.givenHandle(); ok {
		size = c.info(value, api.CL_MEM_SIZE)
	}
	return broken("%s is given %s, which is more than the kernel's code allows for it", c.target(), bytes(size)).
		fixBy("pass less memory, or raise the parameter's MaxByteOffset in the SPIR-V")
}

// arguments returns the values of the kernel's arguments, up to the last that is set.
func (c *call) arguments() []Argument {
	kernel := c.arg("kernel")
	if c.whole(kernel); c.unknown {
		return nil
	}
	values, ok := c.History.Arguments(kernel)
	c.unknown = !ok
	return values
}

func argumentsUnset(c *call) *breach {
	kernel := c.arg("kernel")
	var count uint64
	var values []Argument
	counted := c.optionally(func() { count = c.info(kernel, api.CL_KERNEL_NUM_ARGS) })
	followed := c.optionally(func() { values = c.arguments() })
	switch {
	case counted && followed:
	case c.Status != api.CL_INVALID_KERNEL_ARGS || count == 0 && !followed:
		return c.undecided()
	case counted:
		return broken("not all of the kernel's %d arguments%s are set", count, signature(c.parameters())).
			fixBy("set each with clSetKernelArg, from index 0 to %d, and check its status", count-1)
	default: // the status has no other cause, so the first that has no value is a parameter
		first := slices.IndexFunc(append(values, Argument{}), func(a Argument) bool { return !a.Set })
		count = uint64(first) + 1
	}
	var unset []parameter
	for i := range min(count, uint64(len(values))+maxListed+1) {
		if i >= uint64(len(values)) || !values[i].Set {
			unset = append(unset, c.parameter(kernel, i))
		}
	}
	if unset == nil {
		return nil
	}
	verb := "is"
	if len(unset) > 1 {
		verb = "are"
	}
	b := broken("%s %s not set", enumerate(mapped(unset, parameter.String), "and"), verb)
	if counted {
		b.cause += "; the kernel has " + text.Count(count, "argument")
	}
	b.Unset = mapped(unset, func(p parameter) uint64 { return p.index })
	indexes := mapped(b.Unset, func(i uint64) string { return strconv.FormatUint(i, 10) })
	return b.fixBy("call clSetKernelArg for index %s before the launch, and check its status", enumerate(indexes, "and"))
}
