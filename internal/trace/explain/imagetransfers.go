package explain

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

func movesPixels(id api.ID) bool { return taking(imageParams...)(id) && taking("region")(id) }

var copiesImageAndBuffer = only(api.EnqueueCopyImageToBuffer, api.EnqueueCopyBufferToImage)

// imageTransferRules are about the commands that read, write, copy, fill and map images.
var imageTransferRules = []rule{
	{name: "image-region", condition: "the region lies outside the image",
		on: movesPixels, statuses: invalidValue, check: imageRegion, accepted: dataAtRisk},
	{name: "image-host-pitch", condition: "the pitches of the host's memory do not fit the region",
		on: only(api.EnqueueReadImage, api.EnqueueWriteImage, api.EnqueueMapImage), statuses: invalidValue, check: imageHostPitch},
	{name: "image-copy-range", condition: "the pixels lie outside the buffer",
		on: copiesImageAndBuffer, statuses: invalidValue, check: imageCopyRange, accepted: dataAtRisk},
	{name: "image-copy-own-buffer", condition: "the image is made from the same buffer",
		on: copiesImageAndBuffer, statuses: status(api.CL_INVALID_MEM_OBJECT), check: imageCopyOwnBuffer},
	{name: "image-format-mismatch", condition: "the two images have different formats",
		on: only(api.EnqueueCopyImage), statuses: status(api.CL_IMAGE_FORMAT_MISMATCH), check: imageFormatMismatch, accepted: failsElsewhere},
}

// originOf returns the name of the origin that goes with an image parameter.
func originOf(image string) string { return strings.TrimSuffix(image, "image") + "origin" }

func imageRegion(c *call) *breach {
	region := c.triple("region")
	return firstBreach(c, c.among(imageParams), func(param string) *breach {
		image, name := c.image(c.arg(param)), originOf(param)
		origin := c.triple(name)
		for i, a := range image.axes() {
			switch end := sum(origin[i], region[i]); {
			case end <= a.size:
			case a.name == "":
				return broken("%s[%d] is %d and region[%d] is %d, but %s is %s, which has no such dimension", name, i, origin[i], i, region[i], param, image).
					fixBy("pass 0 as %s[%d], and 1 as region[%d]", name, i, i)
			case origin[i] >= a.size:
				return broken("%s[%d] is %d, but the %s of %s is %d", name, i, origin[i], a.name, param, a.size).fixBy("pass an origin below %d; it counts pixels", a.size)
			default:
				return broken("%s[%d] + region[%d] is %d + %d = %d, but the %s of %s is %d", name, i, i, origin[i], region[i], end, a.name, param, a.size).
					fixBy("pass a region[%d] of at most %d; it counts pixels, not bytes", i, a.size-origin[i])
			}
		}
		return nil
	})
}

func imageHostPitch(c *call) *breach {
	image := c.image(c.arg("image"))
	if c.ID == api.EnqueueMapImage {
		if image.hasSlices() && c.arg("image_slice_pitch") == 0 {
			return broken("image_slice_pitch is NULL, but image is %s", image).fixBy("pass a place for the slice pitch")
		}
		return nil
	}
	region := c.triple("region")
	rowPitch, slicePitch := c.arg("row_pitch")|c.arg("input_row_pitch"), c.arg("slice_pitch")|c.arg("input_slice_pitch")
	row := product(region[0], c.info(c.arg("image"), api.CL_IMAGE_ELEMENT_SIZE))
	slice := max(row, rowPitch)
	if image.kind != api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
		slice = product(slice, region[1])
	}
	switch {
	case rowPitch != 0 && rowPitch < row:
		return broken("the row pitch is %d, but a row of %d pixels has %s", rowPitch, region[0], bytes(row)).fixBy("pass at least %d, or 0; pitches count bytes", row)
	case slicePitch != 0 && !image.hasSlices():
		return broken("the slice pitch is %d, but image is %s, which has no slices", slicePitch, image).fixBy("pass 0")
	case slicePitch != 0 && slicePitch < slice:
		return broken("the slice pitch is %d, but a slice has %s", slicePitch, bytes(slice)).fixBy("pass at least %d, or 0", slice)
	}
	return nil
}

// imageAndBuffer names the two sides of a copy between an image and a buffer.
func (c *call) imageAndBuffer() (image, buffer string) {
	return c.among(imageParams)[0], c.among(bufferParams)[0]
}

func imageCopyRange(c *call) *breach {
	image, buffer := c.imageAndBuffer()
	region, pixel := c.triple("region"), c.info(c.arg(image), api.CL_IMAGE_ELEMENT_SIZE)
	size, offset := product(pixel, region[0], region[1], region[2]), c.arg(offsetOf(buffer))
	capacity := c.info(c.arg(buffer), api.CL_MEM_SIZE)
	if sum(offset, size) <= capacity {
		return nil
	}
	return broken("%s pixels of %s take %s from %s %d, but %s has %s", dimensions(region[:]...), bytes(pixel), bytes(size), offsetOf(buffer), offset, buffer, bytes(capacity)).
		fixBy("make the buffer %d bytes large, or the region smaller", sum(offset, size))
}

func imageCopyOwnBuffer(c *call) *breach {
	image, buffer := c.imageAndBuffer()
	if c.arg(buffer) == 0 || c.info(c.arg(image), api.CL_MEM_ASSOCIATED_MEMOBJECT) != c.arg(buffer) {
		return nil
	}
	return broken("%s is made from %s, so they share their storage", image, buffer).fixBy("leave the copy out")
}

func imageFormatMismatch(c *call) *breach {
	source, target := unpackFormat(c.info(c.arg("src_image"), api.CL_IMAGE_FORMAT)), unpackFormat(c.info(c.arg("dst_image"), api.CL_IMAGE_FORMAT))
	if source == target {
		return nil
	}
	return broken("src_image has the format %s, but dst_image has %s", source, target).fixBy("make dst_image with %s, or convert the pixels in a kernel", source)
}

func imageOverlap(c *call) *breach {
	if c.arg("src_image") != c.arg("dst_image") {
		return nil
	}
	c.image(c.arg("src_image")) // which is unknown if it has mipmap levels
	from, to, region := c.triple("src_origin"), c.triple("dst_origin"), c.triple("region")
	for i := range region {
		if !overlap(from[i], region[i], to[i], region[i]) {
			return nil
		}
	}
	return broken("the region %v at src_origin %v overlaps that at dst_origin %v in one image", region, from, to).fixBy("copy through a second image")
}
