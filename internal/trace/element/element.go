// Package element knows the types of the values in a kernel's memory, and compares such values.
package element

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// Type is the type of the elements of a buffer, or of the pixels of an image.
type Type struct {
	Name   string
	Size   uint64
	Fields []Field // by offset; the bytes between them are padding
}

// Field is one number in an element.
type Field struct {
	Name   string // such as ".pos.x", or "" for a scalar
	Offset uint64
	Scalar
}

// Scalar is the type of a number.
type Scalar struct {
	Kind Kind
	Size uint64
}

// Kind says how the bits of a number are read.
type Kind uint8

// The kinds of number.
const (
	Unsigned Kind = iota
	Signed
	Float
	UnsignedNormalized // an image's channel that stands for a fraction, which devices may round either way
	SignedNormalized
)

// Bytes stands for a type that is not known.
var Bytes = &Type{Name: "byte", Size: 1, Fields: []Field{{Scalar: Scalar{Unsigned, 1}}}}

var (
	scalarNames = []string{"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "half", "double"}
	scalars     = []Scalar{{Signed, 1}, {Unsigned, 1}, {Signed, 2}, {Unsigned, 2}, {Signed, 4}, {Unsigned, 4}, {Signed, 8}, {Unsigned, 8}, {Float, 4}, {Float, 2}, {Float, 8}}
	widths      = []string{"", "2", "3", "4", "8", "16"}
	qualifiers  = text.Pattern(`\b(__)?(global|constant|local|private|const|volatile|restrict|signed)\b|\*|\batomic_`)
)

// Plain returns the name of a parameter's type without its qualifiers and its star.
func Plain(name string) string {
	name = strings.Join(strings.Fields(qualifiers().ReplaceAllString(name, " ")), " ")
	if name == "unsigned" {
		return "uint"
	}
	return strings.Replace(name, "unsigned ", "u", 1)
}

// BuiltIn returns a scalar or a vector type of OpenCL C, or nil.
func BuiltIn(name string) *Type {
	for i, scalar := range scalarNames {
		for _, width := range widths {
			if name == scalar+width {
				count, _ := strconv.Atoi(width)
				return vector(name, scalars[i], uint64(max(count, 1)), ".x.y.z.w")
			}
		}
	}
	return nil
}

func vector(name string, scalar Scalar, count uint64, components string) *Type {
	t := &Type{Name: name, Size: scalar.Size * count}
	if count == 3 {
		t.Size += scalar.Size
	}
	for i := range count {
		f := Field{fmt.Sprintf(".s%x", i), i * scalar.Size, scalar}
		if count == 1 {
			f.Name = ""
		} else if 2*count <= uint64(len(components)) {
			f.Name = components[2*i:][:2]
		}
		t.Fields = append(t.Fields, f)
	}
	return t
}

var channels = map[uint32]Scalar{
	api.CL_UNORM_INT8: {UnsignedNormalized, 1}, api.CL_UNORM_INT16: {UnsignedNormalized, 2},
	api.CL_SNORM_INT8: {SignedNormalized, 1}, api.CL_SNORM_INT16: {SignedNormalized, 2},
	api.CL_SIGNED_INT8: {Signed, 1}, api.CL_SIGNED_INT16: {Signed, 2}, api.CL_SIGNED_INT32: {Signed, 4},
	api.CL_UNSIGNED_INT8: {Unsigned, 1}, api.CL_UNSIGNED_INT16: {Unsigned, 2}, api.CL_UNSIGNED_INT32: {Unsigned, 4},
	api.CL_HALF_FLOAT: {Float, 2}, api.CL_FLOAT: {Float, 4},
}

// Pixel returns the type of an image's pixels. The fields are its channels, in the order in which they are stored.
func Pixel(image *api.Image) *Type {
	channel, known := channels[image.ChannelType]
	if !known {
		channel = Scalar{Unsigned, 1}
	}
	count := image.PixelSize / channel.Size
	if count == 0 || count > 4 || count == 3 {
		return Bytes
	}
	return vector("pixel", channel, count, "")
}

// Value returns the number at the start of some bytes. A 64-bit integer may be rounded.
func (s Scalar) Value(data []byte) float64 {
	switch bits := s.bits(data); {
	case s.Kind == Float && s.Size == 8:
		return math.Float64frombits(bits)
	case s.Kind == Float && s.Size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	case s.Kind == Float:
		return half(uint16(bits))
	case s.isSigned():
		return float64(int64(bits))
	default:
		return float64(bits)
	}
}

func (s Scalar) isSigned() bool { return s.Kind == Signed || s.Kind == SignedNormalized }

func (s Scalar) bits(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data[:s.Size])
	bits, unused := binary.LittleEndian.Uint64(word[:]), 64-8*s.Size
	if s.isSigned() {
		return uint64(int64(bits<<unused) >> unused)
	}
	return bits
}

func half(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	value := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		value = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		value = math.Inf(1)
	case exponent == 31:
		value = math.NaN()
	}
	if bits>>15 != 0 {
		return -value
	}
	return value
}

// Format returns the number at the start of some bytes as text.
func (s Scalar) Format(data []byte) string {
	switch {
	case s.Kind == Float:
		return strconv.FormatFloat(s.Value(data), 'g', -1, int(max(8*s.Size, 32)))
	case s.isSigned():
		return strconv.FormatInt(int64(s.bits(data)), 10)
	}
	return strconv.FormatUint(s.bits(data), 10)
}
