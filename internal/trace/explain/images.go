package explain

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/evidence"
	"github.com/cleat-cl/cleat/internal/core/record"
)

var (
	createsImage = taking("image_format")
	badImage     = status(api.CL_INVALID_IMAGE_DESCRIPTOR, api.CL_INVALID_IMAGE_SIZE, api.CL_INVALID_VALUE, api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
)

// imageRules are about new images.
var imageRules = []rule{
	{name: "image-type", condition: "the image's type is not valid",
		on: taking("image_desc", "image_type"), statuses: badImage, check: imageType},
	{name: "image-format", condition: "the channel order, the channel type or their combination is not valid", nature: Limit,
		on: createsImage, statuses: status(api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, api.CL_IMAGE_FORMAT_NOT_SUPPORTED, api.CL_INVALID_OPERATION), check: imageFormat, accepted: failsElsewhere},
	{name: "image-format-unsupported", condition: "no device of the context supports the format", nature: Limit, trustsStatus: true,
		on: createsImage, statuses: status(api.CL_IMAGE_FORMAT_NOT_SUPPORTED, api.CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, api.CL_INVALID_OPERATION), check: imageFormatUnsupported},
	{name: "image-size", condition: "a side of the image is 0, or above the device's limit", nature: Limit,
		on: createsImage, statuses: status(api.CL_INVALID_IMAGE_SIZE, api.CL_INVALID_IMAGE_DESCRIPTOR), check: imageSize, accepted: failsElsewhere},
	{name: "image-allocation-size", condition: "the image exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE", nature: Limit, trustsStatus: true,
		on: createsImage, statuses: status(api.CL_INVALID_IMAGE_SIZE, api.CL_INVALID_BUFFER_SIZE, api.CL_MEM_OBJECT_ALLOCATION_FAILURE, api.CL_OUT_OF_RESOURCES),
		check: func(c *call) *breach {
			return c.withinAllocation("the image takes", c.newImage().bytes(c.newPixelSize()))
		}},
	{name: "image-pitch", condition: "the row pitch or the slice pitch does not fit the image",
		on: createsImage, statuses: badImage, check: imagePitch, accepted: dataAtRisk},
	{name: "image-description", condition: "num_mip_levels, num_samples or mem_object does not fit the image's type",
		on: taking("image_desc"), statuses: badImage, check: imageDescription},
	{name: "image-exceeds-buffer", condition: "the image is larger than the buffer that it is made from",
		on: taking("image_desc"), statuses: badImage, check: imageExceedsBuffer, accepted: dataAtRisk},
	{name: "image-view-format", condition: "the format does not fit that of the image whose storage the new one shares",
		on: taking("image_desc"), statuses: badImage, check: imageViewFormat},
	{name: "image-size-on-device", condition: "an image is too large for the queue's device, though not for another of the context", trustsStatus: true,
		on: taking("command_queue"), statuses: status(api.CL_INVALID_IMAGE_SIZE), check: imageSizeOnDevice},
	{name: "image-format-on-device", condition: "the queue's device does not support an image's format, though another of the context does", trustsStatus: true,
		on: taking("command_queue"), statuses: status(api.CL_IMAGE_FORMAT_NOT_SUPPORTED), check: imageFormatOnDevice},
}

// image is the shape of an image, as a cl_image_desc gives it.
type image struct {
	kind, width, height, depth, layers uint64
	rowPitch, slicePitch               uint64
	mipLevels, samples                 uint64
	memory                             uint64 // the object whose storage it shares
}

// axis is one of the three coordinates of an image.
type axis struct {
	name  string // "" if the image's type does not use it
	size  uint64
	limit uint32 // the device query
}

func (i image) axes() [3]axis {
	width, height := axis{"width", i.width, api.CL_DEVICE_IMAGE2D_MAX_WIDTH}, axis{"height", i.height, api.CL_DEVICE_IMAGE2D_MAX_HEIGHT}
	layers, unused := axis{"array size", i.layers, api.CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}, axis{size: 1}
	switch i.kind {
	case api.CL_MEM_OBJECT_IMAGE1D_BUFFER:
		width.limit = api.CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		return [3]axis{width, layers, unused}
	case api.CL_MEM_OBJECT_IMAGE2D:
		return [3]axis{width, height, unused}
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		return [3]axis{width, height, layers}
	case api.CL_MEM_OBJECT_IMAGE3D:
		width.limit, height.limit = api.CL_DEVICE_IMAGE3D_MAX_WIDTH, api.CL_DEVICE_IMAGE3D_MAX_HEIGHT
		return [3]axis{width, height, {"depth", i.depth, api.CL_DEVICE_IMAGE3D_MAX_DEPTH}}
	}
	return [3]axis{width, unused, unused}
}

func (i image) bytes(pixelSize uint64) uint64 {
	axes := i.axes()
	return product(pixelSize, axes[0].size, axes[1].size, axes[2].size)
}

// hasSlices reports whether a slice pitch means something for the image.
func (i image) hasSlices() bool {
	return i.kind == api.CL_MEM_OBJECT_IMAGE1D_ARRAY || i.axes()[2].name != ""
}

// imageTypes gives the name in OpenCL C of each type of image.
var imageTypes = map[uint64]string{
	api.CL_MEM_OBJECT_IMAGE1D: "image1d_t", api.CL_MEM_OBJECT_IMAGE1D_BUFFER: "image1d_buffer_t", api.CL_MEM_OBJECT_IMAGE1D_ARRAY: "image1d_array_t",
	api.CL_MEM_OBJECT_IMAGE2D: "image2d_t", api.CL_MEM_OBJECT_IMAGE2D_ARRAY: "image2d_array_t", api.CL_MEM_OBJECT_IMAGE3D: "image3d_t",
}

func (i image) String() string {
	var sizes []uint64
	for _, a := range i.axes() {
		if a.name != "" {
			sizes = append(sizes, a.size)
		}
	}
	return fmt.Sprintf("an %s of %s pixels", imageTypes[i.kind], dimensions(sizes...))
}

// image returns the shape of an image that exists.
func (c *call) image(handle uint64) image {
	i := image{kind: c.info(handle, api.CL_MEM_TYPE), width: c.info(handle, api.CL_IMAGE_WIDTH),
		height: c.info(handle, api.CL_IMAGE_HEIGHT), depth: c.info(handle, api.CL_IMAGE_DEPTH)}
	if i.kind == api.CL_MEM_OBJECT_IMAGE1D_ARRAY || i.kind == api.CL_MEM_OBJECT_IMAGE2D_ARRAY {
		i.layers = c.info(handle, api.CL_IMAGE_ARRAY_SIZE)
	}
	c.unknown = c.unknown || imageTypes[i.kind] == ""
	return i
}

// describedImage returns the image that the call asks for, whose type may be invalid.
func (c *call) describedImage() image {
	if !c.has("image_desc") {
		i := image{kind: api.CL_MEM_OBJECT_IMAGE2D, width: c.arg("image_width"), height: c.arg("image_height"), depth: c.arg("image_depth"),
			rowPitch: c.arg("image_row_pitch"), slicePitch: c.arg("image_slice_pitch")}
		if c.ID == api.CreateImage3D {
			i.kind = api.CL_MEM_OBJECT_IMAGE3D
		}
		return i
	}
	var d api.ImageDesc
	copy(record.Bytes(&d), c.pointee("image_desc", len(record.Bytes(&d))))
	return image{uint64(d.Type), uint64(d.Width), uint64(d.Height), uint64(d.Depth), uint64(d.ArraySize),
		uint64(d.RowPitch), uint64(d.SlicePitch), uint64(d.MipLevels), uint64(d.Samples), uint64(d.Buffer)}
}

func (c *call) newImage() image {
	i := c.describedImage()
	c.unknown = c.unknown || imageTypes[i.kind] == ""
	return i
}

// format is a cl_image_format.
type format struct{ order, channel uint64 }

func unpackFormat(word uint64) format { return format{word & (1<<32 - 1), word >> 32} }

func (c *call) newFormat() format { return unpackFormat(number(c.pointee("image_format", 8))) }

func (c *call) newPixelSize() uint64 {
	size := c.newFormat().pixelSize()
	c.unknown = c.unknown || size == 0
	return size
}

func (f format) String() string { return "{" + constant(f.order) + ", " + constant(f.channel) + "}" }

var (
	channelCounts = map[uint64]uint64{
		api.CL_R: 1, api.CL_A: 1, api.CL_INTENSITY: 1, api.CL_LUMINANCE: 1, api.CL_DEPTH: 1, api.CL_RG: 2, api.CL_RA: 2,
		api.CL_RGBA: 4, api.CL_BGRA: 4, api.CL_ARGB: 4, api.CL_ABGR: 4, api.CL_sRGBA: 4, api.CL_sBGRA: 4,
	}
	channelSizes = map[uint64]uint64{
		api.CL_SNORM_INT8: 1, api.CL_UNORM_INT8: 1, api.CL_SIGNED_INT8: 1, api.CL_UNSIGNED_INT8: 1,
		api.CL_SNORM_INT16: 2, api.CL_UNORM_INT16: 2, api.CL_SIGNED_INT16: 2, api.CL_UNSIGNED_INT16: 2, api.CL_HALF_FLOAT: 2,
		api.CL_SIGNED_INT32: 4, api.CL_UNSIGNED_INT32: 4, api.CL_FLOAT: 4,
	}
	// packedSizes is for the channel types that hold a whole RGB pixel.
	packedSizes = map[uint64]uint64{api.CL_UNORM_SHORT_565: 2, api.CL_UNORM_SHORT_555: 2, api.CL_UNORM_INT_101010: 4}
)

// pixelSize returns the bytes of a pixel, or 0 for a format in which drivers differ.
func (f format) pixelSize() uint64 {
	return packedSizes[f.channel] + channelCounts[f.order]*channelSizes[f.channel]
}

func imageType(c *call) *breach {
	kind := c.arg("image_type")
	if c.has("image_desc") {
		kind = c.describedImage().kind
	}
	if imageTypes[kind] != "" {
		return nil
	}
	return broken("image_type is %s, which is no type of image", constant(kind)).fixBy("set it to a type such as CL_MEM_OBJECT_IMAGE2D")
}

func imageFormat(c *call) *breach {
	f := c.newFormat()
	_, orderNamed := api.ConstantName(int64(f.order))
	_, channelNamed := api.ConstantName(int64(f.channel))
	rgb := f.order == api.CL_RGB || f.order == api.CL_RGBx
	switch {
	case rgb && channelSizes[f.channel] != 0:
		return broken("the format is %s, but %s is portable only with %s", f, constant(f.order),
			anyConstant(api.CL_UNORM_SHORT_565, api.CL_UNORM_SHORT_555, api.CL_UNORM_INT_101010)).
			fixBy("use %s, and pad each pixel to four channels", c.closestFormat(format{api.CL_RGBA, f.channel}))
	case c.accepted(): // the driver may know formats that the registry lacks
		return nil
	case channelSizes[f.order] != 0 && channelCounts[f.channel] != 0:
		return broken("the format %s has the channel type first", f).fixBy("use %s", format{f.channel, f.order})
	case !orderNamed || !channelNamed || channelSizes[f.order] != 0 || channelCounts[f.channel] != 0:
		return broken("the format %s is no pair of a channel order and a channel type", f).fixBy("use a format such as %s", c.closestFormat(format{api.CL_RGBA, api.CL_UNORM_INT8}))
	case !rgb && packedSizes[f.channel] != 0:
		return broken("the format is %s, but %s goes only with CL_RGB or CL_RGBx", f, constant(f.channel)).fixBy("use %s", c.closestFormat(format{f.order, api.CL_UNORM_INT8}))
	}
	return nil
}

func (c *call) supportedFormats() []format {
	return mapped(words(c.asked(c.arg("context"), 0, evidence.ImageFormats)), unpackFormat)
}

// closestFormat returns the supported format that is most like one, or that one if the driver has not listed them.
func (c *call) closestFormat(wanted format) format {
	var supported []format
	if c.optionally(func() { supported = c.supportedFormats() }); len(supported) == 0 {
		return wanted
	}
	likeness := func(f format) (score int) {
		for _, point := range []bool{f.channel == wanted.channel, channelSizes[f.channel] >= channelSizes[wanted.channel], f.order == wanted.order,
			channelCounts[f.order] >= channelCounts[wanted.order], f.order == api.CL_RGBA, f.channel == api.CL_UNORM_INT8} {
			if score *= 2; point {
				score++
			}
		}
		return score
	}
	return slices.MaxFunc(supported, func(a, b format) int { return likeness(a) - likeness(b) })
}

func imageFormatUnsupported(c *call) *breach {
	f, supported := c.newFormat(), c.supportedFormats()
	if c.explained || slices.Contains(supported, f) {
		return nil
	}
	what := imageTypes[c.newImage().kind]
	if len(supported) == 0 {
		return broken("the context supports no format for an %s with these flags", what).fixBy("use a buffer, or another type of image")
	}
	b := broken("%s is not among the %d formats that the context supports for an %s with these flags", f, len(supported), what).fixBy("use %s", c.closestFormat(f))
	var orders []uint64
	for _, other := range supported {
		if other.channel == f.channel {
			orders = append(orders, other.order)
		}
	}
	if orders != nil {
		b.with(fmt.Sprintf("With %s it supports %s.", constant(f.channel), anyConstant(orders...)))
	}
	return b
}

func imageSize(c *call) *breach {
	i := c.newImage()
	if c.ID == api.CreateImage3D && i.depth == 1 {
		return broken("the depth is 1, and clCreateImage3D needs at least 2").fixBy("make a 2D image")
	}
	return c.withinImageLimits(i)
}

func (c *call) withinImageLimits(i image) *breach {
	axes := i.axes()
	return firstBreach(c, axes[:], func(a axis) *breach {
		switch {
		case a.name == "":
			return nil
		case a.size == 0 && (i.memory == 0 || !c.accepted()): // a plane of another image takes its size from that
			return broken("the %s of the %s is 0", a.name, imageTypes[i.kind]).fixBy("give a %s of at least 1", a.name).onAnyDevice()
		}
		if limit, device := c.best(a.limit); a.size > limit {
			return broken("the %s is %d, but %s allows %d (%s)", a.name, a.size, c.deviceName(device), limit, constant(uint64(a.limit))).
				fixBy("split the image into tiles with a %s of at most %d, or use a buffer", a.name, limit)
		}
		return nil
	})
}

func imagePitch(c *call) *breach {
	i := c.newImage()
	if i.rowPitch == 0 && i.slicePitch == 0 && i.memory == 0 {
		return nil
	}
	// Extensions give pitches other meanings. But rows in the host's memory that overlap are always wrong.
	if c.accepted() && (c.arg("flags")&fromHost == 0 || i.rowPitch == 0 || i.rowPitch >= product(i.width, c.newPixelSize())) {
		return nil
	}
	if c.arg("host_ptr") == 0 && i.memory == 0 {
		return broken("the row pitch is %d and the slice pitch %d, but there is no host_ptr for them to describe", i.rowPitch, i.slicePitch).fixBy("set both to 0")
	}
	pixel := c.newPixelSize()
	row := product(i.width, pixel)
	if i.rowPitch != 0 && (i.rowPitch < row || !multipleOf(i.rowPitch, pixel)) {
		return broken("the row pitch is %s, but must be a multiple of the pixel's %d and at least the %d of a row of %d pixels", bytes(i.rowPitch), pixel, row, i.width).
			fixBy("pass %d, or 0; pitches count bytes", max(row, roundUp(i.rowPitch, pixel)))
	}
	row = max(row, i.rowPitch)
	if i.memory != 0 && i.kind == api.CL_MEM_OBJECT_IMAGE2D && c.info(i.memory, api.CL_MEM_TYPE) == api.CL_MEM_OBJECT_BUFFER {
		if pixels, device := c.best(api.CL_DEVICE_IMAGE_PITCH_ALIGNMENT); !multipleOf(row, product(pixels, pixel)) {
			return broken("the row pitch is %s, but for an image on a buffer %s needs a multiple of %d pixels (CL_DEVICE_IMAGE_PITCH_ALIGNMENT)", bytes(row), c.deviceName(device), pixels).
				fixBy("pad each row to %d bytes", roundUp(row, product(pixels, pixel)))
		}
	}
	slice := row
	if i.kind != api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
		slice = product(row, i.height)
	}
	if i.hasSlices() && i.slicePitch != 0 && (i.slicePitch < slice || !multipleOf(i.slicePitch, row)) {
		return broken("the slice pitch is %s, but must be a multiple of the row pitch %d and at least %d", bytes(i.slicePitch), row, slice).
			fixBy("pass %d, or 0", max(slice, roundUp(i.slicePitch, row)))
	}
	return nil
}

func imageDescription(c *call) *breach {
	const zeroed = "clear the whole cl_image_desc before you fill it in"
	switch i := c.newImage(); {
	case i.samples != 0:
		return broken("num_samples is %d, and must be 0", i.samples).fixBy(zeroed)
	case i.memory == 0 && i.kind == api.CL_MEM_OBJECT_IMAGE1D_BUFFER:
		return broken("an image1d_buffer_t needs a buffer, but mem_object is NULL").fixBy("set mem_object, or make a CL_MEM_OBJECT_IMAGE1D")
	case i.memory != 0 && i.kind != api.CL_MEM_OBJECT_IMAGE1D_BUFFER && i.kind != api.CL_MEM_OBJECT_IMAGE2D:
		return broken("mem_object is %#x, and must be NULL for an %s", i.memory, imageTypes[i.kind]).fixBy(zeroed)
	case i.mipLevels != 0 && c.Status == api.CL_INVALID_IMAGE_DESCRIPTOR && !c.explained:
		return broken("num_mip_levels is %d, and must be 0 without cl_khr_mipmap_image", i.mipLevels).fixBy(zeroed)
	}
	return nil
}

func imageExceedsBuffer(c *call) *breach {
	i := c.newImage()
	if i.memory == 0 || c.info(i.memory, api.CL_MEM_TYPE) != api.CL_MEM_OBJECT_BUFFER {
		return nil
	}
	size, needed := c.info(i.memory, api.CL_MEM_SIZE), i.bytes(c.newPixelSize())
	if i.kind == api.CL_MEM_OBJECT_IMAGE2D && !c.accepted() { // the padding of the last row holds no data
		needed = max(needed, product(i.rowPitch, i.height))
	}
	if needed <= size {
		return nil
	}
	return broken("%s takes %s, but its buffer has %s", i, bytes(needed), bytes(size)).with(c.origin("mem_object", i.memory)...).
		fixBy("make the buffer %d bytes large, or the image smaller", needed)
}

// viewOrders lists the channel orders that an image may be viewed in, besides its own.
var viewOrders = map[uint64]uint64{
	api.CL_sBGRA: api.CL_BGRA, api.CL_BGRA: api.CL_sBGRA, api.CL_sRGBA: api.CL_RGBA, api.CL_RGBA: api.CL_sRGBA, api.CL_sRGB: api.CL_RGB, api.CL_RGB: api.CL_sRGB,
	api.CL_sRGBx: api.CL_RGBx, api.CL_RGBx: api.CL_sRGBx, api.CL_DEPTH: api.CL_R, api.CL_R: api.CL_DEPTH,
}

func imageViewFormat(c *call) *breach {
	i := c.newImage()
	if i.memory == 0 || c.explained || c.info(i.memory, api.CL_MEM_TYPE) != api.CL_MEM_OBJECT_IMAGE2D {
		return nil
	}
	view, original := c.newFormat(), unpackFormat(c.info(i.memory, api.CL_IMAGE_FORMAT))
	if original.pixelSize() == 0 { // as a planar format is, whose views follow an extension's rules
		return c.undecided()
	}
	if view.channel == original.channel && (view.order == original.order || view.order == viewOrders[original.order]) {
		return nil
	}
	return broken("the format is %s, but mem_object is an image with %s", view, original).with(c.origin("mem_object", i.memory)...).
		fixBy("use %s, or copy the pixels through a buffer", original)
}

// imagesUsed lists the images among the call's memory objects.
func (c *call) imagesUsed() []labelled {
	return slices.DeleteFunc(c.memoryUsed(), func(m labelled) bool { return imageTypes[c.info(m.handle, api.CL_MEM_TYPE)] == "" })
}

func imageSizeOnDevice(c *call) *breach {
	return firstBreach(c, c.imagesUsed(), func(m labelled) *breach {
		b := c.withinImageLimits(c.image(m.handle))
		if b != nil {
			b.cause = "for " + m.label + ", " + b.cause
		}
		return b
	})
}

// imageFormatOnDevice is the only cause of its status. No query lists the formats of one device in a context.
func imageFormatOnDevice(c *call) *breach {
	formats := mapped(c.imagesUsed(), func(m labelled) string {
		return fmt.Sprintf("%s of %s", unpackFormat(c.info(m.handle, api.CL_IMAGE_FORMAT)), m.label)
	})
	if len(formats) == 0 {
		return c.undecided()
	}
	return broken("%s does not support the format %s", c.deviceName(c.device()), enumerate(formats, "or")).
		fixBy("use a format that clGetSupportedImageFormats lists for a context of this device alone")
}
