package api

// TypeID indexes Types.
type TypeID uint8

// Type describes a C type well enough to print its values.
type Type struct {
	Name   string
	Class  Class
	Size   uint16
	Object Object
	Names  []Constant // an Enum without names takes them from [ConstantName]
	Fields []Field
}

// Class is the way in which a type's values are read.
type Class uint8

// The classes.
const (
	Unsigned Class = iota
	Signed
	Float
	Address // a pointer or a handle
	Enum
	Flags
	StatusCode
	PackedVersion
	Property // an element of a property list
	Char
	Byte
	Struct
)

// Constant is a named value.
type Constant struct {
	Value int64
	Name  string
}

// Field is a member of a struct.
type Field struct {
	Name   string
	Type   TypeID
	Offset uint16
	Len    uint16 // of an array, or 0
}

// Query gives the type of an info query's answer, or of a property's value.
type Query struct {
	Name  uint32
	Type  TypeID
	Array bool
	Text  bool
	Size  uint16 // of one element
}

// Attribute is a query about a platform or a device, and the OpenCL version or the extension that defines it.
type Attribute struct {
	Of        Object
	Query     uint32
	Name      string
	Since     Version
	Extension string
}

// FindQuery returns the description of an info query or a property, or nil.
func FindQuery(name uintptr) *Query {
	// Not slices.BinarySearchFunc: freestanding code has no closures.
	low, high := 0, len(queries)
	for low < high {
		middle := (low + high) / 2
		switch q := &queries[middle]; {
		case uintptr(q.Name) == name:
			return q
		case uintptr(q.Name) < name:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}
