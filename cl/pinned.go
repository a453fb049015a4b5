package cl

import (
	"errors"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// Pinned is host memory that a device reaches directly, so that transfers run at the
// speed of the bus and asynchronous ones overlap with kernels.
type Pinned[T any] struct {
	object
	elements []T
}

// lentToDrivers has the address of each Pinned that a driver uses as a key. That keeps
// Go from reusing the memory for something else if the context is dropped without Close.
var lentToDrivers sync.Map

// NewPinned allocates n elements. Pinned memory cannot be swapped out, so use it sparingly.
func NewPinned[T any](c *Context, n int) (*Pinned[T], error) {
	if err := base(c).acquire(); err != nil {
		return nil, err
	}
	defer c.release()
	unit, err := elementsOf[T](c, n)
	if err != nil {
		return nil, err
	}
	// The memory is Go's, and the driver only pins it, so that a slice that outlives Close is harmless.
	page := os.Getpagesize()
	size := (n*unit + page - 1) / page * page
	room := make([]byte, size+page)
	data := unsafe.Pointer(&room[-uintptr(unsafe.Pointer(&room[0]))%uintptr(page)])
	p := &Pinned[T]{elements: unsafe.Slice((*T)(data), n)}
	if !c.devices[0].discrete { // the device shares the host's memory
		p.free = func() error { return nil }
		return own(c, p, api.Mem, uintptr(data))
	}

	// The map gets a queue of its own, so that it does not wait for the program's commands.
	queue, err := loader.CreateCommandQueue(c.Handle(), c.devices[0].Handle(), 0)
	if err != nil {
		return nil, c.explain(err)
	}
	var mapped unsafe.Pointer
	handle, err := loader.CreateBuffer(c.Handle(), loader.CL_MEM_READ_WRITE|loader.CL_MEM_USE_HOST_PTR, uintptr(size), data)
	if err == nil {
		if mapped, err = loader.EnqueueMapBuffer(queue, handle, loader.CL_BLOCKING, loader.CL_MAP_READ|loader.CL_MAP_WRITE, 0, uintptr(size), 0, nil, nil); err != nil {
			err = errors.Join(err, loader.ReleaseMemObject(handle))
		}
	}
	if err != nil {
		return nil, c.explain(errors.Join(err, loader.ReleaseCommandQueue(queue)))
	}
	lentToDrivers.Store(data, nil)
	p.free = func() error {
		defer lentToDrivers.Delete(data)
		c.pinned.remove(&p.object)
		err := errors.Join(loader.EnqueueUnmapMemObject(queue, handle, mapped, 0, nil, nil), loader.Finish(queue))
		if c.lost.Load() != nil {
			err = nil
		}
		return errors.Join(err, loader.ReleaseMemObject(handle), loader.ReleaseCommandQueue(queue))
	}
	c.pinned.add(pinnedRange{uintptr(data), uintptr(data) + uintptr(n*unit), &p.object})
	return own(c, p, api.Mem, uintptr(handle))
}

// Slice returns the elements. After Close they are ordinary memory.
func (p *Pinned[T]) Slice() []T { return p.elements }

// Close unpins the memory, once the transfers that use it are complete.
func (p *Pinned[T]) Close() error { return base(p).close() }

type pinnedRange struct {
	start, end uintptr
	owner      *object
}

// pinnedRanges finds the Pinned that contains a slice. Transfers read it without a lock.
type pinnedRanges struct {
	mu     sync.Mutex
	sorted atomic.Pointer[[]pinnedRange]
}

func (p *pinnedRanges) list() []pinnedRange {
	if list := p.sorted.Load(); list != nil {
		return *list
	}
	return nil
}

func firstEndingAfter(list []pinnedRange, address uintptr) int {
	return sort.Search(len(list), func(i int) bool { return list[i].end > address })
}

func (p *pinnedRanges) add(r pinnedRange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := slices.Clone(p.list())
	p.sorted.Store(new(slices.Insert(list, firstEndingAfter(list, r.start), r)))
}

func (p *pinnedRanges) remove(owner *object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sorted.Store(new(slices.DeleteFunc(slices.Clone(p.list()), func(r pinnedRange) bool { return r.owner == owner })))
}

// acquire acquires and returns the Pinned that contains an address, or returns nil if there is none.
func (p *pinnedRanges) acquire(address unsafe.Pointer) (*object, error) {
	list := p.list()
	i := firstEndingAfter(list, uintptr(address))
	if i == len(list) || list[i].start > uintptr(address) {
		return nil, nil
	}
	if err := list[i].owner.acquire(); err != nil {
		return nil, err
	}
	return list[i].owner, nil
}
