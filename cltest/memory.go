package cltest

import (
	"bytes"
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
)

// memory is a buffer or an image.
type memory struct {
	data      []byte
	allocated uint64     // 0 for a sub-buffer
	offset    uint64     // of a sub-buffer
	host      uintptr    // with CL_MEM_USE_HOST_PTR
	image     *api.Image // nil for a buffer
	mappings  []uintptr
}

const (
	alignment = 128 // of a sub-buffer, in bytes
	maxSide   = 1 << 14
	unwritten = 0xcd // fills new memory, so that a test cannot rely on zeros

	kernelAccess = api.CL_MEM_READ_WRITE | api.CL_MEM_READ_ONLY | api.CL_MEM_WRITE_ONLY
	hostAccess   = api.CL_MEM_HOST_NO_ACCESS | api.CL_MEM_HOST_READ_ONLY | api.CL_MEM_HOST_WRITE_ONLY
	hostMemory   = api.CL_MEM_USE_HOST_PTR | api.CL_MEM_COPY_HOST_PTR | api.CL_MEM_ALLOC_HOST_PTR
)

func init() {
	provide(createBuffer, api.CreateBuffer, api.CreateBufferWithProperties)
	provide(createSubBuffer, api.CreateSubBuffer)
	provide(createImage, api.CreateImage, api.CreateImage2D, api.CreateImage3D)
	provide(listFormats, api.GetSupportedImageFormats)
}

func (c *call) memoryFlags() uint64 {
	flags := uint64(c.arg("flags"))
	need(flags&^(kernelAccess|hostAccess|hostMemory) == 0 && bits.OnesCount64(flags&kernelAccess) <= 1 && bits.OnesCount64(flags&hostAccess) <= 1, api.CL_INVALID_VALUE)
	need(flags&api.CL_MEM_USE_HOST_PTR == 0 || flags&hostMemory == api.CL_MEM_USE_HOST_PTR, api.CL_INVALID_VALUE)
	return flags
}

// allocate takes the shape that the content has in the host's memory.
func (c *call) allocate(m *memory, content api.Box) uintptr {
	flags, host := c.memoryFlags(), c.arg("host_ptr")
	need((host != 0) == (flags&(api.CL_MEM_USE_HOST_PTR|api.CL_MEM_COPY_HOST_PTR) != 0), api.CL_INVALID_HOST_PTR)
	need(content.Size() <= c.memory-c.allocated, api.CL_MEM_OBJECT_ALLOCATION_FAILURE)
	if m.allocated = content.Size(); flags&api.CL_MEM_USE_HOST_PTR != 0 && content.End() == content.Size() {
		m.host, m.data = host, sliceAt[byte](host, uintptr(m.allocated))
	} else if m.data = bytes.Repeat([]byte{unwritten}, int(m.allocated)); host != 0 {
		copyPart(part{m.data, api.Range(0, m.allocated)}, part{sliceAt[byte](host, uintptr(content.End())), content})
	}
	c.allocated += m.allocated
	return c.create(api.Mem, c.subject(), &object{flags: flags, memory: m})
}

func createBuffer(c *call) uintptr {
	size := uint64(c.arg("size"))
	need(api.PropertyWords(c.arg("properties")) == 0, api.CL_INVALID_PROPERTY)
	need(size > 0 && size <= c.maxAllocation, api.CL_INVALID_BUFFER_SIZE)
	return c.allocate(new(memory), api.Range(0, size))
}

func createSubBuffer(c *call) uintptr {
	parent, flags := c.subject(), c.memoryFlags()
	need(parent.memory.image == nil && parent.parent.kind == api.Context, api.CL_INVALID_MEM_OBJECT)
	need(c.arg("buffer_create_type") == api.CL_BUFFER_CREATE_TYPE_REGION && c.arg("buffer_create_info") != 0 && flags&hostMemory == 0, api.CL_INVALID_VALUE)
	if limit := parent.flags & (api.CL_MEM_READ_ONLY | api.CL_MEM_WRITE_ONLY); limit != 0 {
		need(flags&kernelAccess&^limit == 0, api.CL_INVALID_VALUE)
	}
	for _, inherited := range []uint64{kernelAccess, hostAccess, hostMemory} {
		if flags&inherited == 0 {
			flags |= parent.flags & inherited
		}
	}
	region := *api.Pointer[[2]uint64](c.arg("buffer_create_info"))
	need(region[1] != 0, api.CL_INVALID_BUFFER_SIZE)
	need(api.Range(region[0], region[1]).Within(uint64(len(parent.memory.data))), api.CL_INVALID_VALUE)
	need(region[0]%alignment == 0, api.CL_MISALIGNED_SUB_BUFFER_OFFSET)
	return c.create(api.Mem, parent, &object{flags: flags, memory: &memory{data: parent.memory.data[region[0]:][:region[1]:region[1]], offset: region[0]}})
}

// pixelSizes has the formats that the device supports, each as its order and its channel type.
var pixelSizes = func() map[[2]uint32]uint64 {
	sizes := map[[2]uint32]uint64{{api.CL_BGRA, api.CL_UNORM_INT8}: 4}
	for order, channels := range map[uint32]uint64{api.CL_R: 1, api.CL_RG: 2, api.CL_RGBA: 4} {
		for size, kinds := range map[uint64][]uint32{
			1: {api.CL_UNORM_INT8, api.CL_SIGNED_INT8, api.CL_UNSIGNED_INT8},
			2: {api.CL_UNORM_INT16, api.CL_SIGNED_INT16, api.CL_UNSIGNED_INT16, api.CL_HALF_FLOAT},
			4: {api.CL_SIGNED_INT32, api.CL_UNSIGNED_INT32, api.CL_FLOAT},
		} {
			for _, kind := range kinds {
				sizes[[2]uint32{order, kind}] = channels * size
			}
		}
	}
	return sizes
}()

func listFormats(c *call) uintptr {
	formats := slices.SortedFunc(maps.Keys(pixelSizes), func(a, b [2]uint32) int { return slices.Compare(a[:], b[:]) })
	copy(sliceAt[[2]uint32](c.arg("image_formats"), c.arg("num_entries")), formats)
	put(c.arg("num_image_formats"), uint32(len(formats)))
	return 0
}

func createImage(c *call) uintptr {
	described := api.ImageDesc{Type: api.CL_MEM_OBJECT_IMAGE2D, Width: c.arg("image_width"), Height: c.arg("image_height"), Depth: c.arg("image_depth"),
		RowPitch: c.arg("image_row_pitch"), SlicePitch: c.arg("image_slice_pitch")}
	switch c.id {
	case api.CreateImage3D:
		described.Type = api.CL_MEM_OBJECT_IMAGE3D
	case api.CreateImage:
		need(c.arg("image_desc") != 0, api.CL_INVALID_IMAGE_DESCRIPTOR)
		described = *api.Pointer[api.ImageDesc](c.arg("image_desc"))
	}
	need(described.Type >= api.CL_MEM_OBJECT_IMAGE2D && described.Type <= api.CL_MEM_OBJECT_IMAGE1D_ARRAY && described.Buffer == 0, api.CL_INVALID_IMAGE_DESCRIPTOR)
	need(c.arg("image_format") != 0, api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
	format := *api.Pointer[[2]uint32](c.arg("image_format"))
	rows, layers := described.RowsAndSlices()
	if described.Type == api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
		rows, layers, described.RowPitch, described.SlicePitch = described.ArraySize, 1, cmp.Or(described.SlicePitch, described.RowPitch), 0
	}
	need(pixelSizes[format] != 0, api.CL_IMAGE_FORMAT_NOT_SUPPORTED)
	need(min(described.Width, rows, layers) > 0 && max(described.Width, rows, layers) <= maxSide, api.CL_INVALID_IMAGE_SIZE)
	image := &api.Image{Type: described.Type, Order: format[0], ChannelType: format[1], PixelSize: pixelSizes[format], Width: uint64(described.Width), Rows: uint64(rows), Slices: uint64(layers)}
	return c.allocate(&memory{image: image}, api.NewBox(image.Width*image.PixelSize, image.Rows, image.Slices, uint64(described.RowPitch), uint64(described.SlicePitch)))
}
