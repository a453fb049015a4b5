package element

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
)

// Tolerance is how far two floating-point numbers may differ, as a share of the larger. Below 0 it is the default for their type.
type Tolerance float64

// Default lets through the rounding of a few thousand operations, and of the native_ functions.
const Default Tolerance = -1

// For returns the tolerance for a type of number.
func (t Tolerance) For(s Scalar) float64 {
	switch {
	case t >= 0:
		return float64(t)
	case s.Size == 2:
		return 1e-2
	case s.Size == 4:
		return 1e-4
	}
	return 1e-9
}

// Comparison compares two contents, a stretch at a time.
type Comparison struct {
	Type      *Type
	Tolerance Tolerance

	// Count is how many elements differ.
	Count uint64
	// The rest describes the first number that does. Its Offset is counted from the start of element 0.
	Offset    uint64
	Field     Field
	Got, Want string

	lastIndex uint64
}

// Index returns the index of the first element that differs.
func (c *Comparison) Index() uint64 { return c.Offset / c.Type.Size }

// Add compares two stretches of one length, which begin at an offset from the start of element 0. Offsets must rise from call to call.
func (c *Comparison) Add(offset uint64, got, want []byte) {
	typical := map[uint64]float64{} // by a field's offset
	for at := nextDifference(got, want, 0); at < uint64(len(got)); at = nextDifference(got, want, at) {
		within := (offset + at) % c.Type.Size
		f, isField := c.Type.fieldAt(within)
		if !isField {
			at++
			continue
		}
		if before := within - f.Offset; before > at || at-before+f.Size > uint64(len(got)) { // the stretch has only a part of the number
			f.Scalar = Scalar{Unsigned, 1}
		} else {
			at -= before
		}
		if _, known := typical[f.Offset]; !known && f.Kind == Float {
			typical[f.Offset] = Typical(f.Scalar, want[at%c.Type.Size:], c.Type.Size)
		}
		if !c.isClose(f.Scalar, got[at:], want[at:], typical[f.Offset]) {
			c.count(offset+at, f, got[at:], want[at:])
		}
		at += f.Size
	}
}

func nextDifference(a, b []byte, at uint64) uint64 {
	const block = 256
	for ; at < uint64(len(a)) && a[at] == b[at]; at++ {
		for at%block == 0 && at+block < uint64(len(a)) && bytes.Equal(a[at:at+block], b[at:at+block]) {
			at += block
		}
		if a[at] != b[at] {
			break
		}
	}
	return at
}

// IsPadding reports whether a byte, counted from the start of element 0, belongs to no number.
func (t *Type) IsPadding(offset uint64) bool {
	_, isField := t.fieldAt(offset % t.Size)
	return !isField && t.Fields != nil
}

// HasVectorOfThree reports whether the type is or holds one, such as a float3.
func (t *Type) HasVectorOfThree() bool {
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return strings.HasSuffix(f.Name, ".z") && t.IsPadding(f.Offset+f.Size) })
}

func (t *Type) fieldAt(offset uint64) (Field, bool) {
	i, exact := slices.BinarySearchFunc(t.Fields, offset, func(f Field, offset uint64) int { return cmp.Compare(f.Offset, offset) })
	if !exact {
		i--
	}
	if i < 0 || offset-t.Fields[i].Offset >= t.Fields[i].Size {
		return Field{}, false
	}
	return t.Fields[i], true
}

func (c *Comparison) count(offset uint64, f Field, got, want []byte) {
	index := offset / c.Type.Size
	if c.Count == 0 {
		c.Offset, c.Field, c.Got, c.Want = offset, f, f.Format(got), f.Format(want)
	} else if index == c.lastIndex {
		return
	}
	c.Count, c.lastIndex = c.Count+1, index
}

// smallestNormal is by the size of a number. Devices may flush what is below it to 0.
var smallestNormal = [...]float64{2: 0x1p-14, 4: 0x1p-126, 8: 0x1p-1022}

// isClose judges a small number by the size of its neighbours. Where a sum cancels, its error is that of its terms.
func (c *Comparison) isClose(s Scalar, got, want []byte, typical float64) bool {
	a, b := s.Value(got), s.Value(want)
	switch {
	case c.Tolerance == 0 || s.Kind == Unsigned || s.Kind == Signed:
		return false
	case s.Kind != Float:
		return math.Abs(a-b) <= 1
	case math.IsNaN(a) || math.IsNaN(b) || math.IsInf(a, 0) || math.IsInf(b, 0):
		return math.IsNaN(a) && math.IsNaN(b)
	}
	return math.Abs(a-b) <= max(c.Tolerance.For(s)*max(math.Abs(a), math.Abs(b), typical), smallestNormal[s.Size])
}

// Typical returns the median size of a sample of the numbers that lie a stride apart in some data.
func Typical(s Scalar, data []byte, stride uint64) float64 {
	const most = 63
	var sample []float64
	for at, step := uint64(0), (uint64(len(data))/stride/most|1)*stride; at+s.Size <= uint64(len(data)); at += step {
		if size := math.Abs(s.Value(data[at:])); size <= math.MaxFloat64 {
			sample = append(sample, size)
		}
	}
	if sample == nil {
		return 0
	}
	slices.Sort(sample)
	return sample[(len(sample)-1)/2]
}
