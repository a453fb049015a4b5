package explain

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/evidence"
)

var queryRules = []rule{
	{name: "query-wrong-function", condition: "param_name belongs to another function",
		on: isQuery, statuses: invalidValue, check: queryOfAnotherFunction},
	{name: "query-not-applicable", condition: "the query does not apply to this object", nature: Probe, trustsStatus: true,
		on: only(api.GetCommandQueueInfo, api.GetKernelWorkGroupInfo), statuses: status(api.CL_INVALID_VALUE, api.CL_INVALID_COMMAND_QUEUE), check: queryNotApplicable},
	{name: "query-size", condition: "param_value_size is too small for the answer", nature: Limit,
		on: isQuery, statuses: invalidValue, check: querySize},
	{name: "sub-group-input", condition: "input_value is NULL, or its size does not fit the query",
		on: only(api.GetKernelSubGroupInfo, api.GetKernelSubGroupInfoKHR), statuses: invalidValue, check: subGroupInput},
	{name: "query-unsupported", condition: "the driver does not support the query", nature: Probe, trustsStatus: true,
		on: isQuery, statuses: invalidValue, check: queryUnsupported},
}

func isQuery(id api.ID) bool { return evidence.QueryParam(&api.Funcs[id]) != nil }

// queryRanges gives the function that answers each core query.
var queryRanges = []struct {
	first, last uint64
	function    api.ID
}{
	{api.CL_PLATFORM_PROFILE, api.CL_PLATFORM_EXTENSIONS_WITH_VERSION, api.GetPlatformInfo},
	{api.CL_DEVICE_TYPE, api.CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, api.GetDeviceInfo},
	{api.CL_CONTEXT_REFERENCE_COUNT, api.CL_CONTEXT_NUM_DEVICES, api.GetContextInfo},
	{api.CL_QUEUE_CONTEXT, api.CL_QUEUE_DEVICE_DEFAULT, api.GetCommandQueueInfo},
	{api.CL_MEM_TYPE, api.CL_MEM_PROPERTIES, api.GetMemObjectInfo},
	{api.CL_IMAGE_FORMAT, api.CL_IMAGE_NUM_SAMPLES, api.GetImageInfo},
	{api.CL_PIPE_PACKET_SIZE, api.CL_PIPE_PROPERTIES, api.GetPipeInfo},
	{api.CL_SAMPLER_REFERENCE_COUNT, api.CL_SAMPLER_FILTER_MODE, api.GetSamplerInfo},
	{api.CL_PROGRAM_REFERENCE_COUNT, api.CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, api.GetProgramInfo},
	{api.CL_PROGRAM_BUILD_STATUS, api.CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, api.GetProgramBuildInfo},
	{api.CL_KERNEL_FUNCTION_NAME, api.CL_KERNEL_ATTRIBUTES, api.GetKernelInfo},
	{api.CL_KERNEL_ARG_ADDRESS_QUALIFIER, api.CL_KERNEL_ARG_NAME, api.GetKernelArgInfo},
	{api.CL_KERNEL_WORK_GROUP_SIZE, api.CL_KERNEL_GLOBAL_WORK_SIZE, api.GetKernelWorkGroupInfo},
	{api.CL_EVENT_COMMAND_QUEUE, api.CL_EVENT_CONTEXT, api.GetEventInfo},
	{api.CL_PROFILING_COMMAND_QUEUED, api.CL_PROFILING_COMMAND_COMPLETE, api.GetEventProfilingInfo},
}

// answeredBy returns the function for a core query, and false for any other number.
func answeredBy(query uint64) (api.ID, bool) {
	for _, r := range queryRanges {
		if r.first <= query && query <= r.last {
			return r.function, api.FindQuery(uintptr(query)) != nil
		}
	}
	return 0, false
}

// query returns the name of a clGet*Info call's query, the size of its buffer, and whether it has one.
func (c *call) query() (name, size uint64, hasBuffer bool) {
	p := evidence.QueryParam(c.f)
	return c.Args[p.Query], c.Args[p.Count], c.arg(p.Name) != 0
}

func queryOfAnotherFunction(c *call) *breach {
	query, _, _ := c.query()
	function, core := answeredBy(query)
	if !core || function == c.ID || c.f.Since == 0 {
		return nil
	}
	return broken("%s is no query of %s", constant(query), c.f.Name).fixBy("ask %s for it", api.Funcs[function].Name)
}

func queryNotApplicable(c *call) *breach {
	switch query, _, _ := c.query(); {
	case query == api.CL_QUEUE_SIZE && c.ID == api.GetCommandQueueInfo && !c.explained:
		if c.info(c.Args[0], api.CL_QUEUE_PROPERTIES)&api.CL_QUEUE_ON_DEVICE == 0 {
			return broken("only a queue on the device has a CL_QUEUE_SIZE, and this one is on the host").fixBy("ask only queues that have CL_QUEUE_ON_DEVICE")
		}
	case query == api.CL_KERNEL_GLOBAL_WORK_SIZE && c.ID == api.GetKernelWorkGroupInfo:
		if program := c.made(c.made(c.Args[0]).Parent); program.MadeBy != api.CreateProgramWithBuiltInKernels {
			return broken("only a built-in kernel has a CL_KERNEL_GLOBAL_WORK_SIZE, and this one's program is from %s", api.Funcs[program.MadeBy].Name).
				fixBy("leave the query out, or ask for CL_KERNEL_WORK_GROUP_SIZE")
		}
	}
	return nil
}

// fixedSize returns the size of a query's answer, or 0 if that varies or is not known.
func fixedSize(query uint64) uint64 {
	if q := api.FindQuery(uintptr(query)); q != nil && !q.Array && !q.Text {
		return uint64(q.Size)
	}
	return 0
}

func querySize(c *call) *breach {
	query, size, hasBuffer := c.query()
	if !hasBuffer || c.explained {
		return nil
	}
	needed, what := fixedSize(query), ""
	if _, core := answeredBy(query); needed == 0 {
		needed = c.info(c.Args[0], evidence.AnswerSize)
	} else if !core && size < needed {
		return c.undecided() // a vendor may answer with another type
	} else {
		what = " (a " + api.Types[api.FindQuery(uintptr(query)).Type].Name + ")"
	}
	if size >= needed {
		return nil
	}
	return broken("param_value_size is %d, but the answer to %s%s takes %s", size, constant(query), what, bytes(needed)).
		fixBy("pass room for %s; a call with param_value NULL gives the size in param_value_size_ret", bytes(needed))
}

func subGroupInput(c *call) *breach {
	query, _, _ := c.query()
	size, most, wanted := c.arg("input_value_size"), uint64(maxDimensions), "the local size: 1 to 3 size_t values, of 8 bytes each"
	switch query {
	case api.CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, api.CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE:
	case api.CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
		most, wanted = 1, "the number of sub-groups, as a size_t of 8 bytes"
	default:
		return nil
	}
	if c.arg("input_value") != 0 && size > 0 && size <= 8*most && multipleOf(size, 8) {
		return nil
	}
	return broken("%s needs an input, but input_value is %#x and input_value_size %d", constant(query), c.arg("input_value"), size).fixBy("pass %s", wanted)
}

func queryUnsupported(c *call) *breach {
	query, size, hasBuffer := c.query()
	_, core := answeredBy(query)
	switch needed := fixedSize(query); {
	case c.explained:
		return nil
	case c.has("input_value"):
		return c.undecided()
	case !hasBuffer, needed != 0 && size == needed, needed != 0 && size > needed && !core:
	case needed != 0:
		return c.undecided()
	case len(c.asked(c.Args[0], 0, evidence.AnswerSize)) > 0:
		return nil
	}
	b := broken("the driver does not answer the query %s", constant(query)).fixBy("do without the answer, or check the version and the extensions first")
	for _, a := range api.Attributes[:] {
		switch {
		case uint64(a.Query) != query:
		case a.Since > c.Version && c.Version != 0:
			b.cause += ": it needs OpenCL " + a.Since.String() + ", and the platform has " + c.Version.String()
			return b
		case a.Since == 0:
			b.cause += ", which belongs to " + a.Extension
			return b
		}
	}
	return b
}
