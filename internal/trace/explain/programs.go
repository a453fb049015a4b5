package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

func isBuild(id api.ID) bool { return api.Funcs[id].Traits&api.Builds != 0 }

var (
	rebuilds         = only(api.BuildProgram, api.CompileProgram)
	invalidOperation = status(api.CL_INVALID_OPERATION)
	compilerFailures = status(api.CL_BUILD_PROGRAM_FAILURE, api.CL_COMPILE_PROGRAM_FAILURE, api.CL_LINK_PROGRAM_FAILURE)
	optionFailures   = status(api.CL_INVALID_BUILD_OPTIONS, api.CL_INVALID_COMPILER_OPTIONS, api.CL_INVALID_LINKER_OPTIONS)
	buildFailures    = slices.Concat(optionFailures, compilerFailures)
)

// IsBuildFailure reports whether a status says that the compiler or the linker has rejected a program or its options.
func IsBuildFailure(s api.Status) bool { return slices.Contains(buildFailures, s) }

var programRules = []rule{
	{name: "source-string-null", condition: "one of the strings is NULL", trustsStatus: true,
		on: only(api.CreateProgramWithSource), statuses: invalidValue, check: sourceStringNull},
	{name: "binary-empty", condition: "a binary is NULL, or its length is 0",
		on: only(api.CreateProgramWithBinary), statuses: invalidValue, check: binaryEmpty},
	{name: "binary-rejected", condition: "a binary is not valid for its device", nature: Limit, trustsStatus: true,
		on: only(api.CreateProgramWithBinary, api.BuildProgram), statuses: status(api.CL_INVALID_BINARY), check: binaryRejected},
	{name: "il-not-spirv", condition: "il is not SPIR-V", trustsStatus: true,
		on: only(api.CreateProgramWithIL), statuses: invalidValue, check: notSPIRV},
	{condition: "il is malformed, or of a version that the device does not take", on: only(api.CreateProgramWithIL), statuses: invalidValue},
	{name: "built-in-kernel", condition: "no device has a built-in kernel of that name",
		on: only(api.CreateProgramWithBuiltInKernels), statuses: invalidValue, check: builtInKernel},
	{name: "kernels-attached", condition: "kernels of the program are still alive",
		on: rebuilds, statuses: invalidOperation, check: kernelsAttached, accepted: failsElsewhere},
	{name: "build-in-progress", condition: "an earlier build of the program has not finished",
		on: isBuild, statuses: invalidOperation, check: buildInProgress},
	{name: "program-origin", condition: "the program was not made from what this function needs",
		on: only(api.BuildProgram, api.CompileProgram, api.SetProgramSpecializationConstant), statuses: status(api.CL_INVALID_OPERATION, api.CL_INVALID_PROGRAM), check: programOrigin},
	{name: "link-input", condition: "an input program is neither compiled nor a library",
		on: only(api.LinkProgram), statuses: status(api.CL_INVALID_OPERATION, api.CL_INVALID_PROGRAM), check: linkInput},
	{name: "program-not-built", condition: "the program has not been built for the device", trustsStatus: true,
		on: taking("program", "kernel"), statuses: status(api.CL_INVALID_PROGRAM_EXECUTABLE, api.CL_INVALID_KERNEL_NAME), check: programNotBuilt},
	{condition: "spec_size differs from the size of the constant", on: only(api.SetProgramSpecializationConstant), statuses: invalidValue},
	{name: "spec-constant-id", condition: "the program has no constant with that spec_id", trustsStatus: true,
		on: only(api.SetProgramSpecializationConstant), statuses: status(api.CL_INVALID_SPEC_ID), check: specializationID},
}

// sourceStringNull relies on elimination: the status has two other causes, and the rule about empty lists has those.
func sourceStringNull(c *call) *breach {
	if c.explained {
		return nil
	}
	return broken("a string of the source is NULL or empty, with count = %d", c.arg("count")).fixBy("check that the source was read, and that count is the number of strings")
}

// specializationID is the only cause of its status.
func specializationID(c *call) *breach {
	return broken("the program has no specialization constant with the spec_id %d", c.arg("spec_id")).fixBy("pass the number from a SpecId decoration of the SPIR-V")
}

func binaryEmpty(c *call) *breach {
	for _, param := range []string{"lengths", "binaries"} {
		if i := slices.Index(c.list(param), 0); i >= 0 {
			return broken("%s[%d] is 0", param, i).fixBy("give each device a binary and its length; check that the file was read")
		}
	}
	return nil
}

func binaryRejected(c *call) *breach {
	b := broken("the driver does not accept the binary").fixBy("build from source again: a binary fits only the device and the driver version that made it")
	var lengths []uint64
	if c.optionally(func() { lengths = c.list("lengths") }) && len(lengths) == 1 {
		b.cause += " of " + bytes(lengths[0])
	}
	return b
}

func notSPIRV(c *call) *breach {
	const magic, swapped = 0x07230203, 0x03022307
	if c.explained {
		return nil
	}
	if first := number(c.pointee("il", 4)[:4]); first != magic && first != swapped {
		return broken("il begins with %#08x, but SPIR-V begins with %#08x", first, magic).fixBy("pass a SPIR-V module; source goes to clCreateProgramWithSource")
	}
	return nil
}

func semicolonList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ' ' })
}

func builtInKernel(c *call) *breach {
	var offered []string
	for _, device := range c.list("device_list") {
		offered = append(offered, semicolonList(c.infoText(device, api.CL_DEVICE_BUILT_IN_KERNELS))...)
	}
	for _, name := range semicolonList(string(c.pointee("kernel_names", 0))) {
		if c.explained || slices.Contains(offered, name) {
			continue
		}
		if offered == nil {
			return broken("%q is asked for, but the devices have no built-in kernels", name).fixBy("build the kernel from source")
		}
		return broken("no device has the built-in kernel %q", name).fixBy("ask for %s", enumerate(offered, "or"))
	}
	return nil
}

func kernelsAttached(c *call) *breach {
	program := c.arg("program")
	if c.whole(program); c.unknown {
		return nil
	}
	var names, origins []string
	for _, handle := range c.live(api.Kernel) {
		if kernel, _ := c.object(handle); kernel.Parent == program {
			names = append(names, fmt.Sprintf("%q", kernel.Name))
			origins = append(origins, c.origin("the first", handle)...)
		}
	}
	if names == nil {
		return nil
	}
	return broken("the program cannot be built again while it has %s: %s", text.Count(len(names), "live kernel"), enumerate(names, "and")).
		with(origins[:min(len(origins), 1)]...).fixBy("release the kernels first, or make a new program")
}

// programs lists the programs that a build works on.
func (c *call) programs() (list []handle) {
	for _, h := range c.handles() {
		if h.Name == "program" || h.Name == "input_programs" {
			list = append(list, h)
		}
	}
	return list
}

// buildAnswers returns what the driver said of a program for each of its devices.
func (c *call) buildAnswers(program uint64, query uint32) (list [][]byte) {
	for _, a := range c.answers {
		if a.Handle == program && a.Query == query {
			list = append(list, a.data)
		}
	}
	c.unknown = c.unknown || list == nil
	return list
}

func (c *call) anyBuildState(program uint64, query uint32, states ...int32) bool {
	return slices.ContainsFunc(c.buildAnswers(program, query), func(data []byte) bool { return slices.Contains(states, int32(number(data))) })
}

func buildInProgress(c *call) *breach {
	return firstBreach(c, c.programs(), func(h handle) *breach {
		if !c.anyBuildState(h.value, api.CL_PROGRAM_BUILD_STATUS, api.CL_BUILD_IN_PROGRESS) {
			return nil
		}
		return broken("an earlier build of %s is still running", h).fixBy("wait for its callback, or build without one")
	})
}

func programOrigin(c *call) *breach {
	madeBy := c.made(c.arg("program")).MadeBy
	fromIL := madeBy == api.CreateProgramWithIL || madeBy == api.CreateProgramWithILKHR
	b := broken("the program is from %s", api.Funcs[madeBy].Name)
	switch {
	case c.ID == api.SetProgramSpecializationConstant && !fromIL:
		b.cause += ", and only SPIR-V has specialization constants"
		return b.fixBy("use clCreateProgramWithIL, or a -D option for source")
	case c.ID == api.CompileProgram && madeBy != api.CreateProgramWithSource && !fromIL:
		b.cause += ", and has no source to compile"
		return b.fixBy("make it from source; pass a compiled binary straight to clLinkProgram, and an executable to clBuildProgram")
	case c.ID == api.BuildProgram && (madeBy == api.LinkProgram || madeBy == api.CreateProgramWithBuiltInKernels):
		b.cause += ", and such a program is not built again"
		return b.fixBy("leave the build out, and create its kernels at once")
	}
	return nil
}

func linkInput(c *call) *breach {
	const fix = "compile each input with clCompileProgram, and check its status, before the link"
	return firstBreach(c, c.programs(), func(h handle) *breach {
		var state string
		switch outcome := c.notes(h.value).build; {
		case outcome == buildFailed:
			state = "failed to compile"
		case outcome == built:
			state = "is an executable already"
		case outcome == compiled || c.anyBuildState(h.value, api.CL_PROGRAM_BINARY_TYPE, api.CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, api.CL_PROGRAM_BINARY_TYPE_LIBRARY):
			return nil
		case c.anyBuildState(h.value, api.CL_PROGRAM_BINARY_TYPE, api.CL_PROGRAM_BINARY_TYPE_EXECUTABLE):
			state = "is an executable already"
		default:
			state = "has not been compiled"
		}
		b := broken("%s %s, and only compiled objects and libraries can be linked", h, state).with(c.origin(h.String(), h.value)...).fixBy(fix)
		b.Unbuilt = h.value
		return b
	})
}

// programNotBuilt is the only cause of its status. The facts say why there is no executable.
func programNotBuilt(c *call) *breach {
	if c.has("kernel") {
		name := "the queue's device"
		c.optionally(func() { name = c.deviceName(c.device()) })
		return broken("the kernel's program has not been built for %s", name).fixBy("name that device in clBuildProgram, or pass NULL to build for all")
	}
	program := c.arg("program")
	if c.Status == api.CL_INVALID_KERNEL_NAME && !c.lacksExecutable(program) { // which is Oclgrind's status for it
		return nil
	}
	says := func(query uint32, states ...int32) (yes bool) {
		c.optionally(func() { yes = c.anyBuildState(program, query, states...) })
		return yes
	}
	b := broken("the program has no executable")
	b.Unbuilt = program
	switch outcome := c.notes(program).build; {
	case says(api.CL_PROGRAM_BUILD_STATUS, api.CL_BUILD_IN_PROGRESS):
		b.cause += ": its build is still running"
		return b.fixBy("wait for the build's callback")
	case outcome == buildFailed || says(api.CL_PROGRAM_BUILD_STATUS, api.CL_BUILD_ERROR):
		b.cause += ": its build failed"
		return b.fixBy("check the status of the build, and read CL_PROGRAM_BUILD_LOG")
	case outcome == compiled || says(api.CL_PROGRAM_BINARY_TYPE, api.CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, api.CL_PROGRAM_BINARY_TYPE_LIBRARY):
		b.cause += ": it is a compiled object or a library"
		return b.fixBy("link it with clLinkProgram, and use the program that this returns")
	case outcome == built:
		return nil
	}
	return b.fixBy("call clBuildProgram first, even for a program from a binary")
}

// lacksExecutable reports whether the history shows that a program from source has not been built.
func (c *call) lacksExecutable(program uint64) (lacks bool) {
	known := c.optionally(func() {
		lacks = c.made(program).MadeBy == api.CreateProgramWithSource && c.whole(program).build <= compiled
	})
	return known && lacks
}
