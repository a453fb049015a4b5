package api

// Box is a part of some memory: rows of bytes, in slices. Its content is those rows without the gaps between them,
// and a position counts bytes of the content. Make one with [Range] or [NewBox].
type Box struct {
	Offset               uint64 // of the first byte: an address, or a place in a memory object
	Width                uint64 // of a row, in bytes
	Rows, Slices         uint64
	RowPitch, SlicePitch uint64
}

// Range returns a box without gaps.
func Range(offset, size uint64) Box { return Box{offset, size, 1, 1, size, size} }

// NewBox takes sizes and pitches as OpenCL does: a pitch of 0 means that there are no gaps.
func NewBox(width, rows, slices, rowPitch, slicePitch uint64) Box {
	rows, slices, rowPitch = max(rows, 1), max(slices, 1), max(rowPitch, width)
	return Box{0, width, rows, slices, rowPitch, max(slicePitch, rowPitch*rows)}
}

// At returns the box moved by some bytes, rows and slices.
func (b Box) At(x, row, slice uint64) Box {
	b.Offset += x + row*b.RowPitch + slice*b.SlicePitch
	return b
}

// Size returns the bytes of the content.
func (b Box) Size() uint64 { return b.Width * b.Rows * b.Slices }

// End returns the offset after the last byte.
func (b Box) End() uint64 {
	return b.Offset + (b.Slices-1)*b.SlicePitch + (b.Rows-1)*b.RowPitch + b.Width
}

// Locate returns the offset of the byte at a position below Size, and how many bytes from there on have no gap between them.
func (b Box) Locate(position uint64) (offset, run uint64) {
	if size := b.Size(); b.End()-b.Offset == size {
		return b.Offset + position, size - position
	}
	row, x := position/b.Width, position%b.Width
	return b.At(x, row%b.Rows, row/b.Rows).Offset, b.Width - x
}

// Within reports whether the box is well formed, is not empty, and ends no later than a limit.
// Ask that before using a box that comes from a file.
func (b Box) Within(limit uint64) bool {
	if b.Width == 0 || b.Rows == 0 || b.Slices == 0 || b.RowPitch < b.Width || b.SlicePitch/b.Rows < b.RowPitch {
		return false
	}
	if b.Offset > limit || b.Slices-1 > (limit-b.Offset)/b.SlicePitch {
		return false
	}
	left := limit - b.Offset - (b.Slices-1)*b.SlicePitch
	return (b.Rows-1)*b.RowPitch+b.Width <= left
}
