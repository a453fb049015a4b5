package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

// No query gives the size of a kernel's parameter. For a typedef, a macro or a struct it is worked out from the
// source, as long as that has just one plain definition of each name.

// layout is how a type lies in a device's memory. Its size is 0 if that is not known.
type layout struct {
	size, alignment uint64
	number          string   // the scalar or vector type that it stands for, if any
	members         []string // of a struct, each with its offset
	numbers         *element.Type
}

// definitions has the different meanings that a program gives to each name: a type, a number, or the body of a struct.
type definitions map[string][]string

var (
	typeAlias   = text.Pattern(`typedef\s+([^;{}]+?)\s*\b(\w+)\s*;`)
	macro       = text.Pattern(`(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]*(.*?)[ \t\r]*$`)
	macroOption = text.Pattern(`-D\s*(\w+)=?(\S*)`)
	structure   = text.Pattern(`struct\s*(\w*)\s*(\{[^{}]*\})\s*(\w*)`)
	bodyEnd     = text.Pattern(`\}\s*(\w+)\s*;`)
	declarator  = text.Pattern(`^\s*([\w\s]*?)\s*\b(\w+)\s*(?:\[\s*(\w+)\s*\])?\s*$`)
)

// layoutAttributes are words that may change the size of a type.
var layoutAttributes = []string{"packed", "pack(", "pack (", "aligned(", "aligned (", "aligned_", "aligned)", "vector_type", "vector_size"}

// findDefinitions returns nil for a source with one of the layoutAttributes.
func findDefinitions(source, options string) definitions {
	d, plain := definitions{}, withoutNoise(source)
	if slices.ContainsFunc(layoutAttributes, func(word string) bool { return strings.Contains(source, word) }) {
		return nil
	}
	define := func(name, meaning string) {
		if meaning = strings.Join(strings.Fields(meaning), " "); !slices.Contains(d[name], meaning) {
			d[name] = append(d[name], meaning)
		}
	}
	for _, m := range typeAlias().FindAllStringSubmatch(plain, -1) {
		define(m[2], m[1])
	}
	for _, m := range slices.Concat(macro().FindAllStringSubmatch(plain, -1), macroOption().FindAllStringSubmatch(options, -1)) {
		define(m[1], m[2])
	}
	for _, m := range structure().FindAllStringSubmatch(plain, -1) {
		define("struct "+m[1], m[2])
		define(m[3], m[2])
	}
	// A union, an enum or a struct with another inside it may define one of those names too.
	ends := map[string]int{}
	for _, m := range bodyEnd().FindAllStringSubmatch(plain, -1) {
		if ends[m[1]]++; ends[m[1]] > 1 || !strings.HasPrefix(d.meaning(m[1]), "{") {
			define(m[1], "")
		}
	}
	return d
}

func (d definitions) meaning(name string) string {
	if len(d[name]) != 1 || name == "" {
		return ""
	}
	return d[name][0]
}

// layoutOf spends one of its steps on each name, so that definitions in a circle come to an end.
func (d definitions) layoutOf(kind string, steps *int) layout {
	*steps--
	switch size := numberSize(kind); {
	case kind == "" || d == nil || *steps < 0:
		return layout{}
	case size != 0 && d[kind] == nil:
		return layout{size: size, alignment: size, number: kind, numbers: element.BuiltIn(element.Plain(kind))}
	case strings.HasPrefix(kind, "{"):
		return d.structLayout(strings.Trim(kind, "{} "), steps)
	}
	return d.layoutOf(d.meaning(kind), steps)
}

func (d definitions) structLayout(body string, steps *int) (l layout) {
	l.numbers = new(element.Type)
	for declaration := range strings.SplitSeq(strings.TrimSuffix(body, ";"), ";") {
		var member layout
		for i, part := range strings.Split(declaration, ",") {
			m := declarator().FindStringSubmatch(part)
			if m == nil {
				return layout{}
			}
			if i == 0 {
				member = d.layoutOf(m[1], steps)
			}
			count := d.arrayLength(m[3])
			if member.size == 0 || count == 0 {
				return layout{}
			}
			offset := roundUp(l.size, member.alignment)
			l.members = append(l.members, fmt.Sprintf("%q at byte %d", m[2], offset))
			l.numbers.AddMember("."+m[2], offset, product(member.size, count), member.numbers)
			l.size, l.alignment = sum(offset, product(member.size, count)), max(l.alignment, member.alignment)
		}
	}
	l.size = roundUp(l.size, l.alignment)
	l.numbers.Size = l.size
	return l
}

// LayoutOf returns the layout of a type in a program, or nil unless the source leaves no doubt about it.
func LayoutOf(kind, source, options string) *element.Type {
	if strings.Contains(source+options, "include") {
		return nil
	}
	return findDefinitions(source, options).layoutOf(kind, new(1000)).numbers
}

// arrayLength returns 1 for "", and 0 for a length that is not known.
func (d definitions) arrayLength(length string) uint64 {
	if length == "" {
		return 1
	}
	if defined := d.meaning(length); defined != "" {
		length = defined
	}
	n, _ := strconv.ParseUint(length, 0, 32)
	return n
}

// layoutOf returns the layout of a type in the program of the call's kernel.
func (c *call) layoutOf(kind string) layout {
	if kind == "" {
		return layout{}
	}
	kernel, _ := c.object(c.arg("kernel"))
	program, steps := c.notes(kernel.Parent), 1000
	if !program.typesFound {
		program.types, program.typesFound = findDefinitions(c.source(kernel.Parent), program.options), true
	}
	return program.types.layoutOf(kind, &steps)
}
