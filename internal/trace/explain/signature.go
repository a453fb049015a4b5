package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// parameter is what a kernel declares for one argument. A field that is not known is zero.
type parameter struct {
	index         uint64
	name, kind    string // kind is the type, such as "float4" or "int*"
	space, access uint64 // CL_KERNEL_ARG_ADDRESS_ and CL_KERNEL_ARG_ACCESS_ values
}

// String returns "argument 1 (int factor)", or "argument 1".
func (p parameter) String() string {
	if p.name == "" {
		return fmt.Sprintf("argument %d", p.index)
	}
	space := map[uint64]string{api.CL_KERNEL_ARG_ADDRESS_GLOBAL: "global ", api.CL_KERNEL_ARG_ADDRESS_LOCAL: "local ", api.CL_KERNEL_ARG_ADDRESS_CONSTANT: "constant "}[p.space]
	if !strings.HasSuffix(p.kind, "*") {
		space = ""
	}
	return fmt.Sprintf("argument %d (%s%s %s)", p.index, space, p.kind, p.name)
}

// parameter describes one of a kernel's parameters as far as it can: from the driver, or else from the source.
func (c *call) parameter(kernel, index uint64) parameter {
	p := parameter{index: index}
	known := c.optionally(func() {
		p.name = text.BeforeNUL(c.asked(kernel, index, api.CL_KERNEL_ARG_NAME))
		p.kind = text.BeforeNUL(c.asked(kernel, index, api.CL_KERNEL_ARG_TYPE_NAME))
		p.space = number(c.asked(kernel, index, api.CL_KERNEL_ARG_ADDRESS_QUALIFIER))
		p.access = number(c.asked(kernel, index, api.CL_KERNEL_ARG_ACCESS_QUALIFIER))
	})
	if known && p.kind != "" {
		return p
	}
	if declared := c.declared(kernel); index < uint64(len(declared)) {
		return declared[index]
	}
	return parameter{index: index}
}

func (c *call) source(program uint64) string {
	if c.History == nil {
		return ""
	}
	return c.History.Source(program)
}

// declared returns a kernel's parameters as its source has them. It returns nil unless the source
// leaves no doubt: it has one such declaration, with as many parameters as the driver counts.
func (c *call) declared(kernel uint64) []parameter {
	var count uint64
	if !c.optionally(func() { count = c.info(kernel, api.CL_KERNEL_NUM_ARGS) }) {
		return nil
	}
	o, ok := c.object(kernel)
	program := &c.fetched
	if ok {
		program = c.notes(o.Parent)
	}
	switch {
	case program.kernels != nil:
	case c.KernelSource != nil:
		program.kernels = declarations(c.KernelSource(kernel))
	default:
		program.kernels = declarations(c.source(o.Parent))
	}
	if lists := program.kernels[c.nameOf(kernel, api.CL_KERNEL_FUNCTION_NAME)]; len(lists) == 1 {
		if parameters := parseParameters(lists[0]); uint64(len(parameters)) == count {
			return parameters
		}
	}
	return nil
}

var (
	commentOrString = text.Pattern(`(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|\\\r?\n`)
	attribute       = text.Pattern(`__attribute__\s*\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)`)
	kernelHead      = text.Pattern(`kernel\s+void\s+(\w+)\s*\(([^()]*)\)`)
	token           = text.Pattern(`\w+|\S`)
	identifier      = text.Pattern(`^[A-Za-z_]\w*$`)
)

func withoutNoise(source string) string {
	return attribute().ReplaceAllString(commentOrString().ReplaceAllString(source, " "), " ")
}

// declarations returns the different parameter lists with which a source declares each kernel.
func declarations(source string) map[string][]string {
	lists := map[string][]string{}
	for _, match := range kernelHead().FindAllStringSubmatch(withoutNoise(source), -1) {
		name, list := match[1], strings.Join(token().FindAllString(match[2], -1), " ")
		lists[name] = slices.Compact(append(lists[name], list))
	}
	return lists
}

// definesFunction reports whether the source has a plain function with a name, and no kernel.
func definesFunction(source, name string) bool {
	return identifier().MatchString(name) && regexp.MustCompile(`(?m)^\s*void\s+`+name+`\s*\(`).MatchString(withoutNoise(source))
}

var (
	addressSpaces = map[string]uint64{
		"global": api.CL_KERNEL_ARG_ADDRESS_GLOBAL, "local": api.CL_KERNEL_ARG_ADDRESS_LOCAL,
		"constant": api.CL_KERNEL_ARG_ADDRESS_CONSTANT, "private": api.CL_KERNEL_ARG_ADDRESS_PRIVATE,
	}
	accessQualifiers = map[string]uint64{
		"read_only": api.CL_KERNEL_ARG_ACCESS_READ_ONLY, "write_only": api.CL_KERNEL_ARG_ACCESS_WRITE_ONLY, "read_write": api.CL_KERNEL_ARG_ACCESS_READ_WRITE,
	}
)

// parseParameters reads a list whose tokens are parted by single spaces. It returns nil for anything but plain declarations.
func parseParameters(list string) (parameters []parameter) {
	if strings.Contains(list, "#") {
		return nil
	}
	for declaration := range strings.SplitSeq(list, ",") {
		p := parameter{index: uint64(len(parameters))}
		declaration, _, isArray := strings.Cut(declaration, "[")
		var rest []string
		for word := range strings.FieldsSeq(declaration) {
			switch bare := strings.Trim(word, "_"); {
			case addressSpaces[bare] != 0:
				p.space = addressSpaces[bare]
			case accessQualifiers[bare] != 0:
				p.access = accessQualifiers[bare]
			case bare != "const" && bare != "restrict" && bare != "volatile":
				rest = append(rest, word)
			}
		}
		if len(rest) < 2 || !identifier().MatchString(rest[len(rest)-1]) {
			return nil
		}
		p.name, p.kind = rest[len(rest)-1], strings.ReplaceAll(strings.Join(rest[:len(rest)-1], " "), " *", "*")
		if isArray {
			p.kind += "*"
		}
		parameters = append(parameters, p)
	}
	return parameters
}

// passing is the way in which an argument is given.
type passing uint8

const (
	unknownPassing passing = iota // a macro or a typedef may hide it
	asNumber
	asBuffer
	asLocal
	asImage
	asSampler
	asQueue
)

func (p parameter) passing() passing {
	switch {
	case p.space == api.CL_KERNEL_ARG_ADDRESS_LOCAL:
		return asLocal
	case strings.HasPrefix(p.kind, "image") && strings.HasSuffix(p.kind, "_t"):
		return asImage
	case p.kind == "sampler_t":
		return asSampler
	case p.kind == "queue_t":
		return asQueue
	case strings.HasSuffix(p.kind, "*") && (p.space == api.CL_KERNEL_ARG_ADDRESS_GLOBAL || p.space == api.CL_KERNEL_ARG_ADDRESS_CONSTANT):
		return asBuffer
	case numberSize(p.kind) != 0:
		return asNumber
	}
	return unknownPassing
}

var scalarSizes = map[string]uint64{"char": 1, "short": 2, "int": 4, "long": 8, "half": 2, "float": 4, "double": 8}

// hostType returns the host's name for a scalar or a vector type.
func hostType(kind string) string { return "cl_" + strings.Replace(kind, "unsigned ", "u", 1) }

// numberSize returns the size of a scalar or a vector type, or 0 for any other.
func numberSize(kind string) uint64 {
	kind = strings.TrimPrefix(strings.TrimPrefix(hostType(kind), "cl_"), "u")
	scalar := strings.TrimRight(kind, "0123456789")
	switch width, _ := strconv.ParseUint(kind[len(scalar):], 10, 8); {
	case scalar == kind:
		return scalarSizes[scalar]
	case width == 3:
		return 4 * scalarSizes[scalar]
	case width > 1 && width <= 16 && powerOfTwo(width):
		return width * scalarSizes[scalar]
	}
	return 0
}

// Declaration is a kernel's parameter as its source has it.
type Declaration struct {
	Name, Type string
	Space      uint64 // a CL_KERNEL_ARG_ADDRESS_ value, or 0
}

// Declared returns a kernel's parameters, for a driver that does not tell them. It returns nil unless the source has one plain declaration.
func Declared(source, kernel string) (all []Declaration) {
	if lists := declarations(source)[kernel]; len(lists) == 1 {
		for _, p := range parseParameters(lists[0]) {
			all = append(all, Declaration{p.name, p.kind, p.space})
		}
	}
	return all
}

// ParameterName returns the name of a kernel's parameter, or "".
func ParameterName(h History, kernel, index uint64) string {
	return newCall(&Call{History: h}).parameter(kernel, index).name
}

// TakesNumber reports whether a kernel's parameter is a scalar or a vector, and whether that is known.
func TakesNumber(h History, kernel, index uint64) (isNumber, known bool) {
	passing := newCall(&Call{History: h}).parameter(kernel, index).passing()
	return passing == asNumber, passing != unknownPassing
}
