package clc

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Value is some bytes that have a type.
type Value struct {
	Type *Type
	Data []byte // at least Type.Size of them
}

// String writes the value as C would.
func (v Value) String() string { return v.format(false) }

// MarshalJSON writes numbers, arrays and objects. What JSON has no number for is a string.
func (v Value) MarshalJSON() ([]byte, error) { return json.RawMessage(v.format(true)), nil }

func (v Value) format(asJSON bool) string {
	t, parts := v.Type, []string(nil)
	word := func(text string) string {
		if asJSON {
			return strconv.Quote(text)
		}
		return text
	}
	switch t.Kind {
	case Number, Enum:
		text := t.Scalar.Format(v.Data)
		for _, named := range t.Values {
			if named.Value == text {
				return word(named.Name)
			}
		}
		if !json.Valid([]byte(text)) {
			return word(text)
		}
		return text
	case Vector, Array:
		for i := range t.Length {
			parts = append(parts, Value{t.Element, v.Data[i*t.Element.Size:]}.format(asJSON))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Struct:
		for _, f := range t.Fields {
			parts = append(parts, word(f.Name)+": "+Value{f.Type, v.Data[f.Offset:]}.format(asJSON))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return word(fmt.Sprintf("hex:%x", v.Data[:min(t.Size, uint64(len(v.Data)))]))
}

// String returns the type as C writes it.
func (t *Type) String() string {
	switch {
	case t.Kind == Pointer:
		return t.Element.String() + "*"
	case t.Kind == Array:
		return fmt.Sprintf("%s[%d]", t.Element, t.Length)
	case t.Kind == Void:
		return "void"
	case t.Name == "":
		return map[Kind]string{Struct: "struct", Enum: "enum"}[t.Kind]
	}
	return t.Name
}
