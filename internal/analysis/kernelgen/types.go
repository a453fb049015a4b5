package kernelgen

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

// goType is a type as the output spells it.
type goType struct {
	name      string
	alignment uint64 // in Go
}

func scalarType(s element.Scalar) goType {
	kind := map[element.Kind]string{element.Signed: "int", element.Unsigned: "uint", element.Float: "float"}[s.Kind]
	if s.Kind == element.Float && s.Size == 2 { // Go has no half
		kind = "uint"
	}
	return goType{fmt.Sprint(kind, 8*s.Size), s.Size}
}

// goTypeOf declares a struct or an enum when it first meets one. One without a name takes the hint.
// An error completes the sentence "Go cannot express".
func (g *generator) goTypeOf(t *clc.Type, hint string) (goType, error) {
	switch t.Kind {
	case clc.Number:
		return scalarType(t.Scalar), nil
	case clc.Vector, clc.Array:
		inner, err := g.goTypeOf(t.Element, hint)
		return goType{fmt.Sprintf("[%d]%s", t.Size/max(t.Element.Size, 1), inner.name), inner.alignment}, err
	case clc.Struct, clc.Enum:
		return g.namedType(t, hint)
	case clc.Pointer:
		return goType{}, errors.New("a pointer in the device's memory: use an index, or a ulong for an address of shared memory")
	case clc.Void:
		return goType{}, errors.New("a type without members")
	}
	advice := map[string]string{"a bool": ", whose size OpenCL leaves open: use uchar or int", "a bit-field": ", which OpenCL does not allow: use masks",
		"a union": ": use its largest member, and as_type in the kernel"}
	return goType{}, fmt.Errorf("%s%s", t.Name, advice[t.Name])
}

func (g *generator) namedType(t *clc.Type, hint string) (goType, error) {
	if known, ok := g.types[t]; ok {
		return known, nil
	}
	_, tag, _ := strings.Cut(t.Name, " ")
	wanted, own := exported(cmp.Or(tag, t.Name, hint)), g.files.above(t.Place)
	var made goType
	var body func(name string) string
	var err error
	if t.Kind == clc.Enum {
		made, body = scalarType(t.Scalar), func(name string) string { return g.enumBody(t, name) }
	} else if made.alignment, body, err = g.structBody(t, wanted); err != nil {
		return goType{}, err
	}
	// Sources that include one header each have its types.
	key, meaning := fmt.Sprint(t.Place, wanted), fmt.Sprint(t.Size, t.Values, layoutOf(t))
	if earlier := g.declared[key]; earlier.meaning == meaning {
		made.name = earlier.goName
	} else {
		made.name = g.names.take(wanted)
		g.declared[key] = declaration{made.name, meaning}
		g.bodies.WriteString(doc(fmt.Sprintf("%s stands for %s, of %d bytes.", made.name, cmp.Or(t.Name, "a type without a name"), t.Size), own) + body(made.name))
	}
	g.types[t] = made
	return made, nil
}

func layoutOf(t *clc.Type) (all []string) {
	for _, f := range t.Fields {
		all = append(all, fmt.Sprint(f.Name, f.Offset, f.Type, layoutOf(cmp.Or(f.Type.Element, f.Type))))
	}
	return all
}

func (g *generator) enumBody(t *clc.Type, name string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "type %s %s\n\n// These are the values of %[1]s.\nconst (\n", name, scalarType(t.Scalar).name)
	for _, v := range t.Values {
		fmt.Fprintf(&out, "%s%s %s = %s\n", asComment(g.files.beside(v.Place)), g.names.take(exported(v.Name)), name, v.Value)
	}
	return out.String() + ")\n\n"
}

// fieldsOf lists those of a nameless inner struct as the outer one's, as C does.
func fieldsOf(t *clc.Type, offset uint64) (all []clc.Field) {
	for _, f := range t.Fields {
		if f.Offset += offset; f.Name == "" && f.Type.Kind == clc.Struct {
			all = append(all, fieldsOf(f.Type, f.Offset)...)
		} else {
			all = append(all, f)
		}
	}
	return all
}

// accessors stand in for a field that Go cannot put where a packed struct has it. The arguments are the struct, the field and its type.
const accessors = `// Get%[2]s returns the value in %[2]s.
func (s *%[1]s) Get%[2]s() (value %[3]s) {
	_, _ = binary.Decode(s.%[2]s[:], binary.LittleEndian, &value)
	return value
}

// Set%[2]s puts a value in %[2]s.
func (s *%[1]s) Set%[2]s(value %[3]s) {
	_, _ = binary.Encode(s.%[2]s[:], binary.LittleEndian, &value)
}

`

// structBody spells out all padding, so that Go adds none of its own.
func (g *generator) structBody(t *clc.Type, hint string) (alignment uint64, body func(name string) string, err error) {
	var fields strings.Builder
	var unaligned [][2]string
	names, end := scope{}, uint64(0)
	padTo := func(offset uint64) {
		if offset > end {
			fmt.Fprintf(&fields, "_ [%d]byte\n", offset-end)
		}
	}
	var previous clc.Place
	for _, f := range fieldsOf(t, 0) {
		inGo, err := g.goTypeOf(f.Type, hint+"_"+f.Name)
		if err != nil {
			return 0, nil, fmt.Errorf("the field %q of %s, at %s, which is %w", f.Name, t, g.files.place(cmp.Or(f.Place, t.Place)), err)
		}
		if padTo(f.Offset); f.Place != previous {
			fields.WriteString(asComment(g.files.beside(f.Place)))
		}
		if f.Offset%inGo.alignment == 0 && t.Size%inGo.alignment == 0 {
			fmt.Fprintf(&fields, "%s %s\n", names.take(exported(f.Name)), inGo.name)
			alignment = max(alignment, inGo.alignment)
		} else {
			name := names.take(exported(f.Name), "Get%", "Set%")
			fmt.Fprintf(&fields, "%s [%d]byte // holds an unaligned %s: use Get%[1]s and Set%[1]s\n", name, f.Type.Size, inGo.name)
			unaligned = append(unaligned, [2]string{name, inGo.name})
		}
		end, previous = f.Offset+f.Type.Size, f.Place
	}
	padTo(t.Size)
	return max(alignment, 1), func(name string) string {
		code := fmt.Sprintf("type %s struct {\n%s}\n\n", name, &fields)
		for _, f := range unaligned {
			code, g.usesBinary = code+fmt.Sprintf(accessors, name, f[0], f[1]), true
		}
		return code
	}, nil
}

// declareTheRest adds the constants, and the types that no kernel takes. Of those, it only mentions what Go cannot express.
func (g *generator) declareTheRest(s *source) {
	for _, t := range s.Types {
		if _, isUsed := g.types[t]; t.Kind == clc.Enum && t.Name == "" && !isUsed {
			g.declareConstants(t.Values)
		} else if _, err := g.goTypeOf(t, "unnamed"); err != nil && t.Kind == clc.Struct {
			g.bodies.WriteString(asComment([]string{fmt.Sprintf("%s is left out, since Go cannot express one of its fields.", t)}) + "\n")
		}
	}
	g.declareConstants(s.Constants)
}

func (g *generator) declareConstants(constants []clc.Constant) {
	for _, c := range constants {
		if g.declared[c.Name].meaning != c.Value {
			g.declared[c.Name] = declaration{g.names.take(exported(c.Name)), c.Value}
			fmt.Fprintf(&g.constants, "%s%s = %s\n", asComment(g.files.beside(c.Place)), g.declared[c.Name].goName, c.Value)
		}
	}
}
