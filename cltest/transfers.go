package cltest

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// part is some bytes of a memory object, or of the host's memory.
type part struct {
	data []byte
	api.Box
}

func copyPart(to, from part) {
	for done := uint64(0); done < from.Size(); {
		target, room := to.Locate(done)
		source, run := from.Locate(done)
		done += uint64(copy(to.data[target:][:room], from.data[source:][:run]))
	}
}

func init() {
	for id, commandType := range map[api.ID]uint32{
		api.EnqueueReadBuffer: api.CL_COMMAND_READ_BUFFER, api.EnqueueWriteBuffer: api.CL_COMMAND_WRITE_BUFFER,
		api.EnqueueReadBufferRect: api.CL_COMMAND_READ_BUFFER_RECT, api.EnqueueWriteBufferRect: api.CL_COMMAND_WRITE_BUFFER_RECT,
		api.EnqueueReadImage: api.CL_COMMAND_READ_IMAGE, api.EnqueueWriteImage: api.CL_COMMAND_WRITE_IMAGE,
	} {
		provide(func(c *call) uintptr { return c.readOrWrite(commandType) }, id)
	}
	for id, commandType := range map[api.ID]uint32{
		api.EnqueueCopyBuffer: api.CL_COMMAND_COPY_BUFFER, api.EnqueueCopyBufferRect: api.CL_COMMAND_COPY_BUFFER_RECT, api.EnqueueCopyImage: api.CL_COMMAND_COPY_IMAGE,
		api.EnqueueCopyImageToBuffer: api.CL_COMMAND_COPY_IMAGE_TO_BUFFER, api.EnqueueCopyBufferToImage: api.CL_COMMAND_COPY_BUFFER_TO_IMAGE,
	} {
		provide(func(c *call) uintptr { return c.copy(commandType) }, id)
	}
	provide(fillBuffer, api.EnqueueFillBuffer)
	provide(mapMemory, api.EnqueueMapBuffer, api.EnqueueMapImage)
	provide(unmap, api.EnqueueUnmapMemObject)
}

func (c *call) triple(name string) [3]uint64 {
	need(c.arg(name) != 0, api.CL_INVALID_VALUE)
	numbers := *api.Pointer[[3]uint64](c.arg(name))
	need(max(numbers[0], numbers[1], numbers[2]) < 1<<40, api.CL_INVALID_VALUE)
	return numbers
}

// rectangle reads the arguments of one side of a function that ends in Rect. The side is their prefix.
func (c *call) rectangle(side string) api.Box {
	region, origin := c.triple("region"), c.triple(side+"origin")
	box := api.NewBox(region[0], region[1], region[2], uint64(c.arg(side+"row_pitch")), uint64(c.arg(side+"slice_pitch")))
	need(box.Within(math.MaxInt64) && box.SlicePitch%box.RowPitch == 0, api.CL_INVALID_VALUE)
	return box.At(origin[0], origin[1], origin[2])
}

// partOf returns the memory object whose arguments have a prefix, and what the call touches of it.
// For a buffer that is copied with an image, the caller gives the size.
func (c *call) partOf(side string, size uint64) (*object, part) {
	o := c.objects[c.arg(side+"buffer", side+"image")]
	m, box := o.memory, api.Range(uint64(c.arg(side+"offset")), size)
	need((m.image != nil) == (c.Index(side+"image") != api.None), api.CL_INVALID_MEM_OBJECT)
	if image := m.image; image != nil {
		region, origin := c.triple("region"), c.triple(side+"origin")
		need(origin[0]+region[0] <= image.Width && origin[1]+region[1] <= image.Rows && origin[2]+region[2] <= image.Slices, api.CL_INVALID_VALUE)
		row := image.Width * image.PixelSize
		box = api.NewBox(region[0]*image.PixelSize, region[1], region[2], row, row*image.Rows).At(origin[0]*image.PixelSize, origin[1], origin[2])
	} else if c.Index(side+"offset") == api.None {
		box = c.rectangle(cmp.Or(side, "buffer_"))
	}
	need(box.Within(uint64(len(m.data))), api.CL_INVALID_VALUE)
	return o, part{m.data, box}
}

func (o *object) allowHost(reads, writes bool) {
	need(o.flags&api.CL_MEM_HOST_NO_ACCESS == 0 && (!reads || o.flags&api.CL_MEM_HOST_WRITE_ONLY == 0) && (!writes || o.flags&api.CL_MEM_HOST_READ_ONLY == 0), api.CL_INVALID_OPERATION)
}

func moving(to, from part) func() api.Status {
	return func() api.Status {
		copyPart(to, from)
		return api.CL_COMPLETE
	}
}

func (c *call) readOrWrite(commandType uint32) uintptr {
	o, device := c.partOf("", uint64(c.arg("size")))
	box, reads := api.Range(0, device.Size()), c.Moves.Direction == api.Read
	if image := o.memory.image; image != nil {
		row, slice := uint64(c.arg("row_pitch", "input_row_pitch")), uint64(c.arg("slice_pitch", "input_slice_pitch"))
		if image.Type == api.CL_MEM_OBJECT_IMAGE1D_ARRAY {
			row, slice = cmp.Or(slice, row), 0
		}
		region := c.triple("region")
		box = api.NewBox(region[0]*image.PixelSize, region[1], region[2], row, slice)
	} else if c.Index("host_origin") != api.None {
		box = c.rectangle("host_")
	}
	need(c.arg("ptr") != 0 && box.Within(math.MaxInt64), api.CL_INVALID_VALUE)
	o.allowHost(reads, !reads)
	host := part{sliceAt[byte](c.arg("ptr"), uintptr(box.End())), box}
	if reads {
		return c.enqueue(commandType, moving(host, device), o)
	}
	return c.enqueue(commandType, moving(device, host), o)
}

func (c *call) copy(commandType uint32) uintptr {
	size := uint64(c.arg("size"))
	if c.id == api.EnqueueCopyBufferToImage {
		_, pixels := c.partOf("dst_", 0)
		size = pixels.Size()
	}
	source, from := c.partOf("src_", size)
	target, to := c.partOf("dst_", from.Size())
	if a, b := source.memory.image, target.memory.image; a != nil && b != nil {
		need(a.Order == b.Order && a.ChannelType == b.ChannelType, api.CL_IMAGE_FORMAT_MISMATCH)
	}
	need(!overlap(to, from), api.CL_MEM_COPY_OVERLAP)
	return c.enqueue(commandType, moving(to, from), source, target)
}

// run returns the addresses from a position to the next gap.
func (p part) run(position uint64) (start, end uint64) {
	offset, length := p.Locate(position)
	start = uint64(uintptr(unsafe.Pointer(&p.data[offset])))
	return start, start + length
}

func overlap(a, b part) bool {
	for i, j := uint64(0), uint64(0); i < a.Size() && j < b.Size(); {
		aStart, aEnd := a.run(i)
		switch bStart, bEnd := b.run(j); {
		case aEnd <= bStart:
			i += aEnd - aStart
		case bEnd <= aStart:
			j += bEnd - bStart
		default:
			return true
		}
	}
	return false
}

func fillBuffer(c *call) uintptr {
	o, target := c.partOf("", uint64(c.arg("size")))
	pattern := bytes.Clone(sliceAt[byte](c.arg("pattern"), min(c.arg("pattern_size"), 129)))
	need(bits.OnesCount(uint(len(pattern))) == 1 && (target.Offset|target.Size())%uint64(len(pattern)) == 0, api.CL_INVALID_VALUE)
	return c.enqueue(api.CL_COMMAND_FILL_BUFFER, func() api.Status {
		for piece := range slices.Chunk(target.data[target.Offset:target.End()], len(pattern)) {
			copy(piece, pattern)
		}
		return api.CL_COMPLETE
	}, o)
}

func idle() api.Status { return api.CL_COMPLETE }

// mapMemory hands out the device's own bytes.
func mapMemory(c *call) uintptr {
	const plain = api.CL_MAP_READ | api.CL_MAP_WRITE
	o, mapped := c.partOf("", uint64(c.arg("size")))
	flags, m, commandType := c.arg("map_flags"), o.memory, uint32(api.CL_COMMAND_MAP_BUFFER)
	need(flags&^plain == 0 || flags == api.CL_MAP_WRITE_INVALIDATE_REGION, api.CL_INVALID_VALUE)
	o.allowHost(flags&api.CL_MAP_READ != 0, flags&^api.CL_MAP_READ != 0)
	if m.image != nil {
		need(c.arg("image_row_pitch") != 0, api.CL_INVALID_VALUE)
		row, slice := m.pitches()
		put(c.arg("image_row_pitch"), row)
		put(c.arg("image_slice_pitch"), slice)
		commandType = api.CL_COMMAND_MAP_IMAGE
	}
	c.enqueue(commandType, idle, o)
	address := uintptr(unsafe.Pointer(&m.data[mapped.Offset]))
	m.mappings = append(m.mappings, address)
	return address
}

// pitches returns those of an image, as OpenCL reports them.
func (m *memory) pitches() (row, slice uint64) {
	switch row = m.image.Width * m.image.PixelSize; m.image.Type {
	case api.CL_MEM_OBJECT_IMAGE1D, api.CL_MEM_OBJECT_IMAGE2D:
		return row, 0
	case api.CL_MEM_OBJECT_IMAGE1D_ARRAY:
		return row, row
	}
	return row, row * m.image.Rows
}

func unmap(c *call) uintptr {
	o := c.objects[c.arg("memobj")]
	i := slices.Index(o.memory.mappings, c.arg("mapped_ptr"))
	need(i >= 0, api.CL_INVALID_VALUE)
	c.enqueue(api.CL_COMMAND_UNMAP_MEM_OBJECT, idle, o)
	o.memory.mappings = slices.Delete(o.memory.mappings, i, i+1)
	return 0
}
