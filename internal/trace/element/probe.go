package element

import (
	"encoding/binary"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// A driver names a parameter's type as the source spells it, which may be a typedef that depends on macros. Only the compiler
// knows what that stands for. So a kernel is added to the source, which reports the type, its size and the places of its members.

// Prober finds the types of a program.
type Prober struct {
	Source string
	// Run builds a source with the program's options, and launches its ProbeKernel once on a buffer of some size.
	// It returns the buffer's content, or nil.
	Run func(source string, size uint64) []byte

	known map[string]*Type
}

// ProbeKernel is the name of the kernel that a Prober adds.
const ProbeKernel = "cleat_probe"

const (
	maxFields = 1 << 12 // in a type; one with more is compared as bytes
	maxProbes = 32      // of one program, since each takes a build
)

var typeName = text.Pattern(`^((struct|union|enum) )?\w+$`)

// Type returns the type that a parameter points at, or nil if that cannot be found.
func (p *Prober) Type(name string) *Type {
	name = Plain(name)
	if t := BuiltIn(name); t != nil || p.Source == "" || !typeName().MatchString(name) || name == "void" {
		return t
	}
	if t, asked := p.known[name]; asked || len(p.known) == maxProbes {
		return t
	}
	if p.known == nil {
		p.known = map[string]*Type{}
	}
	p.known[name] = nil // a struct may hold a pointer to itself
	members := findMembers(p.Source, name)
	answers := p.ask(name, members)
	if answers == nil && members != nil { // the members may be those of another branch of the source
		members, answers = nil, p.ask(name, nil)
	}
	if answers != nil && answers[0] != 0 && answers[0] < 1<<30 {
		p.known[name] = p.assemble(name, members, answers)
	}
	return p.known[name]
}

// builtIns lists the names that a probe tries. Its answer is an index in this list, plus one.
func builtIns() (names []string) {
	for _, scalar := range scalarNames {
		for _, width := range widths {
			names = append(names, scalar+width)
		}
	}
	return names
}

// ask returns the type's size and its place among the builtIns, and then the offset and the size of each member. It returns nil if the probe fails.
func (p *Prober) ask(name string, members []member) []uint64 {
	var source strings.Builder
	fmt.Fprintf(&source, "%s\n\nkernel void %s(global uint *cleat_out) {\ncleat_out[0] = sizeof(%s);\ncleat_out[1] = 0;\n", p.Source, ProbeKernel, name)
	for i, builtIn := range builtIns() {
		line := fmt.Sprintf("if (__builtin_types_compatible_p(%s, %s)) cleat_out[1] = %d;\n", name, builtIn, i+1)
		if extension := map[byte]string{'h': "cl_khr_fp16", 'd': "cl_khr_fp64"}[builtIn[0]]; extension != "" {
			line = fmt.Sprintf("#ifdef %s\n#pragma OPENCL EXTENSION %[1]s : enable\n%s#endif\n", extension, line)
		}
		source.WriteString(line)
	}
	for i, m := range members {
		fmt.Fprintf(&source, "cleat_out[%d] = __builtin_offsetof(%s, %s);\ncleat_out[%d] = sizeof(((global %[2]s *)0)->%[3]s);\n", 2*i+2, name, m.name, 2*i+3)
	}
	data := p.Run(source.String()+"}\n", uint64(8+8*len(members)))
	var answers []uint64
	for word := range slices.Chunk(data, 4) {
		answers = append(answers, uint64(binary.LittleEndian.Uint32(word)))
	}
	return answers
}

func (p *Prober) assemble(name string, members []member, answers []uint64) *Type {
	if names := builtIns(); answers[1] != 0 && answers[1] <= uint64(len(names)) {
		return BuiltIn(names[answers[1]-1])
	}
	t := &Type{Name: name, Size: answers[0]}
	if members == nil {
		t.AddMember("", 0, t.Size, nil)
	}
	for i, m := range members {
		t.AddMember("."+m.name, answers[2*i+2], answers[2*i+3], p.Type(m.kind))
	}
	if len(t.Fields) > maxFields {
		t.Fields = nil
	}
	return t
}

// AddMember takes one value or an array. Without their type, it takes bytes.
func (t *Type) AddMember(name string, offset, size uint64, of *Type) {
	if of == nil || of.Fields == nil || size%of.Size != 0 {
		of = Bytes
	}
	for i := uint64(0); i < size/of.Size && len(t.Fields) <= maxFields; i++ {
		path := name
		if of == Bytes {
			path = fmt.Sprintf("%s, byte %d", name, i)
		} else if size > of.Size {
			path = fmt.Sprintf("%s[%d]", name, i)
		}
		for _, f := range of.Fields {
			t.Fields = append(t.Fields, Field{path + f.Name, offset + i*of.Size + f.Offset, f.Scalar})
		}
	}
}

type member struct{ kind, name string }

var (
	noise      = text.Pattern(`(?s)/\*.*?\*/|//[^\n]*|__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)`)
	structure  = text.Pattern(`struct\s*(\w*)\s*\{([^{}]*)\}\s*(\w*)`)
	declarator = text.Pattern(`^\s*([\w\s]*?)\s*\b(\w+)\s*(?:\[[^\]]*\]\s*)*$`)
)

// findMembers returns nil unless the source has a plain struct of that name.
func findMembers(source, name string) (members []member) {
	source = noise().ReplaceAllString(source, " ")
	if alias := regexp.MustCompile(`typedef\s+struct\s+(\w+)\s+` + name + `\s*;`).FindStringSubmatch(source); alias != nil {
		name = "struct " + alias[1]
	}
	all := structure().FindAllStringSubmatch(source, -1)
	i := slices.IndexFunc(all, func(s []string) bool { return s[3] == name || "struct "+s[1] == name })
	if i < 0 {
		return nil
	}
	for declaration := range strings.SplitSeq(strings.TrimRight(all[i][2], "; \t\r\n"), ";") {
		kind := ""
		for part := range strings.SplitSeq(declaration, ",") {
			match := declarator().FindStringSubmatch(part)
			if match == nil || len(members) == maxFields {
				return nil
			}
			if kind == "" {
				kind = match[1]
			}
			members = append(members, member{kind, match[2]})
		}
	}
	return members
}
