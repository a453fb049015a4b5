package tracer

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Value is a decoded argument, or a part of one. Its field Name is the C name of the parameter,
// the field or the property, or "" for an element of an array.
type Value model.Value

// Uint returns a number, a handle or a constant, and for a pointer to several elements, its address.
func (v Value) Uint() uint64 { return model.Value(v).Uint() }

// Text returns the whole of a string. For other values it is the same as String.
func (v Value) Text() string { return model.Value(v).Text() }

// Items returns the elements of an array, the fields of a struct, or the entries of a property list.
func (v Value) Items() []Value { return publicValues(model.Value(v).Items()) }

// Field returns the item with a name, or the zero Value.
func (v Value) Field(name string) Value { return Value(model.Value(v).Field(name)) }

// String returns the value as one line that is safe for a terminal. Long strings and arrays end in "...".
func (v Value) String() string { return model.Value(v).String() }

// MarshalJSON writes the whole value. Constants, handles and addresses are strings, and NULL is null.
func (v Value) MarshalJSON() ([]byte, error) { return model.Value(v).MarshalJSON() }

// Values is a list of named values.
type Values []Value

// MarshalJSON writes an object, with its keys in order.
func (values Values) MarshalJSON() ([]byte, error) {
	return model.Values(sameElements[model.Value](values)).MarshalJSON()
}

func publicValues(values []model.Value) Values { return sameElements[Value](values) }

// sameElements converts a slice without copying it, so that a loop over Items()[i] stays linear.
// The two types have the same layout, because one is defined as the other.
func sameElements[To, From Value | model.Value](values []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}
