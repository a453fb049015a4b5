package check

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Mapped reports whether all the host memory of a transfer is mapped, and writable if the driver will write to it.
// The function must have a Host parameter.
func Mapped(ask *dispatch.Asker, f *api.Func, args *api.Args, p *dispatch.Platform, v *Verdict) bool {
	if args[f.Host] == 0 {
		return true
	}
	status := api.CL_INVALID_VALUE
	if f.Creates != api.NoObject {
		if status = api.CL_INVALID_HOST_PTR; f.Arg(args, "flags")&(api.CL_MEM_COPY_HOST_PTR|api.CL_MEM_USE_HOST_PTR) == 0 {
			return true
		}
	}
	b := hostBox(ask, f, args, p)
	address, size := args[f.Host]+b.offset, b.size()
	reach := bare.Reach(address, size, f.Moves.Direction == api.Read)
	if reach < size {
		v.refuse(BadHostRange, f, int(f.Host), address)
		v.Status, v.Element, v.Size = status, reach, size
	}
	return reach == size
}

// box is the shape of a transfer in host memory: rows of bytes, in slices. A row or slice pitch of 0 means that there are no gaps.
type box struct{ offset, width, height, depth, row, slice uintptr }

func (b *box) fillInPitches() {
	b.height, b.depth, b.row = max(b.height, 1), max(b.depth, 1), max(b.row, b.width)
	b.slice = max(b.slice, b.row*b.height)
}

func (b *box) size() uintptr {
	b.fillInPitches()
	return (b.depth-1)*b.slice + (b.height-1)*b.row + b.width
}

func hostBox(ask *dispatch.Asker, f *api.Func, args *api.Args, p *dispatch.Platform) (b box) {
	extent := args[f.Moves.Extent]
	switch shape := f.Params[f.Moves.Extent].Shape; {
	case shape == api.Value:
		b = box{0, extent, f.Arg(args, "image_height"), f.Arg(args, "image_depth"), f.Arg(args, "image_row_pitch"), f.Arg(args, "image_slice_pitch")}
	case extent == 0:
		return b
	case shape == api.One:
		d := api.Pointer[api.ImageDesc](extent)
		b = box{width: d.Width, row: d.RowPitch, slice: d.SlicePitch}
		b.height, b.depth = d.RowsAndSlices()
	default:
		b = box{0, api.Word(extent, 0), api.Word(extent, 1), api.Word(extent, 2),
			f.Arg(args, "row_pitch") + f.Arg(args, "input_row_pitch") + f.Arg(args, "host_row_pitch"),
			f.Arg(args, "slice_pitch") + f.Arg(args, "input_slice_pitch") + f.Arg(args, "host_slice_pitch")}
	}
	if format := f.Arg(args, "image_format"); format != 0 {
		b.width *= pixelSize(api.Pointer[[2]uint32](format))
	} else if f.Moves.Image != api.None {
		b.width *= ask.Word(p.Entries[api.GetImageInfo], args[f.Moves.Image], api.CL_IMAGE_ELEMENT_SIZE)
	}
	if origin := f.Arg(args, "host_origin"); origin != 0 {
		b.fillInPitches()
		b.offset = api.Word(origin, 0) + api.Word(origin, 1)*b.row + api.Word(origin, 2)*b.slice
	}
	return b
}

// pixelSize returns the bytes of a pixel of a cl_image_format, or fewer for a format that is rare.
func pixelSize(format *[2]uint32) uintptr {
	channels := uintptr(1)
	switch format[0] {
	case api.CL_RG, api.CL_RA:
		channels = 2
	case api.CL_RGBA, api.CL_BGRA, api.CL_ARGB, api.CL_ABGR, api.CL_sRGBA, api.CL_sBGRA:
		channels = 4
	}
	switch format[1] {
	case api.CL_SNORM_INT16, api.CL_UNORM_INT16, api.CL_SIGNED_INT16, api.CL_UNSIGNED_INT16, api.CL_HALF_FLOAT:
		return 2 * channels
	case api.CL_SIGNED_INT32, api.CL_UNSIGNED_INT32, api.CL_FLOAT:
		return 4 * channels
	}
	return channels
}
