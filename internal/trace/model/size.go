package model

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Transfer returns how many bytes the call asks to move, and which way: "write" (to the device),
// "read", "copy", "fill" or "map". The direction is "" if the call is no transfer.
// Creating a memory object with CL_MEM_COPY_HOST_PTR is a write.
func (c *Call) Transfer() (direction string, bytes uint64) {
	moves := c.direction
	if moves == api.NoTransfer || c.Func.Creates != api.NoObject && c.Number("flags")&api.CL_MEM_COPY_HOST_PTR == 0 {
		return "", 0
	}
	return moves.String(), c.extent()
}

// Allocation returns the bytes of the buffer, image, pipe or shared memory that the call asks for, or 0.
// A sub-buffer, or an image on another object's memory, takes none.
func (c *Call) Allocation() uint64 {
	switch f := c.Func; {
	case f.Returns != api.ReturnsValue || f.Moves.Direction == api.Map:
		return 0
	case f.Moves.Direction == api.NoTransfer:
		return c.Number("size") + c.Number("pipe_packet_size")*c.Number("pipe_max_packets")
	case c.imageDesc(f.Index("image_desc")).Buffer != 0:
		return 0
	}
	return c.extent()
}

// imageDesc returns the cl_image_desc that a parameter pointed to. It is zero for api.None.
func (c *Call) imageDesc(param int) (desc api.ImageDesc) {
	if param != api.None {
		data, _ := c.Raw.Captured(record.Item(param))
		copy(record.Bytes(&desc), data)
	}
	return desc
}

// extent returns the bytes that a size, a region or an image's description covers.
func (c *Call) extent() uint64 {
	param := int(c.Func.Moves.Extent)
	elements := c.Raw.Args[param]
	switch shape := c.Func.Params[param].Shape; {
	case shape == api.Array:
		elements = 0
		for i, side := range c.Words(param) {
			if i == 0 {
				elements = 1
			}
			elements *= side
		}
	case shape == api.One:
		desc := c.imageDesc(param)
		rows, slices := desc.RowsAndSlices()
		elements = uint64(desc.Width * rows * slices)
	case c.Is(api.Describe): // clCreateImage2D and clCreateImage3D
		elements *= max(c.Number("image_height"), 1) * max(c.Number("image_depth"), 1)
	}
	switch {
	case c.Func.Moves.Image == api.None && !c.Is(api.Describe):
		return elements
	case c.image == nil:
		return 0
	}
	return elements * uint64(c.image.PixelSize)
}

// WorkSize is a global or a local size. The sides that a launch does not have are 0.
type WorkSize [3]uint64

// Sides returns the sides that are not 0, or nil.
func (s WorkSize) Sides() (sides []uint64) {
	for _, side := range s {
		if side != 0 {
			sides = append(sides, side)
		}
	}
	return sides
}

// The parameters of clEnqueueNDRangeKernel.
const workDimParam, globalSizeParam, localSizeParam = 2, 4, 5

// decodeSizes does once what every analysis of a launch needs.
func (c *Call) decodeSizes() {
	c.Global[0], c.Global[1], c.Global[2], c.Local[0], c.Local[1], c.Local[2] = 1, 0, 0, 0, 0, 0 // literals would be copied through the stack
	if c.ID == api.EnqueueNDRangeKernel {
		c.decodeSize(globalSizeParam, &c.Global)
		c.decodeSize(localSizeParam, &c.Local)
	}
}

func (c *Call) decodeSize(param record.Item, size *WorkSize) {
	switch {
	case c.Raw.Args[param] == 0:
	case c.Raw.Args[workDimParam] == 1: // the common case, made fast
		size[0], _ = c.Raw.Word(param)
	default:
		data, _ := c.Raw.Captured(param)
		size[0] = 0
		copy(record.Bytes(size), data)
	}
}
