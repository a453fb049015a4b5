package explain

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
)

var invalidValue = status(api.CL_INVALID_VALUE)

// parameterRules are about pointers and counts, whatever the function does with them.
var parameterRules = []rule{
	{name: check.EmptyList.Rule(), condition: "a list that must have elements is NULL or empty",
		on: listedIn(requiredLists), statuses: invalidValue, check: emptyList},
	{name: "list-count", condition: "a list and its count disagree",
		on: listedIn(optionalLists), statuses: invalidValue, check: listCount, accepted: failsElsewhere},
	{name: "null-pointer", condition: "a pointer that the function needs is NULL",
		on: needsPointers, statuses: status(api.CL_INVALID_VALUE, api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, api.CL_INVALID_IMAGE_DESCRIPTOR), check: nullPointer, accepted: failsElsewhere},
	{name: "user-data-without-callback", condition: "user_data is given without pfn_notify",
		on: only(api.CreateContext, api.CreateContextFromType, api.BuildProgram, api.CompileProgram, api.LinkProgram), statuses: invalidValue, check: userDataAlone},
	{name: "no-room-for-results", condition: "the list for the results has no entries, or neither the list nor its length is asked for",
		on: only(api.GetPlatformIDs, api.GetDeviceIDs, api.GetSupportedImageFormats), statuses: invalidValue, check: noRoomForResults},
}

// parameters names some parameters of each function.
type parameters map[api.ID][]string

func listedIn(p parameters) selector { return func(id api.ID) bool { return p[id] != nil } }

var requiredLists = parameters{
	api.CreateContext:                   {"devices"},
	api.CreateProgramWithSource:         {"strings"},
	api.CreateProgramWithBinary:         {"device_list"},
	api.CreateProgramWithBuiltInKernels: {"device_list"},
	api.CreateProgramWithIL:             {"il"},
	api.LinkProgram:                     {"input_programs"},
	api.WaitForEvents:                   {"event_list"},
	api.EnqueueWaitForEvents:            {"event_list"},
	api.EnqueueMigrateMemObjects:        {"mem_objects"},
	api.EnqueueSVMMigrateMem:            {"svm_pointers"},
}

var optionalLists = parameters{
	api.BuildProgram:        {"device_list"},
	api.CompileProgram:      {"device_list", "input_headers", "header_include_names"},
	api.LinkProgram:         {"device_list"},
	api.EnqueueNativeKernel: {"args", "mem_list", "args_mem_loc"},
	api.EnqueueSVMFree:      {"svm_pointers"},
}

// requiredEverywhere are the pointers that no core function lets be NULL.
var requiredEverywhere = []string{
	"ptr", "origin", "src_origin", "dst_origin", "buffer_origin", "host_origin", "region", "pattern", "fill_color",
	"image_format", "image_desc", "buffer_create_info", "kernel_name", "kernel_names", "binaries", "user_func", "spec_value",
	"svm_ptr", "src_ptr", "dst_ptr", "host_timestamp", "device_timestamp", "suggested_local_work_size",
}

var requiredPointers = parameters{
	api.CreateProgramWithBinary:        {"lengths"},
	api.CreateSubDevices:               {"properties"},
	api.EnqueueMapImage:                {"image_row_pitch"},
	api.EnqueueMarker:                  {"event"},
	api.SetEventCallback:               {"pfn_notify"},
	api.SetMemObjectDestructorCallback: {"pfn_notify"},
	api.SetContextDestructorCallback:   {"pfn_notify"},
	api.SetProgramReleaseCallback:      {"pfn_notify"},
}

func needsPointers(id api.ID) bool {
	return taking(requiredEverywhere...)(id) || requiredPointers[id] != nil
}

// countOf returns the name and the value of the parameter that gives a list's length.
func (c *call) countOf(list string) (string, uint64) {
	i := c.f.Params[c.f.Index(list)].Count
	return c.f.Params[i].Name, c.Args[i]
}

func emptyList(c *call) *breach {
	for _, list := range requiredLists[c.ID] {
		var b *breach
		switch name, count := c.countOf(list); {
		case c.arg(list) == 0:
			b = broken("%s is NULL, with %s = %d", list, name, count)
		case count == 0:
			b = broken("%s is 0, and %s may not be empty", name, list)
		default:
			continue
		}
		if c.ID == api.CreateContext {
			b.Missing = api.Device
		}
		return b.fixBy("%s", check.EmptyList.Fix())
	}
	return nil
}

func listCount(c *call) *breach { return firstBreach(c, optionalLists[c.ID], c.countAgrees) }

func (c *call) countAgrees(list string) *breach {
	switch name, count := c.countOf(list); {
	case c.arg(list) == 0 && count != 0:
		return broken("%s is %d, but %s is NULL", name, count, list).fixBy("pass the list, or 0 as %s", name)
	case c.arg(list) != 0 && count == 0:
		return broken("%s is 0, but %s is not NULL", name, list).fixBy("pass NULL for an empty list, or else its length as %s", name)
	}
	return nil
}

func nullPointer(c *call) *breach {
	for i := range c.f.Params {
		name := c.f.Params[i].Name
		if c.Args[i] != 0 || !slices.Contains(requiredEverywhere, name) && !slices.Contains(requiredPointers[c.ID], name) {
			continue
		}
		b := broken("%s is NULL", name).fixBy("pass a valid pointer as %s: the function has no default for it", name)
		switch name {
		case "origin", "src_origin", "dst_origin", "buffer_origin", "host_origin":
			b.fixBy("pass three numbers as %s, such as {0, 0, 0}", name)
		case "ptr", "svm_ptr", "src_ptr", "dst_ptr":
			b.fixBy("check that the allocation behind %s succeeded, and is not empty", name)
			b.MissingPointer = true
		}
		return b
	}
	return nil
}

func userDataAlone(c *call) *breach {
	if c.arg("pfn_notify") != 0 || c.arg("user_data") == 0 {
		return nil
	}
	return broken("user_data is %#x, but pfn_notify is NULL", c.arg("user_data")).fixBy("pass NULL as user_data, or give a callback")
}

func noRoomForResults(c *call) *breach {
	entries := c.f.Index("num_entries")
	list, length := c.f.Params[entries+1].Name, c.f.Params[entries+2].Name
	switch {
	case c.Args[entries] == 0 && c.arg(list) != 0:
		return broken("num_entries is 0, but %s is not NULL", list).fixBy("pass the length of %s, or NULL to ask only for %s", list, length)
	case c.arg(list) == 0 && c.arg(length) == 0 && c.ID != api.GetSupportedImageFormats:
		return broken("%s and %s are both NULL", list, length).fixBy("pass at least one of them")
	}
	return nil
}
