package cl

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// Access says what the host will do with mapped memory.
type Access uint8

// The kinds of access.
const (
	Reading Access = iota + 1
	Updating
	// Overwriting spares the driver from fetching the old content, so every element must be written.
	Overwriting
)

func (a Access) flags(q *Queue) loader.MapFlags {
	switch {
	case a == Reading:
		return loader.CL_MAP_READ
	case a != Overwriting:
		return loader.CL_MAP_READ | loader.CL_MAP_WRITE
	case q.context.platform.Version < 120:
		return loader.CL_MAP_WRITE
	}
	return loader.CL_MAP_WRITE_INVALIDATE_REGION
}

// borrow maps a region while use runs. use gets the mapped bytes, and the row and plane pitches in bytes.
func borrow(q *Queue, m *memory, access Access, options []TransferOption, use func([]byte, [2]int) error) (err error) {
	r := region{this: side{memory: m}}
	if err := r.open(q, false, options); err != nil {
		return err
	}
	defer r.close()
	if r.empty() {
		return use(nil, [2]int{})
	}
	if m.image == 0 && !r.this.packed(r.extent) {
		return fmt.Errorf("cl: only a range of a buffer can be mapped, not a rectangle: %w", loader.CL_INVALID_VALUE)
	}
	var data unsafe.Pointer
	var row, plane loader.Size
	return whileMapped(q, r.after, func(c *command) (err error) {
		if m.image == 0 {
			data, err = loader.EnqueueMapBuffer(q.Handle(), m.mem(), c.blocking(), access.flags(q), uintptr(r.this.start()*r.unit), uintptr(r.bytes()), c.count, c.list, c.out)
		} else {
			data, err = loader.EnqueueMapImage(q.Handle(), m.mem(), c.blocking(), access.flags(q), sizes(r.this.origin, 1), sizes(r.extent, 1), &row, &plane, c.count, c.list, c.out)
		}
		return err
	}, func() error {
		length := r.bytes()
		if m.image == loader.CL_MEM_OBJECT_IMAGE1D_ARRAY {
			row = plane
		}
		if m.image != 0 {
			length = r.extent[0]*r.unit + (r.extent[1]-1)*int(row) + (r.extent[2]-1)*int(plane)
		}
		return use(unsafe.Slice((*byte)(data), length), [2]int{int(row), int(plane)})
	}, func(c *command) error { return loader.EnqueueUnmapMemObject(q.Handle(), m.mem(), data, 0, nil, c.out) })
}

// whileMapped enqueues a map, calls use, and enqueues the unmap even if use panics.
// It waits for the unmap, so that any queue sees what was written.
func whileMapped(q *Queue, after []*Event, enqueueMap func(*command) error, use func() error, enqueueUnmap func(*command) error) (err error) {
	if err := base(q).acquire(); err != nil {
		return err
	}
	defer q.release()
	var mapping, unmapping command
	if err := mapping.begin(q, after, false); err != nil {
		return err
	}
	if err := mapping.endBlocking(enqueueMap(&mapping)); err != nil {
		return err
	}
	defer func() {
		unmapping.start(q, true)
		unmapped, failure := unmapping.finish(enqueueUnmap(&unmapping))
		if failure == nil {
			failure = unmapped.Wait(context.Background())
		}
		if failure != nil {
			err = errors.Join(err, failure)
		}
	}()
	return use()
}
