package staging

import (
	"math/bits"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// Handles reports whether an entry point is a transfer that can be staged.
func Handles(id api.ID) bool {
	return id == api.EnqueueReadBuffer || id == api.EnqueueWriteBuffer || isRectangle(id) || isImage(id)
}

func isRectangle(id api.ID) bool {
	return id == api.EnqueueReadBufferRect || id == api.EnqueueWriteBufferRect
}

func isImage(id api.ID) bool { return id == api.EnqueueReadImage || id == api.EnqueueWriteImage }

// The parameters of those functions. Each of the three kinds has its own after the first three.
const (
	memoryParam, blockingParam = 1, 2
	offsetParam, sizeParam     = 3, 4

	originParam                                      = 3
	imageRegionParam, imageRowParam, imageSliceParam = 4, 5, 6

	hostOriginParam, regionParam                                   = 4, 5
	bufferRowParam, bufferSliceParam, hostRowParam, hostSliceParam = 6, 7, 8, 9
)

// transfer is the shape of a call, and how it is divided into chunks.
type transfer struct {
	host                 api.Box
	origin, region       [3]uintptr // on the device
	unit                 uintptr    // the bytes of one step along the first dimension
	rowPitch, slicePitch uintptr    // of a rectangle in its buffer

	// A chunk is some steps along one dimension, whole along the lower ones, and one step along the higher ones.
	dimension            int
	steps, stride        uintptr
	chunksInLine, chunks uintptr
}

// describe reports false for a call that the driver might refuse only at some later chunk.
func (t *transfer) describe(r *Request) bool {
	f, args := &api.Funcs[r.ID], r.Args
	const limit = 1 << 40
	switch {
	case args[f.Host] < bare.PageSize || args[memoryParam] == 0:
		return false
	case isImage(r.ID) || isRectangle(r.ID):
		if args[originParam] == 0 || args[f.Moves.Extent] == 0 || isRectangle(r.ID) && args[hostOriginParam] == 0 {
			return false
		}
		t.origin, t.region = *api.Pointer[[3]uintptr](args[originParam]), *api.Pointer[[3]uintptr](args[f.Moves.Extent])
	case !r.Always && args[sizeParam] < Least:
		return false
	default:
		t.origin, t.region = [3]uintptr{args[offsetParam]}, [3]uintptr{args[sizeParam], 1, 1}
	}
	for i := range t.region {
		if t.region[i]-1 >= limit || t.origin[i] >= limit {
			return false
		}
	}
	if t.host = check.HostBox(r.Ask, f, args, r.Platform, 0); !t.host.Within(1<<63) || !r.Always && t.host.Size() < Least {
		return false
	}
	if t.unit = uintptr(t.host.Width) / t.region[0]; isImage(r.ID) {
		return t.fitsImage(r)
	}
	box := api.Range(uint64(t.origin[0]), uint64(t.region[0]))
	if isRectangle(r.ID) {
		box = api.NewBox(uint64(t.region[0]), uint64(t.region[1]), uint64(t.region[2]), uint64(args[bufferRowParam]), uint64(args[bufferSliceParam]))
		if !isRegular(box, args[bufferRowParam], args[bufferSliceParam]) || !isRegular(t.host, args[hostRowParam], args[hostSliceParam]) {
			return false
		}
		t.rowPitch, t.slicePitch = uintptr(box.RowPitch), uintptr(box.SlicePitch)
		box = box.At(uint64(t.origin[0]), uint64(t.origin[1]), uint64(t.origin[2]))
	}
	return box.Within(uint64(r.Ask.Word(r.entry(api.GetMemObjectInfo), args[memoryParam], api.CL_MEM_SIZE)))
}

// isRegular reports whether the pitches that a call gives are valid beyond doubt.
func isRegular(b api.Box, row, slice uintptr) bool {
	return row < 1<<40 && slice < 1<<40 && (row == 0 || uint64(row) >= b.Width) && (slice == 0 || b.RowPitch != 0 && uint64(slice) >= b.RowPitch*b.Rows && uint64(slice)%b.RowPitch == 0)
}

// fitsImage leaves out arrays of 1D images, whose pitches drivers read in different ways.
func (t *transfer) fitsImage(r *Request) bool {
	image, getInfo := r.Args[memoryParam], r.entry(api.GetImageInfo)
	kind, _ := r.Ask.Int(r.entry(api.GetMemObjectInfo), image, api.CL_MEM_TYPE)
	size := [3]uintptr{0, 1, 1}
	switch kind {
	case api.CL_MEM_OBJECT_IMAGE3D:
		size[2] = r.Ask.Word(getInfo, image, api.CL_IMAGE_DEPTH)
	case api.CL_MEM_OBJECT_IMAGE2D_ARRAY:
		size[2] = r.Ask.Word(getInfo, image, api.CL_IMAGE_ARRAY_SIZE)
	case api.CL_MEM_OBJECT_IMAGE2D:
		if r.Args[imageSliceParam] != 0 {
			return false
		}
	default:
		return false
	}
	size[0], size[1] = r.Ask.Word(getInfo, image, api.CL_IMAGE_WIDTH), r.Ask.Word(getInfo, image, api.CL_IMAGE_HEIGHT)
	for i := range size {
		if t.origin[i]+t.region[i] > size[i] {
			return false
		}
	}
	return t.unit != 0 && r.Args[imageRowParam]%t.unit == 0 && isRegular(t.host, r.Args[imageRowParam], r.Args[imageSliceParam])
}

// divide chooses the chunks. With finely, even a few bytes are divided.
func (t *transfer) divide(finely bool) {
	size, wanted := uintptr(t.host.Size()), uintptr(maxChunk)
	if finely && size < Least {
		wanted = size/11 + 1
	}
	t.dimension, t.stride = 0, t.unit
	for ; t.dimension < 2 && t.stride*t.region[t.dimension] <= wanted; t.dimension++ {
		t.stride *= t.region[t.dimension]
	}
	t.steps = min(max(wanted/t.stride, 1), t.region[t.dimension])
	t.chunksInLine = (t.region[t.dimension] + t.steps - 1) / t.steps
	t.chunks = t.chunksInLine * (size / (t.stride * t.region[t.dimension]))
}

// ringSize is a power of two, so that a ring seldom has to grow.
func (t *transfer) ringSize() uintptr {
	return max(uintptr(1)<<bits.Len64(uint64(min(t.chunks, slots)*t.steps*t.stride-1)), leastRing)
}

// placeOf returns where a chunk lies in the ring.
func (t *transfer) placeOf(chunk uintptr) uintptr { return chunk % slots * t.steps * t.stride }

// extentOf returns the position of a chunk in the transfer's content, and the steps of so many chunks from there on.
func (t *transfer) extentOf(chunk, count uintptr) (position, steps uintptr) {
	line, first := chunk/t.chunksInLine, chunk%t.chunksInLine*t.steps
	return (line*t.region[t.dimension] + first) * t.stride, min(count*t.steps, t.region[t.dimension]-first)
}

// adjoining returns how many chunks, from one on, follow each other both in the ring and on the device.
func (t *transfer) adjoining(chunk uintptr) uintptr {
	return min(slots-chunk%slots, t.chunksInLine-chunk%t.chunksInLine)
}
