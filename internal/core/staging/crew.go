package staging

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Crew is the threads that copy.
type Crew struct {
	// Wake has one more thread call [Engine.Work]. It reports false if it cannot.
	Wake func() bool
	// Now returns nanoseconds.
	Now func() uint64

	wanted, active, running atomic.Int32 // an active thread may still be waking
}

const (
	leastCores, largestCrew   = 3, 13
	pieceSize, bytesPerThread = 32 << 10, 128 << 10
	// A thread polls for this many nanoseconds after its last piece, because waking takes as long as moving a few megabytes.
	patience = 500e3
)

// want wakes threads for a transfer of some bytes. Each wakes two more, so that the caller loses little time.
// It leaves a core to the caller, and of many cores some to the driver.
func (e *Engine) want(bytes uint64, cores int) {
	e.wanted.Store(int32(min(int(bytes/bytesPerThread), cores-1-cores/8, largestCrew)))
	e.recruit()
}

func (e *Engine) recruit() {
	for range 2 {
		if e.active.Add(1) > e.wanted.Load() || !e.Wake() {
			e.active.Add(-1)
			return
		}
	}
}

// Work copies pieces, and returns soon after there are none.
func (e *Engine) Work() {
	e.recruit()
	e.running.Add(1)
	for last := e.Now(); e.Now()-last < patience; {
		for range 32 {
			for i := range e.stagers {
				if e.stagers[i].copyPiece() {
					last = 0
				}
			}
			pause()
		}
		if last == 0 {
			last = e.Now()
		}
	}
	e.running.Add(-1)
	e.active.Add(-1)
}

func (e *Engine) isAwake() bool { return e.running.Load() > max(e.wanted.Load()/2, 3) }

// counter has a cache line to itself.
type counter struct {
	atomic.Uint64
	_ [56]byte
}

// copies hands out a transfer's pieces, each of which one thread copies. Their numbers go on from transfer to transfer.
type copies struct {
	_             [64]byte
	next, allowed counter
	done          [slots]counter // pieces, by the slot of their chunk

	// These change only while no piece is handed out.
	transfer       transfer
	reads          bool
	staysInCache   bool   // a write fills the ring with ordinary stores
	first          uint64 // the number of its first piece
	piecesPerChunk uintptr
	_              [64]byte

	released uintptr // the chunks whose pieces are allowed; only the caller uses it
}

func (c *copies) begin(t *transfer, reads bool, threads int32) {
	// A ring that is used over and over is faster in the cache, if there are enough threads to make up for the slower stores.
	c.staysInCache = t.host.Size() >= 4*maxRing && threads == largestCrew
	c.transfer, c.reads, c.first, c.released = *t, reads, c.next.Load(), 0
	c.piecesPerChunk = (t.steps*t.stride + pieceSize - 1) / pieceSize
	for i := range min(t.chunks, slots) {
		c.done[i].Store(0)
	}
}

func (c *copies) release(chunks uintptr) {
	if chunks > c.released {
		c.released = chunks
		c.allowed.Store(c.first + uint64(chunks*c.piecesPerChunk))
	}
}

func (c *copies) isCopied(chunk uintptr) bool {
	return c.done[chunk%slots].Load() >= uint64((chunk/slots+1)*c.piecesPerChunk)
}

// copyPiece reports whether there was one.
func (s *stager) copyPiece() bool {
	number := s.next.Load()
	if number >= s.allowed.Load() {
		return false
	} else if !s.next.CompareAndSwap(number, number+1) {
		return true
	}
	t, piece := &s.transfer, uintptr(number-s.first)
	chunk := piece / s.piecesPerChunk
	position, steps := t.extentOf(chunk, 1)
	slot, at := s.ring+t.placeOf(chunk), piece%s.piecesPerChunk*pieceSize
	for end := min(at+pieceSize, steps*t.stride); at < end; {
		host, run := t.host.Locate(uint64(position + at))
		length := min(uintptr(run), end-at)
		switch {
		case s.reads:
			copyAround(uintptr(host), slot+at, length)
		case s.staysInCache:
			copyBytes(slot+at, uintptr(host), length)
		default:
			copyAround(slot+at, uintptr(host), length)
		}
		at += length
	}
	s.done[chunk%slots].Add(1)
	return true
}

func copyBytes(to, from, length uintptr) {
	copy(unsafe.Slice(api.Pointer[byte](to), length), unsafe.Slice(api.Pointer[byte](from), length))
}
