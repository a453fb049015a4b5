package api

// ImageDesc is cl_image_desc.
type ImageDesc struct {
	Type                                                  uint32
	Width, Height, Depth, ArraySize, RowPitch, SlicePitch uintptr
	MipLevels, Samples                                    uint32
	Buffer                                                uintptr
}

// RowsAndSlices returns the sizes, other than the width, that matter for the image's type.
func (d *ImageDesc) RowsAndSlices() (rows, slices uintptr) {
	switch d.Type {
	case CL_MEM_OBJECT_IMAGE2D:
		return d.Height, 1
	case CL_MEM_OBJECT_IMAGE3D:
		return d.Height, d.Depth
	case CL_MEM_OBJECT_IMAGE1D_ARRAY:
		return 1, d.ArraySize
	case CL_MEM_OBJECT_IMAGE2D_ARRAY:
		return d.Height, d.ArraySize
	}
	return 1, 1
}

// Image is the shape and the format of an image. The layers of an array count as its rows if it has one dimension, and else as its slices.
type Image struct {
	Type                uint32
	Order, ChannelType  uint32
	PixelSize           uint64
	Width, Rows, Slices uint64 // the width is in pixels
}

// Box returns the image's bytes. A pitch of 0 means that there are no gaps between its rows.
func (i *Image) Box(rowPitch uint64) Box {
	return NewBox(i.Width*i.PixelSize, i.Rows, i.Slices, rowPitch, 0)
}
