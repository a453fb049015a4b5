package bare

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Table maps keys to values, neither of which is 0. It is a hash table with linear probing.
// Readers take no lock: they retry if a writer was at work.
//
// An outgrown array may still have readers, so it is never freed. All of them together are smaller than the last.
type Table struct {
	version  atomic.Uint64 // Odd while a writer is at work. The high half is then the value of forks in its process.
	slots    atomic.Uintptr
	capacity atomic.Uintptr
	used     uintptr
}

type slot struct {
	key   atomic.Uintptr
	value atomic.Uint64
}

const firstCapacity = 1024

func (t *Table) array() []slot {
	capacity := t.capacity.Load() // first, because it grows after slots does
	return unsafe.Slice(api.Pointer[slot](t.slots.Load()), capacity)
}

func home(key uintptr, capacity int) int {
	return int((key^key>>40)*0x9E3779B97F4A7C15>>32) & (capacity - 1)
}

// probe returns the key's slot, or the empty one where it would go.
func probe(array []slot, key uintptr) int {
	i := home(key, len(array))
	for range array { // bounded, because a reader may see an array that is being changed
		if found := array[i].key.Load(); found == key || found == 0 {
			break
		}
		i = (i + 1) & (len(array) - 1)
	}
	return i
}

// Get returns a key's value, or 0.
func (t *Table) Get(key uintptr) uint64 {
	for {
		version, value := t.version.Load(), uint64(0)
		if array := t.array(); len(array) > 0 {
			value = array[probe(array, key)].value.Load()
		}
		if version%2 == 0 && version == t.version.Load() {
			return value
		}
		t.awaitWriter()
	}
}

func (t *Table) lock() {
	for {
		if version := t.version.Load(); version%2 == 0 && t.takeOver(version, 1) {
			return
		}
		t.awaitWriter()
	}
}

// takeOver advances the version by a step, and marks it as this process's.
func (t *Table) takeOver(version uint64, step uint32) bool {
	return t.version.CompareAndSwap(version, uint64(forks.Load())<<32|uint64(uint32(version)+step))
}

// awaitWriter waits a moment. If the writer was lost in a fork, it empties the table, which may be half changed.
func (t *Table) awaitWriter() {
	version := t.version.Load()
	if version%2 == 0 || uint32(version>>32) == forks.Load() || !t.takeOver(version, 2) {
		Yield()
		return
	}
	array := t.array()
	for i := range array {
		array[i].set(0, 0)
	}
	t.used = 0
	t.unlock()
}

func (t *Table) unlock() { t.version.Add(1) }

// Set gives a key a value, or with 0, removes the key. If there is no memory, a new key is not added.
func (t *Table) Set(key uintptr, value uint64) {
	if value == 0 {
		t.Change(key, 0, ^uint64(0))
		return
	}
	t.lock()
	if key != 0 && (2*t.used < t.capacity.Load() || t.grow()) {
		array := t.array()
		s := &array[probe(array, key)]
		if s.key.Swap(key) == 0 {
			t.used++
		}
		s.value.Store(value)
	}
	t.unlock()
}

// Change adds to the value of a key, if the table has that key. It removes the key if the sum is at most floor.
func (t *Table) Change(key uintptr, change int64, floor uint64) {
	t.lock()
	if array := t.array(); len(array) > 0 {
		if i := probe(array, key); array[i].key.Load() != 0 && array[i].value.Add(uint64(change)) <= floor {
			remove(array, i)
			t.used--
		}
	}
	t.unlock()
}

func (t *Table) grow() bool {
	old := t.array()
	capacity := max(firstCapacity, 2*uintptr(len(old)))
	address := Allocate(capacity * unsafe.Sizeof(slot{}))
	if address == 0 {
		return false
	}
	array := unsafe.Slice(api.Pointer[slot](address), capacity)
	for i := range old {
		if key := old[i].key.Load(); key != 0 {
			array[probe(array, key)].set(key, old[i].value.Load())
		}
	}
	t.slots.Store(address)
	t.capacity.Store(capacity)
	return true
}

func (s *slot) set(key uintptr, value uint64) {
	s.key.Store(key)
	s.value.Store(value)
}

// remove closes the gap by moving later entries back, so that no tombstones pile up.
func remove(array []slot, gap int) {
	mask := len(array) - 1
	for i := (gap + 1) & mask; array[i].key.Load() != 0; i = (i + 1) & mask {
		key := array[i].key.Load()
		if (i-home(key, len(array)))&mask >= (i-gap)&mask {
			array[gap].set(key, array[i].value.Load())
			gap = i
		}
	}
	array[gap].set(0, 0)
}
