package cl

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/loader"
)

type direction uint8

const (
	writing direction = iota
	reading
	copying
)

// open acquires a region's memory objects, and applies the options. Unless it fails, r.close must follow.
func (r *region) open(q *Queue, hasOther bool, options []TransferOption) error {
	if q == nil || q.handle == 0 {
		return errNil
	}
	if err := base(r.this.memory).acquireIn(q.context); err != nil {
		return err
	}
	if r.other.memory != nil {
		if err := r.other.memory.acquireIn(q.context); err != nil {
			r.this.memory.release()
			return err
		}
	}
	err := r.resolve(options, hasOther)
	if err != nil {
		r.close()
	}
	return err
}

func (r *region) close() {
	if r.this.memory.release(); r.other.memory != nil {
		r.other.memory.release()
	}
}

// move writes, reads or copies. Without async, a write or a read blocks.
func move(q *Queue, m *memory, other side, way direction, async bool, options []TransferOption) (*Event, error) {
	if way == copying && other.memory == nil {
		return nil, errNil
	}
	if size := len(other.bytes); !async && options == nil && size > 0 && size < staging.Least && m != nil && m.takes(size) {
		return nil, q.moveFromStart(m, other.bytes, way)
	}
	r := region{this: side{memory: m}, other: other}
	if err := r.open(q, true, options); err != nil {
		return nil, err
	}
	defer r.close()
	// A slice that is larger than the image is most likely in another format.
	if way == writing && !r.explicit && r.other.packed(r.extent) && len(other.bytes) != r.other.start()*r.unit+r.bytes() {
		return nil, fmt.Errorf("cl: the slice has %d bytes, and the image takes %d: check its format, or give an Extent: %w", len(other.bytes), r.bytes(), loader.CL_INVALID_VALUE)
	}
	return r.run(q, way, async)
}

// takes reports whether a number of bytes fits in a buffer, or exactly fills an image.
func (m *memory) takes(bytes int) bool {
	whole := m.size[0] * m.size[1] * m.size[2] * m.unit
	return bytes == whole || bytes < whole && m.image == 0
}

var corner [3]loader.Size

// moveFromStart is a shortcut for the commonest transfer, which blocks and has no options.
// Resolving a region would make a small one 5% slower.
func (q *Queue) moveFromStart(m *memory, host []byte, way direction) error {
	if q == nil || q.handle == 0 {
		return errNil
	}
	if err := m.acquireIn(q.context); err != nil {
		return err
	}
	defer m.release()
	data, region := unsafe.Pointer(&host[0]), (*loader.Size)(unsafe.Pointer(&m.size))
	var c command
	return c.runBlocking(q, nil, way, data, func(bool) error {
		switch {
		case m.image != 0 && way == reading:
			return loader.EnqueueReadImage(q.Handle(), m.mem(), c.blocking(), &corner[0], region, 0, 0, data, 0, nil, c.out)
		case m.image != 0:
			return loader.EnqueueWriteImage(q.Handle(), m.mem(), c.blocking(), &corner[0], region, 0, 0, data, 0, nil, c.out)
		case way == reading:
			return loader.EnqueueReadBuffer(q.Handle(), m.mem(), c.blocking(), 0, uintptr(len(host)), data, 0, nil, c.out)
		}
		return loader.EnqueueWriteBuffer(q.Handle(), m.mem(), c.blocking(), 0, uintptr(len(host)), data, 0, nil, c.out)
	})
}

// run enqueues the transfer of a resolved region.
func (r *region) run(q *Queue, way direction, async bool) (*Event, error) {
	if r.empty() {
		return nothing(q, r.after, async)
	}
	var c command
	if way == copying {
		if err := c.begin(q, r.after, async); err != nil {
			return nil, err
		}
		return c.end(r.enqueueCopy(&c))
	}
	host := unsafe.Pointer(&r.other.bytes[r.other.start()*r.unit])
	if async {
		return r.runAsync(q, way, host)
	}
	return nil, c.runBlocking(q, r.after, way, host, func(isPinned bool) error {
		return r.enqueue(&c, way, c.blocking(), host, isPinned)
	})
}

func (r *region) runAsync(q *Queue, way direction, host unsafe.Pointer) (*Event, error) {
	var c command
	if err := c.begin(q, r.after, true); err != nil {
		return nil, err
	}
	pinned, err := q.context.pinned.acquire(host)
	if err == nil {
		err = r.enqueue(&c, way, loader.CL_NON_BLOCKING, host, pinned != nil)
	}
	if err == nil {
		c.event.hold(host, r.bytes(), pinned)
	} else if pinned != nil {
		defer pinned.release()
	}
	return c.end(err)
}

// runBlocking runs a transfer to its end, and takes note of what is then known to be complete.
func (c *command) runBlocking(q *Queue, after []*Event, way direction, host unsafe.Pointer, enqueue func(isPinned bool) error) error {
	pinned, err := q.context.pinned.acquire(host)
	if err != nil {
		return err
	} else if pinned != nil {
		defer pinned.release()
	}
	if err := c.begin(q, after, false); err != nil {
		return err
	}
	var before checkpoint
	if way == reading { // a write shows nothing: it may return as soon as the driver has taken a copy
		before = q.checkpoint()
	}
	if err = c.endBlocking(enqueue(pinned != nil)); err == nil {
		q.confirm(before, q.inOrder())
	}
	runtime.KeepAlive(host)
	q.sweep()
	return err
}

// nothing stands in for an empty command, which OpenCL would refuse. It keeps the command's ordering and its event.
func nothing(q *Queue, after []*Event, wantEvent bool) (*Event, error) {
	if wantEvent {
		return q.Marker(after...)
	}
	if len(after) > 0 {
		return nil, q.Barrier(after...)
	}
	err := base(q).acquire()
	if err == nil {
		q.release()
	}
	return nil, err
}

// sizes returns an origin or a region as a C array, with its first number multiplied by unit.
func sizes(numbers [3]int, unit int) *loader.Size {
	return &(&[3]loader.Size{uintptr(numbers[0] * unit), uintptr(numbers[1]), uintptr(numbers[2])})[0]
}

// pitches returns the row and plane pitches of a buffer or a slice, in bytes.
func (r *region) pitches(s *side) (row, plane loader.Size) {
	return uintptr(s.pitch[0] * r.unit), uintptr(s.pitch[1] * r.unit)
}

// enqueue calls the clEnqueueWrite or clEnqueueRead function that suits the region.
func (r *region) enqueue(c *command, way direction, blocking loader.Bool, host unsafe.Pointer, isPinned bool) error {
	m, frame := r.this.memory, ccall.Frame{Args: api.Args{c.q.handle, r.this.memory.handle, uintptr(blocking)}}
	var triples *[3][3]loader.Size // the origin, the host's origin and the region
	triple := func(i int, numbers [3]int, unit int) uintptr {
		if triples == nil {
			triples = new([3][3]loader.Size)
		}
		triples[i] = [3]loader.Size{uintptr(numbers[0] * unit), uintptr(numbers[1]), uintptr(numbers[2])}
		return addressOf(&triples[i])
	}
	var ids [2]api.ID // by direction
	own := frame.Args[3:3]
	hostRow, hostPlane := r.pitches(&r.other)
	switch {
	case m.image != 0:
		switch {
		case r.other.packed(r.extent):
			hostRow, hostPlane = 0, 0
		case m.image == loader.CL_MEM_OBJECT_IMAGE1D_ARRAY:
			hostPlane = hostRow
		case m.image == loader.CL_MEM_OBJECT_IMAGE2D:
			hostPlane = 0
		}
		ids, own = [2]api.ID{api.EnqueueWriteImage, api.EnqueueReadImage}, append(own, triple(0, r.this.origin, 1), triple(2, r.extent, 1), hostRow, hostPlane)
	case r.this.packed(r.extent) && r.other.packed(r.extent):
		ids, own = [2]api.ID{api.EnqueueWriteBuffer, api.EnqueueReadBuffer}, append(own, uintptr(r.this.start()*r.unit), uintptr(r.bytes()))
	default:
		row, plane := r.pitches(&r.this)
		ids = [2]api.ID{api.EnqueueWriteBufferRect, api.EnqueueReadBufferRect}
		own = append(own, triple(0, r.this.origin, r.unit), triple(1, [3]int{}, 0), triple(2, r.extent, r.unit), row, plane, hostRow, hostPlane)
	}
	copy(frame.Args[3+len(own):], []uintptr{uintptr(host), uintptr(c.count), addressOf(c.list), addressOf(c.out)})
	var err error
	if r.mayBeStaged(c, isPinned) {
		err = invoke.CallStaged(ids[way], &frame, r.staging == stageOption)
	} else {
		err = invoke.Call(ids[way], &frame)
	}
	for _, given := range [...]unsafe.Pointer{unsafe.Pointer(triples), host, unsafe.Pointer(c.list), unsafe.Pointer(c.out)} {
		ccall.Keep(given)
	}
	return err
}

// mayBeStaged is false while a gate is open, since staging waits for the queue.
func (r *region) mayBeStaged(c *command, isPinned bool) bool {
	isWanted := r.staging == stageOption || r.staging == 0 && r.bytes() >= staging.Least && c.q.device.discrete && !isPinned
	return isWanted && !c.guarded && !c.q.context.gated()
}

func (r *region) enqueueCopy(c *command) error {
	q, to, from := c.q.Handle(), &r.this, &r.other
	dst, src := to.memory.mem(), from.memory.mem()
	packed := (to.isImage() || to.packed(r.extent)) && (from.isImage() || from.packed(r.extent))
	switch {
	case to.isImage() && from.isImage():
		return loader.EnqueueCopyImage(q, src, dst, sizes(from.origin, 1), sizes(to.origin, 1), sizes(r.extent, 1), c.count, c.list, c.out)
	case (to.isImage() || from.isImage()) && !packed:
		return unsupported(c.q.device, "cannot copy between an image and a buffer with gaps between its rows")
	case to.isImage():
		return loader.EnqueueCopyBufferToImage(q, src, dst, uintptr(from.start()*r.unit), sizes(to.origin, 1), sizes(r.extent, 1), c.count, c.list, c.out)
	case from.isImage():
		return loader.EnqueueCopyImageToBuffer(q, src, dst, sizes(from.origin, 1), sizes(r.extent, 1), uintptr(to.start()*r.unit), c.count, c.list, c.out)
	case packed:
		return loader.EnqueueCopyBuffer(q, src, dst, uintptr(from.start()*r.unit), uintptr(to.start()*r.unit), uintptr(r.bytes()), c.count, c.list, c.out)
	}
	srcRow, srcPlane := r.pitches(from)
	dstRow, dstPlane := r.pitches(to)
	return loader.EnqueueCopyBufferRect(q, src, dst, sizes(from.origin, r.unit), sizes(to.origin, r.unit), sizes(r.extent, r.unit),
		srcRow, srcPlane, dstRow, dstPlane, c.count, c.list, c.out)
}
