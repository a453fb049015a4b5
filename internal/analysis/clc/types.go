package clc

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"modernc.org/cc/v4"

	"github.com/cleat-cl/cleat/internal/trace/element"
)

// Kind is a kind of type.
type Kind uint8

// The kinds of type.
const (
	Other Kind = iota // such as a union or a bool: its Name says what it is
	Void
	Number
	Vector
	Array
	Struct
	Enum
	Pointer
	Image
	Sampler
)

// Type is a type with its layout. Typedefs have been resolved, but give a struct or an enum its name.
type Type struct {
	Kind    Kind
	Name    string // "" for an array, a pointer, and a struct or an enum without a name
	Size    uint64
	Scalar  element.Scalar // of a number or an enum
	Element *Type          // of a vector, an array or a pointer
	Length  uint64         // of a vector or an array
	Fields  []Field
	Values  []Constant // of an enum
	Place   Place      // of the word struct or enum
}

// Field is a member of a struct.
type Field struct {
	Name   string // "" for a struct whose members count as the outer one's
	Offset uint64
	Type   *Type
	Place  Place
}

func (r *reader) read(d *cc.ExternalDeclaration) {
	if f := d.FunctionDefinition; f != nil {
		r.readKernel(f)
		return
	}
	if d.Declaration == nil || isPreludes(d.Declaration) {
		return
	}
	for s := d.Declaration.DeclarationSpecifiers; s != nil; s = s.DeclarationSpecifiers {
		var defined *Type
		switch specifier := s.TypeSpecifier; {
		case specifier == nil:
			continue
		case specifier.StructOrUnionSpecifier != nil && specifier.StructOrUnionSpecifier.StructDeclarationList != nil:
			defined = r.convert(specifier.StructOrUnionSpecifier.Type())
		case specifier.EnumSpecifier != nil && specifier.EnumSpecifier.EnumeratorList != nil:
			defined = r.convert(specifier.EnumSpecifier.Type())
		default:
			continue
		}
		defined.Place, r.Types = placeOf(s.TypeSpecifier), append(r.Types, defined)
	}
	for list := d.Declaration.InitDeclaratorList; list != nil; list = list.InitDeclaratorList {
		r.readDeclarator(list.InitDeclarator)
	}
}

func isPreludes(d *cc.Declaration) bool {
	return !slices.ContainsFunc(tokensOf(d), func(t cc.Token) bool { return t.Position().Filename != preludeFile })
}

func (r *reader) readDeclarator(d *cc.InitDeclarator) {
	switch t := r.convert(d.Declarator.Type()); {
	case d.Declarator.IsTypename() && (t.Kind == Struct || t.Kind == Enum) && (t.Name == "" || strings.Contains(t.Name, " ")):
		t.Name = d.Declarator.Name()
	case d.Initializer != nil && d.Initializer.AssignmentExpression != nil && t.Kind == Number:
		r.addConstant(d.Declarator.Name(), placeOf(d.Declarator), d.Initializer.AssignmentExpression.Value())
	}
}

func (r *reader) readKernel(f *cc.FunctionDefinition) {
	function, ok := f.Declarator.Type().(*cc.FunctionType)
	if !ok {
		return
	}
	k := Kernel{Name: f.Declarator.Name(), Place: placeOf(f.Declarator.NameTok())}
	for _, p := range function.Parameters() {
		t := r.convert(p.Type().Decay())
		if isMarked(p.Type(), "pipe") {
			t = &Type{Name: "a pipe"}
		}
		if t.Kind != Void {
			k.Parameters = append(k.Parameters, Parameter{p.Name(), t, t.Kind == Pointer && isMarked(p.Type(), "local")})
		}
	}
	r.Kernels = append(r.Kernels, k)
}

// isMarked reports whether a type, or one that it points to, has one of OpenCL's qualifiers.
func isMarked(t cc.Type, qualifier string) bool {
	if a := t.Attributes(); a != nil && a.IsAttrSet(tagPrefix+qualifier) {
		return true
	}
	switch x := t.Undecay().(type) {
	case *cc.PointerType:
		return isMarked(x.Elem(), qualifier)
	case *cc.ArrayType:
		return isMarked(x.Elem(), qualifier)
	}
	return false
}

var numberNames = map[cc.Kind]string{
	cc.Char: "char", cc.SChar: "char", cc.UChar: "uchar", cc.Short: "short", cc.UShort: "ushort", cc.Int: "int", cc.UInt: "uint",
	cc.Long: "long", cc.ULong: "ulong", cc.Float16: "half", cc.Float: "float", cc.Double: "double",
}

// BuiltIn returns the scalar or vector type with a name, or nil.
func BuiltIn(name string) *Type {
	known := element.BuiltIn(name)
	switch {
	case known == nil:
		return nil
	case len(known.Fields) == 1:
		return &Type{Kind: Number, Name: name, Size: known.Size, Scalar: known.Fields[0].Scalar}
	}
	return &Type{Kind: Vector, Name: name, Size: known.Size, Length: uint64(len(known.Fields)), Element: BuiltIn(strings.TrimRight(name, "0123456789"))}
}

func isOpenCLsOwn(name string) bool {
	t := BuiltIn(name)
	return t != nil && t.Kind == Vector || name == "sampler_t"
}

func (r *reader) convert(parsed cc.Type) *Type {
	if name := numberNames[parsed.Kind()]; name != "" && parsed.VectorSize() <= 0 {
		return BuiltIn(name)
	}
	t := &Type{Name: parsed.String(), Size: uint64(max(parsed.Size(), 0))}
	switch x := parsed.(type) {
	case *cc.PointerType:
		return &Type{Kind: Pointer, Size: t.Size, Element: r.convert(x.Elem())}
	case *cc.ArrayType:
		if x.Len() <= 0 {
			return &Type{Name: "an array without a length"}
		}
		return &Type{Kind: Array, Size: t.Size, Element: r.convert(x.Elem()), Length: uint64(x.Len())}
	case *cc.StructType:
		return r.convertStruct(x)
	case *cc.EnumType:
		return r.convertEnum(x)
	case *cc.UnionType:
		t.Name = "a union"
	default:
		if parsed.Kind() == cc.Void {
			t.Kind = Void
		} else if parsed.Kind() == cc.Bool {
			t.Name = "a bool"
		}
	}
	return t
}

func tagged(word string, tag cc.Token) string {
	if tag.SrcStr() == "" {
		return ""
	}
	return word + " " + tag.SrcStr()
}

func (r *reader) convertStruct(x *cc.StructType) *Type {
	tag := x.Tag()
	switch name, isOwn := strings.CutPrefix(tag.SrcStr(), tagPrefix); {
	case isOwn && BuiltIn(name) != nil:
		return BuiltIn(name)
	case isOwn && slices.Contains(imageNames, name):
		return &Type{Kind: Image, Name: name}
	case isOwn && name == "sampler_t":
		return &Type{Kind: Sampler, Name: name}
	case isOwn && slices.Contains(otherNames, name):
		return &Type{Name: "a " + name}
	case x.IsIncomplete() && !x.HasFlexibleArrayMember() || x.NumFields() == 0:
		return &Type{Kind: Void}
	}
	first := x.FieldByIndex(0)
	if r.structs[first] != nil {
		return r.structs[first]
	}
	t := &Type{Kind: Struct, Name: tagged("struct", tag), Size: uint64(x.Size())}
	r.structs[first] = t
	for i := range x.NumFields() {
		f := x.FieldByIndex(i)
		field := Field{Name: f.Name(), Offset: uint64(f.Offset()), Type: r.convert(f.Type())}
		if f.Declarator() != nil {
			field.Place = placeOf(f.Declarator().NameTok())
		}
		if f.IsBitfield() {
			field.Type = &Type{Name: "a bit-field"}
		}
		t.Fields, t.Place = append(t.Fields, field), cmp.Or(t.Place, field.Place)
	}
	return t
}

func (r *reader) convertEnum(x *cc.EnumType) *Type {
	all := x.Enumerators()
	if len(all) == 0 {
		return BuiltIn("int")
	}
	if r.enums[all[0]] == nil {
		t := &Type{Kind: Enum, Name: tagged("enum", x.Tag()), Size: uint64(x.Size()), Place: placeOf(all[0])}
		if t.Scalar = (element.Scalar{Kind: element.Signed, Size: t.Size}); x.Min() >= 0 && x.Max() >= 1<<(8*t.Size-1) {
			t.Scalar.Kind = element.Unsigned
		}
		for _, e := range all {
			t.Values = append(t.Values, Constant{e.Token.SrcStr(), placeOf(e), literal(e.Value())})
		}
		r.enums[all[0]] = t
	}
	return r.enums[all[0]]
}

// literal returns "" for a value that is no finite number.
func literal(value cc.Value) string {
	switch v := value.(type) {
	case cc.Int64Value, cc.UInt64Value:
		return fmt.Sprint(v)
	case cc.Float64Value:
		text := strconv.FormatFloat(float64(v), 'g', -1, 64)
		if short := strconv.FormatFloat(float64(v), 'g', -1, 32); float64(float32(v)) == float64(v) && len(text) > 12 {
			text = short
		}
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return ""
		} else if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	}
	return ""
}
