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
	b := HostBox(ask, f, args, p, 0)
	address, size := uintptr(b.Offset), uintptr(b.End()-b.Offset)
	reach := bare.Reach(address, size, f.Moves.Direction == api.Read)
	if reach < size {
		v.refuse(BadHostRange, f, int(f.Host), address)
		v.Status, v.Element, v.Size = status, reach, size
	}
	return reach == size
}

// HostBox returns the host memory of a transfer. The function must have a Host parameter.
// If the call has created an image, that may be given, so that the driver can be asked for the size of its pixels.
func HostBox(ask *dispatch.Asker, f *api.Func, args *api.Args, p *dispatch.Platform, image uintptr) api.Box {
	extent := args[f.Moves.Extent]
	var width, rows, slices, rowPitch, slicePitch uintptr
	switch shape := f.Params[f.Moves.Extent].Shape; {
	case shape == api.Value:
		width, rows, slices = extent, f.Arg(args, "image_height"), f.Arg(args, "image_depth")
		rowPitch, slicePitch = f.Arg(args, "image_row_pitch"), f.Arg(args, "image_slice_pitch")
	case extent == 0:
	case shape == api.One:
		d := api.Pointer[api.ImageDesc](extent)
		rows, slices = d.RowsAndSlices()
		width, rowPitch, slicePitch = d.Width, d.RowPitch, d.SlicePitch
	default:
		width, rows, slices = api.Word(extent, 0), api.Word(extent, 1), api.Word(extent, 2)
		rowPitch = f.Arg(args, "row_pitch") + f.Arg(args, "input_row_pitch") + f.Arg(args, "host_row_pitch")
		slicePitch = f.Arg(args, "slice_pitch") + f.Arg(args, "input_slice_pitch") + f.Arg(args, "host_slice_pitch")
	}
	if f.Moves.Image != api.None {
		image = args[f.Moves.Image]
	}
	if format := f.Arg(args, "image_format"); format != 0 && image == 0 {
		width *= pixelSize(api.Pointer[[2]uint32](format))
	} else if format != 0 || f.Moves.Image != api.None {
		width *= ask.Word(p.Entries[api.GetImageInfo], image, api.CL_IMAGE_ELEMENT_SIZE)
	}
	b := api.NewBox(uint64(width), uint64(rows), uint64(slices), uint64(rowPitch), uint64(slicePitch))
	if origin := f.Arg(args, "host_origin"); origin != 0 {
		b = b.At(uint64(api.Word(origin, 0)), uint64(api.Word(origin, 1)), uint64(api.Word(origin, 2)))
	}
	b.Offset += uint64(args[f.Host])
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
