package cl

import (
	"bytes"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// seedBytes is the most that fillByCopying writes from the host.
const seedBytes = 256 << 10

func fill(q *Queue, m *memory, value []byte, options []TransferOption) (*Event, error) {
	r := region{this: side{memory: m}}
	if err := r.open(q, false, options); err != nil {
		return nil, err
	}
	defer r.close()
	switch {
	case len(value) != r.unit:
		return nil, fmt.Errorf("cl: the value has %d bytes, and a pixel %d: %w", len(value), r.unit, loader.CL_INVALID_VALUE)
	case r.empty():
		return q.Marker(r.after...)
	case m.image != 0 || !r.this.packed(r.extent) || bits.OnesCount(uint(r.unit)) != 1 || r.unit > 128 || !q.context.has(api.EnqueueFillBuffer):
		return r.fillByCopying(q, value)
	}
	var c command
	if err := c.begin(q, r.after, true); err != nil {
		return nil, err
	}
	return c.end(loader.EnqueueFillBuffer(q.Handle(), m.mem(), unsafe.Pointer(&value[0]), uintptr(r.unit), uintptr(r.this.start()*r.unit), uintptr(r.bytes()), c.count, c.list, c.out))
}

// fillByCopying does the fills that clEnqueueFillBuffer cannot. It writes the first corner of the region,
// and then doubles the filled part with copies, along each dimension in turn.
func (r *region) fillByCopying(q *Queue, value []byte) (*Event, error) {
	step, room := *r, max(seedBytes/r.unit, 1)
	for i := range 3 {
		step.extent[i] = min(r.extent[i], max(room, 1))
		room /= r.extent[i]
	}
	done := step.extent
	step.other = side{bytes: bytes.Repeat(value, step.bytes()/r.unit), pitch: [2]int{done[0], done[0] * done[1]}}
	last, err := step.run(q, writing, true)
	for i := range 3 {
		for ; done[i] < r.extent[i] && err == nil; done[i] += step.extent[i] {
			step.this, step.other, step.extent, step.after = r.this, r.this, done, []*Event{last}
			step.this.origin[i] += done[i]
			step.extent[i] = min(done[i], r.extent[i]-done[i])
			last, err = step.run(q, copying, true)
		}
	}
	return last, err
}
