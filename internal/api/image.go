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
