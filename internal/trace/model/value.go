package model

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// Value is a decoded argument, or a part of one.
type Value struct {
	// Name is the C name of the parameter, the field or the property, or "" for an element of an array.
	Name string

	form  form
	raw   uint64
	text  string
	items []Value
}

type form uint8

const (
	null   form = iota
	number      // text is its digits
	token       // text is a constant's name, an address, or bytes in hexadecimal
	quoted      // text is a C string; from this form on, a value is what a pointer led to
	list
	fields
)

// Uint returns a number, a handle or a constant, and for a pointer to several elements, its address.
func (v Value) Uint() uint64 { return v.raw }

// Text returns the whole of a string. For other values it is the same as String.
func (v Value) Text() string {
	if v.form == quoted {
		return v.text
	}
	return v.String()
}

// Items returns the elements of an array, the fields of a struct, or the entries of a property list.
func (v Value) Items() []Value { return v.items }

// Field returns the item with a name, or the zero Value.
func (v Value) Field(name string) Value {
	for _, item := range v.items {
		if item.Name == name {
			return item
		}
	}
	return Value{}
}

// How much String shows.
const (
	shownBytes = 80
	shownItems = 12
)

// String returns the value as one line that is safe for a terminal. Long strings and arrays end in "...".
func (v Value) String() string {
	switch v.form {
	case null:
		return "NULL"
	case quoted:
		if len(v.text) > shownBytes {
			return strconv.Quote(v.text[:shownBytes]) + "..."
		}
		return strconv.Quote(v.text)
	case list, fields:
		return v.joinItems()
	}
	if strings.HasPrefix(v.text, hexPrefix) && len(v.text) > shownBytes {
		return v.text[:shownBytes] + "..."
	}
	return v.text
}

func (v Value) joinItems() string {
	var parts []string
	for i, item := range v.items {
		if i == shownItems {
			parts = append(parts, "...")
			break
		}
		if v.form == fields {
			parts = append(parts, item.Name+"="+item.String())
		} else {
			parts = append(parts, item.String())
		}
	}
	if v.form == fields {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// MarshalJSON writes the whole value. Constants, handles and addresses are strings, and NULL is null.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.form {
	case null:
		return []byte("null"), nil
	case number:
		return []byte(v.text), nil
	case list:
		return json.Marshal(append([]Value{}, v.items...))
	case fields:
		return Values(v.items).MarshalJSON()
	}
	return json.Marshal(v.text)
}

// Values is a list of named values.
type Values []Value

// MarshalJSON writes an object, with its keys in order.
func (values Values) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, v := range values {
		value, err := v.MarshalJSON()
		if err != nil {
			return nil, err
		}
		members = append(members, append([]byte(strconv.Quote(v.Name)+":"), value...))
	}
	return []byte("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}
