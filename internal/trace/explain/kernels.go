package explain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// kernelRules are about making kernels.
var kernelRules = []rule{
	{name: "kernel-name", condition: "the program has no kernel of that name", trustsStatus: true,
		on: only(api.CreateKernel), statuses: status(api.CL_INVALID_KERNEL_NAME), check: kernelName},
	{name: "kernel-count", condition: "num_kernels is less than the number of kernels in the program",
		on: only(api.CreateKernelsInProgram), statuses: invalidValue, check: kernelCount},
	{name: "kernel-definition", condition: "the kernel's parameters differ between the program's devices", trustsStatus: true,
		on: only(api.CreateKernel), statuses: status(api.CL_INVALID_KERNEL_DEFINITION), check: kernelDefinition},
}

func (c *call) kernelNames() []string {
	return semicolonList(c.infoText(c.arg("program"), api.CL_PROGRAM_KERNEL_NAMES))
}

func kernelName(c *call) *breach {
	if c.explained {
		return nil
	}
	name := string(c.pointee("kernel_name", 0))
	b := broken("the program has no kernel %q", name).fixBy("pass the name of a function that is declared with the qualifier kernel")
	var names []string
	if !c.optionally(func() { names = c.kernelNames() }) {
		return b // the status has no other cause
	}
	switch {
	case slices.Contains(names, name):
		return nil
	case len(names) == 0:
		b.cause += ", nor any other"
	default:
		b.cause += ": it has " + enumerate(mapped(names, strconv.Quote), "and")
		b.fixBy("pass one of those names, such as %q", cmp.Or(closest(name, names), names[0]))
	}
	source := c.source(c.arg("program"))
	declared := len(declarations(source)[name]) > 0
	renamed := slices.ContainsFunc(names, func(other string) bool {
		return other == "_cl_"+name || strings.HasPrefix(other, "_Z"+strconv.Itoa(len(name))+name)
	})
	switch {
	case renamed || isBuiltIn(name) && (declared || source == ""):
		b.cause += "; " + name + " is a built-in function of OpenCL C, and a kernel of that name clashes with it"
		b.fixBy("rename the kernel, as to %s_kernel, in the source and in this call", name)
	case declared:
		b.with("The source declares that kernel, so an #if or a macro may have removed or renamed it.")
	case definesFunction(source, name):
		b.with("The source has a function of that name, without the qualifier kernel.").fixBy("declare it as: kernel void %s(...)", name)
	}
	return b
}

// builtIns are the functions of OpenCL C whose names are likely to be given to a kernel.
var builtIns = strings.Fields(`abs abs_diff acos add_sat all any asin atan atan2 barrier bitselect cbrt ceil clamp clz copysign cos cosh cross ctz degrees
	distance dot erf erfc exp exp2 exp10 fabs fdim floor fma fmax fmin fmod fract frexp hadd hypot isequal isfinite isinf isnan ldexp length lgamma log log2 log10
	mad mad24 max min mix modf mul24 mul_hi nan normalize popcount pow pown prefetch printf radians remainder rint rootn rotate round rsqrt select shuffle
	shuffle2 sign sin sincos sinh smoothstep sqrt step sub_sat tan tanh tgamma trunc upsample`)

func isBuiltIn(name string) bool { return slices.Contains(builtIns, name) }

// kernelDefinition is the only cause of its status.
func kernelDefinition(c *call) *breach {
	return broken("the kernel %q has different parameters on different devices of the program", c.pointee("kernel_name", 0)).
		fixBy("keep #if out of its parameters, or make a program for each device")
}

func kernelCount(c *call) *breach {
	room, count := c.arg("num_kernels"), uint64(len(c.kernelNames()))
	if c.arg("kernels") == 0 || room >= count {
		return nil
	}
	return broken("num_kernels is %d, but the program has %s", room, text.Count(count, "kernel")).fixBy("pass room for %d", count)
}

// closest returns the candidate that a word is most likely a misspelling of, or "".
func closest(word string, candidates []string) string {
	const maxLength = 256
	best, bestDistance := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		if len(word) > maxLength || len(candidate) > maxLength {
			continue
		}
		if d := editDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replaced := diagonal
			if a[i] != b[j] {
				replaced++
			}
			diagonal, row[j+1] = row[j+1], min(replaced, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
