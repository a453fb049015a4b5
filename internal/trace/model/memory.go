package model

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Region is some bytes of memory. Sub-buffers, and images and buffers that are made from other memory, have no bytes of their own,
// so a region always lies in a root: a buffer, an image or an allocation that has. An image's bytes count as rows without gaps.
type Region struct {
	Root *Object // nil if the memory is not known
	api.Box
}

// Layout says where the bytes of a memory object or an allocation lie.
type Layout struct {
	Region
	Image *api.Image // nil unless it is one
	// HostPointer is the host memory that it uses, with CL_MEM_USE_HOST_PTR, or 0.
	HostPointer uint64
}

// describeLayout leaves the Layout nil for memory that the trace does not describe, such as OpenGL's.
func describeLayout(c *Call, o *Object) {
	l, base := &Layout{Region: Region{o, api.Range(0, o.Size)}}, (*Object)(nil)
	if o.Flags&api.CL_MEM_USE_HOST_PTR != 0 && o.Kind == api.Mem {
		l.HostPointer = c.NumberAt(c.Func.Host)
	}
	switch {
	case c.ID == api.CreateSubBuffer:
		if base = c.subject(); base == nil {
			return
		}
		l.Offset = c.Arg("buffer_create_info").Field("origin").Uint()
	case c.Is(api.Describe) && c.Func.Host != api.None:
		l.Image = c.describeImage(o)
		l.Box = l.Image.Box(0)
		if desc := c.imageDesc(c.Func.Index("image_desc")); desc.Buffer != 0 {
			if base = c.Process.Object(uint64(desc.Buffer)); base == nil {
				return
			}
			l.Box = l.Image.Box(uint64(desc.RowPitch))
		}
	case c.Func.Host == api.None && o.Kind == api.Mem:
		return
	case l.HostPointer != 0:
		if base = c.Process.AllocationAt(l.HostPointer); base != nil {
			l.Offset, l.HostPointer = l.HostPointer-base.Handle, 0
		}
	}
	switch {
	case base == nil:
	case base.Layout == nil:
		return
	case base.Layout.Image != nil: // the same pixels, with another order of channels
		l.Region = base.Layout.Region
	default:
		l.Root, l.Offset = base.Layout.Root, base.Layout.Offset+l.Offset
	}
	o.Layout = l
}

func (c *Call) describeImage(o *Object) *api.Image {
	image := &api.Image{PixelSize: uint64(o.PixelSize)}
	format, _ := c.Raw.Word(record.Item(c.Func.Index("image_format")))
	image.Order, image.ChannelType = uint32(format), uint32(format>>32)
	desc := c.imageDesc(c.Func.Index("image_desc"))
	if c.ID == api.CreateImage2D || c.ID == api.CreateImage3D {
		desc = api.ImageDesc{Type: api.CL_MEM_OBJECT_IMAGE2D, Width: uintptr(c.Number("image_width")), Height: uintptr(c.Number("image_height")), Depth: uintptr(c.Number("image_depth"))}
		if c.ID == api.CreateImage3D {
			desc.Type = api.CL_MEM_OBJECT_IMAGE3D
		}
	}
	rows, slices := desc.RowsAndSlices()
	if desc.Type == api.CL_MEM_OBJECT_IMAGE1D_ARRAY { // its layers are addressed as rows
		rows, slices = slices, rows
	}
	image.Type, image.Width, image.Rows, image.Slices = desc.Type, uint64(desc.Width), uint64(rows), uint64(slices)
	return image
}

// Triple returns the origin or the region that the parameter with a C name pointed to, or zeros.
func (c *Call) Triple(name string) (triple [3]uint64) {
	if i := c.Func.Index(name); i != api.None {
		data, _ := c.Raw.Captured(record.Item(i))
		copy(record.Bytes(&triple), data)
	}
	return triple
}

// Regions returns the memory that a read, a write, a copy, a fill or a map takes its bytes from, and that to which it puts them.
// A map has only the first. A Region is zero for the host's side, and has no Root for a memory object that is not known.
func (c *Call) Regions() (from, to Region) {
	switch direction := c.Func.Moves.Direction; {
	case !c.Is(api.Enqueues) || direction == api.NoTransfer:
	case c.CopiesPointers():
		return c.pointerRegion("src_ptr"), c.pointerRegion("dst_ptr")
	case direction == api.Copy:
		return c.objectRegion(&sourceNames), c.objectRegion(&destinationNames)
	case direction == api.Read || direction == api.Map:
		from = c.soleRegion()
	default:
		to = c.soleRegion()
	}
	return from, to
}

// sideNames has the parameters that describe one side of a transfer.
type sideNames struct{ buffer, image, offset, origin, rowPitch, slicePitch string }

var (
	sourceNames      = sideNames{"src_buffer", "src_image", "src_offset", "src_origin", "src_row_pitch", "src_slice_pitch"}
	destinationNames = sideNames{"dst_buffer", "dst_image", "dst_offset", "dst_origin", "dst_row_pitch", "dst_slice_pitch"}
	soleNames        = sideNames{"buffer", "image", "offset", "buffer_origin", "buffer_row_pitch", "buffer_slice_pitch"}
)

func (c *Call) soleRegion() Region {
	if c.Func.Index("svm_ptr") != api.None {
		return c.pointerRegion("svm_ptr")
	}
	if c.Func.Index("dst_ptr") != api.None {
		return c.pointerRegion("dst_ptr")
	}
	return c.objectRegion(&soleNames)
}

func (c *Call) pointerRegion(name string) Region {
	address := c.Number(name)
	if o := c.Process.AllocationAt(address); o != nil {
		return Region{o, api.Range(address-o.Handle, c.Number("size"))}
	}
	return Region{}
}

func (c *Call) objectRegion(names *sideNames) Region {
	o := c.Process.Object(c.Number(names.buffer) | c.Number(names.image))
	if o == nil || o.Layout == nil {
		return Region{Box: api.Range(0, c.extent())}
	}
	r := o.Layout.Region
	switch {
	case o.Layout.Image != nil:
		origin, size, pixel := c.Triple(names.origin), c.Triple("region"), o.Layout.Image.PixelSize
		if names == &soleNames {
			origin = c.Triple("origin")
		}
		r.Width, r.Rows, r.Slices = size[0]*pixel, size[1], size[2]
		r.Box = r.At(origin[0]*pixel, origin[1], origin[2])
	case c.Func.Index(names.rowPitch) != api.None:
		origin, size := c.Triple(names.origin), c.Triple("region")
		r.Box = api.NewBox(size[0], size[1], size[2], c.Number(names.rowPitch), c.Number(names.slicePitch)).At(r.Offset+origin[0], origin[1], origin[2])
	default:
		r.Box = api.Range(r.Offset+c.Number(names.offset), c.extent())
	}
	return r
}
