package record

import (
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Mapping is a ring in memory. It has its own copy of what never changes in a ring,
// so that nothing that is written to the file can lead an access astray.
type Mapping struct {
	*Ring
	Lane, Process uint32
	Position      uint64 // of the first record that the ring ever held
	Offset        uint64 // in the file
	capacity      uint64
	region        region
}

// Capacity returns the number of words in the ring.
func (m *Mapping) Capacity() uint64 { return m.capacity }

// Words returns the ring's records.
func (m *Mapping) Words() []uint64 { return unsafe.Slice(api.Pointer[uint64](m.start()), m.capacity) }

func (m *Mapping) start() uintptr { return uintptr(unsafe.Pointer(m.Ring)) + RingSize }

// Unmap ends the mapping.
func (m *Mapping) Unmap() { m.region.unmap() }

// Drained frees the ring's words before a position, and wakes its writer if that waits for room.
func (m *Mapping) Drained(position uint64) {
	m.Tail.Store(position)
	if m.Waiting.Swap(0) != 0 {
		wake(unsafe.Pointer(&m.Waiting))
	}
}

// MapRing maps a ring that some process has made.
func (f *File) MapRing(offset uint64) (m Mapping, errno syscall.Errno) {
	fd, errno := f.writable()
	if errno != 0 {
		return m, errno
	}
	var ring Ring
	whole := len(readAt(fd, Bytes(&ring), offset)) == int(RingSize)
	if !whole || ring.Check != ring.Expected() || ring.Kind != RingChunk || ring.Capacity()-1 >= MaxRingWords {
		return m, errCut
	}
	errno = f.mapRing(&m, fd, &ring, offset, nil)
	return m, errno
}

func (f *File) mapRing(m *Mapping, fd uintptr, ring *Ring, offset uint64, alarm *uintptr) syscall.Errno {
	address, errno := f.mapRegion(&m.region, fd, offset, ChunkSize+uintptr(ring.Size), alarm)
	if errno == 0 {
		m.Ring, m.Lane, m.Process, m.Position = api.Pointer[Ring](address), ring.Lane, ring.Process, ring.Position
		m.Offset, m.capacity = offset, ring.Capacity()
	}
	return errno
}

var zeros [512 << 10]byte

// addRing adds an empty ring to the file, and maps it in the place of the lane's current one.
func (l *Lane) addRing(number uint32, position, words uint64) syscall.Errno {
	f := l.File
	fd, errno := f.writable()
	if errno != 0 {
		return errno
	}
	const cacheLine = 64
	size := uint64(RingSize) + 8*words
	offset := f.Reserve(size, cacheLine)
	// The disk's blocks are claimed now, because a store to a mapping reports a full disk with SIGBUS.
	for done := uint64(0); done < size; done += uint64(len(zeros)) {
		if errno := writeAt(fd, zeros[:min(size-done, uint64(len(zeros)))], offset+done); errno != 0 {
			return errno
		}
	}

	ring := &l.blank
	ring.Kind, ring.Size, ring.Process, ring.Lane = RingChunk, uint32(size-uint64(ChunkSize)), f.Process, number
	ring.Position, ring.Head = position, position
	ring.Tail.Store(position)
	ring.State.Store(Last)
	f.seal(&ring.Chunk)
	// The head is written after the mapping has succeeded, so that a failure leaves nothing but zeros.
	if errno := f.mapRing(&l.ring, fd, ring, offset, &l.limit); errno != 0 {
		return errno
	}
	if errno := writeAt(fd, Bytes(ring), offset); errno != 0 {
		l.ring.Unmap()
		return errno
	}
	raise(&f.Header.Written, offset+size)
	if words == MaxRingWords {
		prefault(l.ring.region.address, l.ring.region.size)
	}
	for {
		previous := f.Header.LastRing.Load()
		l.ring.Previous = previous
		if f.Header.LastRing.CompareAndSwap(previous, offset) {
			return 0
		}
	}
}
