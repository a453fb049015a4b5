package guard

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Objects remembers the kind and platform of each object that the program holds a reference to.
// It is a hash table with linear probing. Readers take no lock: they retry if a writer was at work.
type Objects struct {
	// Allocate returns the address of zeroed memory that is never freed, or 0.
	// An outgrown table may still have readers, and all of them together are smaller than the last.
	Allocate func(bytes uintptr) uintptr
	// Yield lets a writer that was interrupted finish.
	Yield func()

	version  atomic.Uint64 // odd while a writer is at work
	slots    atomic.Uintptr
	capacity atomic.Uintptr
	used     uintptr
}

type slot struct {
	handle atomic.Uintptr
	facts  atomic.Uint64
}

// The parts of a slot's facts.
const (
	platformShift  = 8
	referenceShift = 32
)

const firstCapacity = 1024

func (o *Objects) table() []slot {
	capacity := o.capacity.Load() // first, because it grows after slots does
	return unsafe.Slice(api.Pointer[slot](o.slots.Load()), capacity)
}

func home(handle uintptr, capacity int) int {
	return int(handle*0x9E3779B97F4A7C15>>32) & (capacity - 1)
}

// probe returns the handle's slot, or the empty one where it would go.
func probe(table []slot, handle uintptr) int {
	i := home(handle, len(table))
	for range table { // bounded, because a reader may see a table that is being changed
		if found := table[i].handle.Load(); found == handle || found == 0 {
			break
		}
		i = (i + 1) & (len(table) - 1)
	}
	return i
}

// Find returns an object's kind and the Number of its platform, or api.NoObject.
func (o *Objects) Find(handle uintptr) (api.Object, uint32) {
	for {
		version, facts := o.version.Load(), uint64(0)
		if table := o.table(); len(table) > 0 {
			facts = table[probe(table, handle)].facts.Load()
		}
		if version%2 == 0 && version == o.version.Load() {
			return api.Object(facts), uint32(facts) >> platformShift
		}
		o.Yield()
	}
}

func (o *Objects) lock() {
	for {
		if version := o.version.Load(); version%2 == 0 && o.version.CompareAndSwap(version, version+1) {
			return
		}
		o.Yield()
	}
}

func (o *Objects) unlock() { o.version.Add(1) }

// Add notes a new object with one reference. Without memory, it stays unknown.
func (o *Objects) Add(handle uintptr, kind api.Object, platform uint32) {
	o.lock()
	if handle != 0 && (2*o.used < o.capacity.Load() || o.grow()) {
		table := o.table()
		s := &table[probe(table, handle)]
		if s.handle.Swap(handle) == 0 {
			o.used++
		}
		s.facts.Store(uint64(kind) | uint64(platform)<<platformShift | 1<<referenceShift)
	}
	o.unlock()
}

func (o *Objects) grow() bool {
	old := o.table()
	capacity := max(firstCapacity, 2*uintptr(len(old)))
	address := o.Allocate(capacity * unsafe.Sizeof(slot{}))
	if address == 0 {
		return false
	}
	table := unsafe.Slice(api.Pointer[slot](address), capacity)
	for i := range old {
		if handle := old[i].handle.Load(); handle != 0 {
			table[probe(table, handle)].set(handle, old[i].facts.Load())
		}
	}
	o.slots.Store(address)
	o.capacity.Store(capacity)
	return true
}

func (s *slot) set(handle uintptr, facts uint64) {
	s.handle.Store(handle)
	s.facts.Store(facts)
}

// Count changes the references to a known object, and forgets it when none is left.
func (o *Objects) Count(handle uintptr, change int64) {
	o.lock()
	if table := o.table(); len(table) > 0 {
		i := probe(table, handle)
		if table[i].handle.Load() != 0 && table[i].facts.Add(uint64(change)<<referenceShift)>>referenceShift == 0 {
			remove(table, i)
			o.used--
		}
	}
	o.unlock()
}

// remove closes the gap by moving later entries back, so that no tombstones pile up.
func remove(table []slot, gap int) {
	mask := len(table) - 1
	for i := (gap + 1) & mask; table[i].handle.Load() != 0; i = (i + 1) & mask {
		handle := table[i].handle.Load()
		if (i-home(handle, len(table)))&mask >= (i-gap)&mask {
			table[gap].set(handle, table[i].facts.Load())
			gap = i
		}
	}
	table[gap].set(0, 0)
}
