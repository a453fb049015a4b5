package inventory

import (
	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// ImageFormats lists the formats that a device supports for one type of image and one kind of access.
type ImageFormats struct {
	Type   string `json:"image_type"`
	Access string `json:"access"`
	// Formats gives the channel types for each channel order.
	Formats map[string][]string `json:"formats"`
}

func imageFormats(context *cl.Context, d *cl.Device) (all []ImageFormats) {
	version := versionOf(d.Version())
	types := []loader.MemObjectType{api.CL_MEM_OBJECT_IMAGE2D, api.CL_MEM_OBJECT_IMAGE3D}
	accesses := []loader.MemFlags{api.CL_MEM_READ_ONLY, api.CL_MEM_WRITE_ONLY, api.CL_MEM_READ_WRITE}
	if version >= 120 {
		types = append(types, api.CL_MEM_OBJECT_IMAGE2D_ARRAY, api.CL_MEM_OBJECT_IMAGE1D, api.CL_MEM_OBJECT_IMAGE1D_ARRAY, api.CL_MEM_OBJECT_IMAGE1D_BUFFER)
	}
	if version >= 200 {
		accesses = append(accesses, api.CL_MEM_KERNEL_READ_AND_WRITE)
	}
	name := api.Types[api.T_cl_channel_order].NameOf // this also names channel types and image types, whose constants are in the same range
	formats := make([]loader.ImageFormat, 4096)
	for _, imageType := range types {
		for _, access := range accesses {
			var count uint32
			if loader.GetSupportedImageFormats(context.Handle(), access, imageType, uint32(len(formats)), &formats[0], &count) != nil || count == 0 {
				continue
			}
			group := ImageFormats{name(int64(imageType)), api.Types[api.T_cl_mem_flags].NameOf(int64(access)), map[string][]string{}}
			for _, f := range formats[:min(int(count), len(formats))] {
				order := name(int64(f.ImageChannelOrder))
				group.Formats[order] = append(group.Formats[order], name(int64(f.ImageChannelDataType)))
			}
			all = append(all, group)
		}
	}
	return all
}
