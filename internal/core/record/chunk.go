package record

import (
	"syscall"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// reserve finds room at the end of the file. What stays unwritten reads as zeros, which readers skip.
func (f *File) reserve(size, alignment uint64) uint64 {
	for {
		end := f.Header.End.Load()
		offset := (end + alignment - 1) &^ (alignment - 1)
		if f.Header.End.CompareAndSwap(end, offset+size) {
			return offset
		}
	}
}

func (f *File) seal(c *Chunk) {
	c.Magic, c.Clock = ChunkMagic, f.Snapshot()
	c.Check = c.Expected()
}

func (f *File) written(end uint64) {
	for {
		if before := f.Header.Written.Load(); before >= end || f.Header.Written.CompareAndSwap(before, end) {
			return
		}
	}
}

// Append adds a chunk whose Sum is set. Its payload starts at data[ChunkSize].
func (f *File) Append(c *Chunk, data []byte) syscall.Errno {
	if !f.Is(f.FD) {
		return syscall.EBADF
	}
	c.Size = uint32(uintptr(len(data)) - ChunkSize)
	f.seal(c)
	copy(data, Bytes(c))
	offset := f.reserve(uint64(len(data)), 8)
	errno := writeAt(f.FD, data, offset)
	if errno == 0 {
		f.written(offset + uint64(len(data)))
	}
	return errno
}

// Mapping is a ring in memory.
type Mapping struct {
	*Ring
	Offset uint64
}

// Words returns the ring's records.
func (m Mapping) Words() []uint64 {
	return unsafe.Slice(api.Pointer[uint64](m.start()), m.Capacity())
}

func (m Mapping) start() uintptr { return uintptr(unsafe.Pointer(m.Ring)) + RingSize }

func (m Mapping) pages() (address, size uintptr) {
	return pagesOf(uintptr(unsafe.Pointer(m.Ring)), m.Offset, ChunkSize+uintptr(m.Size))
}

// Unmap ends the mapping.
func (m Mapping) Unmap() {
	unmapPages(m.pages())
}

// Drained frees the ring's words before a position.
func (m Mapping) Drained(position uint64) {
	m.Tail.Store(position)
	if m.Waiting.Swap(0) != 0 {
		wake(unsafe.Pointer(&m.Waiting))
	}
}

// MapRing maps a ring that some process has made. Its Ring is nil on failure.
func (f *File) MapRing(offset uint64) (Mapping, syscall.Errno) {
	var c Chunk
	if len(readAt(f.FD, Bytes(&c), offset)) != int(ChunkSize) || c.Check != c.Expected() || c.Kind != RingChunk {
		return Mapping{}, syscall.EIO
	}
	address, errno := mapFile(f.FD, offset, ChunkSize+uintptr(c.Size))
	if errno != 0 {
		return Mapping{}, errno
	}
	return Mapping{api.Pointer[Ring](address), offset}, 0
}

var zeros [512 << 10]byte

// newRing returns a mapping whose Ring is nil if there is no room.
func (f *File) newRing(lane uint32, position, words uint64) Mapping {
	if !f.Is(f.FD) {
		return Mapping{}
	}
	const cacheLine = 64
	size := uint64(RingSize) + 8*words
	offset := f.reserve(size, cacheLine)
	// The disk's blocks are claimed now, because a store to a mapping reports a full disk with SIGBUS.
	for done := uint64(0); done < size; done += uint64(len(zeros)) {
		if writeAt(f.FD, zeros[:min(size-done, uint64(len(zeros)))], offset+done) != 0 {
			return Mapping{}
		}
	}
	r := Ring{Head: position, Chunk: Chunk{Kind: RingChunk, Size: uint32(size - uint64(ChunkSize)), Process: f.Process, Lane: lane, Position: position}}
	r.Tail.Store(position)
	r.State.Store(Last)
	f.seal(&r.Chunk)
	if writeAt(f.FD, Bytes(&r), offset) != 0 {
		return Mapping{}
	}
	f.written(offset + size)
	m, errno := f.MapRing(offset)
	if errno != 0 {
		return m
	}
	if words == MaxRingWords {
		prefault(m.pages())
	}
	for {
		if m.Previous = f.Header.LastRing.Load(); f.Header.LastRing.CompareAndSwap(m.Previous, offset) {
			return m
		}
	}
}
