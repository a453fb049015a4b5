package main

import (
	"slices"
	"strings"
)

// firstDistinctValue is where OpenCL's enumerations stop sharing values.
const firstDistinctValue = 0x900

// cType is a C type, with the names that package api has for its class and kind of object.
type cType struct {
	id                  int
	name, class, object string
	goName, goBase      string // goBase is empty for a type that Go has
	size, align         int
	invalid             string // the status for a bad handle
	names               []constant
	fields              []field
}

type field struct {
	name        string
	typ         *cType
	offset, len int
}

var builtinTypes = map[string]cType{
	"void":          {class: "Byte", size: 1, goName: "byte"},
	"char":          {class: "Char", size: 1, goName: "byte"},
	"unsigned char": {class: "Byte", size: 1, goName: "byte"},
	"cl_uchar":      {class: "Byte", size: 1, goName: "byte"},
	"int":           {class: "Signed", size: 4, goName: "int32"},
	"cl_int":        {class: "Signed", size: 4, goName: "int32"},
	"status":        {class: "StatusCode", size: 4, goName: "Status"},
	"unsigned int":  {class: "Unsigned", size: 4, goName: "uint32"},
	"cl_uint":       {class: "Unsigned", size: 4, goName: "uint32"},
	"cl_float":      {class: "Float", size: 4, goName: "float32"},
	"cl_ulong":      {class: "Unsigned", size: 8, goName: "uint64"},
	"size_t":        {class: "Unsigned", size: 8, goName: "Size"},
	"cl_bitfield":   {class: "Flags", size: 8, goName: "uint64"},
	"cl_properties": {class: "Property", size: 8, goName: "uint64"},
	"intptr_t":      {class: "Property", size: 8, goName: "uintptr"},
	"void*":         {class: "Address", size: 8, goName: "unsafe.Pointer"},
}

// typeNamed returns a type, adding it to the model on first use.
func (m *model) typeNamed(name string) *cType {
	if i := slices.IndexFunc(m.types, func(t *cType) bool { return t.name == name }); i >= 0 {
		return m.types[i]
	}
	t, ok := builtinTypes[name]
	if !ok {
		t = m.declaredType(name)
	}
	t.id, t.name = len(m.types), name
	if t.align == 0 {
		t.align = t.size
	}
	m.types = append(m.types, &t)
	return &t
}

func (m *model) declaredType(name string) cType {
	if object := m.overlay.lookup("objects", name); object != nil {
		return cType{class: "Address", size: 8, object: object[0], invalid: object[1], goName: exportedName(name), goBase: "uintptr"}
	}
	base := strings.Join(m.overlay.lookup("types", name, "is"), "")
	for _, d := range m.reg.Types {
		switch {
		case d.Category == "struct" && d.Struct == name:
			return m.structType(name, d.Members)
		case d.Category == "define" && d.Name == name && strings.Contains(d.Markup, "*"):
			base = "void*"
		case d.Category == "define" && d.Name == name:
			base = d.Base
		}
	}
	if base == "" {
		m.fail("unknown type %s: add it under [types]", name)
		return builtinTypes["void"]
	}
	b := m.typeNamed(base)
	t := cType{class: b.class, size: b.size, goName: exportedName(name), goBase: b.goName}
	switch {
	case base == "void*":
		t.goBase = "uintptr" // another API's handle need not be an address
	case strings.HasPrefix(name, "cl_version"):
		t.class = "PackedVersion"
	case name == "cl_device_partition_property_ext":
		t.class = "Property"
	case t.class == "Flags":
		t.names = m.namesOf(name)
	case t.size == 4 && !strings.HasPrefix(name, "cl_GL") && strings.ToLower(name) == name && name != "cl_sync_point_khr":
		t.class, t.names = "Enum", m.namesOf(name)
	}
	return t
}

// namesOf returns the constants of a type whose values are too small to be distinct.
func (m *model) namesOf(typeName string) []constant {
	if other := m.overlay.lookup("types", typeName, "names"); other != nil {
		typeName = other[0]
	}
	names := m.constantsWhere(func(c constant) bool { return c.group == typeName })
	if len(names) > 0 && names[0].value >= firstDistinctValue {
		return nil
	}
	return names
}

func (m *model) structType(name string, members []declaration) cType {
	t := cType{class: "Struct", goName: exportedName(name), goBase: "struct", align: 1}
	for _, d := range members {
		f := field{name: d.Name}
		if d.Name == "" { // an anonymous union, which takes its first member's name
			words := strings.FieldsFunc(d.text(), func(r rune) bool { return strings.ContainsRune(" \t\n{;}", r) })
			d.Type, f.name = words[1], words[2]
		}
		if d.pointerDepth() > 0 {
			d.Type = "void*"
		}
		if d.Len != "" {
			f.len = int(m.constant(d.Len).value)
		}
		f.typ = m.typeNamed(d.Type)
		f.offset = roundUp(t.size, f.typ.align)
		t.size = f.offset + f.typ.size*max(f.len, 1)
		t.align = max(t.align, f.typ.align)
		t.fields = append(t.fields, f)
	}
	t.size = roundUp(t.size, t.align)
	return t
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

var initialisms = strings.Fields("id khr ext intel arm img qcom gl egl svm fp d3d10 d3d11 dx9 va api pci icdl")

// exportedName turns cl_device_id into DeviceID.
func exportedName(cName string) string {
	words := strings.Split(strings.TrimPrefix(cName, "cl_"), "_")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
		if slices.Contains(initialisms, word) {
			words[i] = strings.ToUpper(word)
		}
	}
	return strings.Join(words, "")
}

// localName turns arg_index into argIndex.
func localName(cName string) string {
	first, rest, ok := strings.Cut(cName, "_")
	if !ok {
		return cName
	}
	return first + exportedName(rest)
}
