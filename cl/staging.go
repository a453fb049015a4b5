package cl

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/loader"
)

// A discrete GPU can only reach pinned memory, which the system does not swap out. A driver copies ordinary memory
// to or from its own pinned memory on one core, which is several times slower than the bus. Staging does that copying
// on many cores. It splits a transfer into chunks, and while the device moves some chunks, goroutines copy others.

const (
	stagingPatience  = time.Millisecond // how long an idle worker polls
	stagingThreshold = 16 << 20         // the smallest transfer that is staged by default
	stagingChunk     = 8 << 20
	stagingMinChunk  = 2 << 20
	stagingSteps     = 16        // the number of chunks in a transfer that is too small for full ones
	stagingPiece     = 256 << 10 // what one goroutine copies at a time
	stagingSlots     = 8
	stagingLag       = 4 // how many chunks the second stage runs behind the first
	stagingWorkers   = 14
	maxStagers       = 2
)

// stagers is a context's pool of stagers. It is bounded, and a transfer that finds none free is left to the driver.
type stagers struct {
	mu   sync.Mutex
	idle []*stager
	made int
}

// stager is pinned memory for one transfer at a time.
type stager struct {
	memory *Pinned[byte]
	slots  []slot
}

// slot is the state of one chunk of that memory.
type slot struct {
	event  loader.Event
	copies atomic.Int32 // pieces that are not done
}

// piece is a part of a chunk, for one goroutine to copy.
type piece struct {
	to, from []byte
	slot     *slot
}

// split returns the outermost dimension of a region, and the bytes in one step along it.
func (r *region) split() (dimension, stride int) {
	dimension, stride = 0, r.unit
	for i := 1; i < 3; i++ {
		if r.extent[i] > 1 {
			dimension, stride = i, r.bytes()/r.extent[i]
		}
	}
	return dimension, stride
}

// stagerFor returns a stager if staging would be faster or is asked for, and otherwise nil.
func (r *region) stagerFor(q *Queue, pinned bool) *stager {
	wanted := r.staging == stageOption || r.staging == 0 && r.bytes() >= stagingThreshold && q.device.discrete && !pinned && runtime.GOMAXPROCS(0) >= 4
	if !wanted {
		return nil
	}
	if _, stride := r.split(); stride > stagingChunk || !r.other.packed(r.extent) {
		return nil
	}
	s := q.context.stagers.take(q.context)
	if s == nil || s.memory.acquire() != nil {
		return nil
	}
	return s
}

func (p *stagers) take(c *Context) *stager {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		s := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return s
	}
	if p.made == maxStagers {
		return nil
	}
	p.made++ // even if it fails, so that it is not tried again and again
	memory, err := NewPinned[byte](c, stagingSlots*stagingChunk)
	if err != nil {
		return nil
	}
	return &stager{memory, make([]slot, stagingSlots)}
}

func (p *stagers) put(s *stager) {
	s.memory.release()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

// pipeline is one staged transfer.
type pipeline struct {
	*stager
	command
	region            region
	way               direction
	host              []byte
	dimension, stride int
	steps             int // along the dimension, in a chunk
	pieces            chan piece
	over              atomic.Bool
}

func (s *stager) move(c *command, r *region, way direction, host unsafe.Pointer) (err error) {
	defer c.q.context.stagers.put(s)
	p := &pipeline{stager: s, command: *c, region: *r, way: way, host: unsafe.Slice((*byte)(host), r.bytes())}
	p.dimension, p.stride = r.split()
	p.steps = max(min(max(len(p.host)/stagingSteps, stagingMinChunk), stagingChunk)/p.stride, 1)
	p.pieces = make(chan piece, stagingSlots*(stagingChunk/stagingPiece+1))
	defer close(p.pieces)
	defer p.over.Store(true)
	for range min(max(runtime.GOMAXPROCS(0)-2, 1), stagingWorkers, len(p.host)/stagingPiece+1) {
		go p.work()
	}

	first, second := p.copy, p.send
	if way == reading {
		first, second = p.send, p.copy
	}
	chunks := (r.extent[p.dimension] + p.steps - 1) / p.steps
	for i := 0; i < chunks+stagingLag && err == nil; i++ {
		if i < chunks {
			err = first(i)
		}
		if i >= stagingLag && err == nil {
			err = second(i - stagingLag)
		}
	}
	for i := range s.slots {
		p.awaitCopies(&s.slots[i])
		err = errors.Join(err, s.slots[i].awaitDevice())
	}
	return err
}

func (c piece) copy() {
	copy(c.to, c.from)
	c.slot.copies.Add(-1)
}

// work copies pieces. It polls for a moment before it sleeps, because waking takes as long as moving several megabytes.
func (p *pipeline) work() {
	for idle := time.Now(); !p.over.Load(); {
		if len(p.pieces) == 0 && time.Since(idle) < stagingPatience {
			continue
		}
		if piece, ok := <-p.pieces; ok {
			piece.copy()
			idle = time.Now()
		}
	}
}

// awaitCopies waits until a slot's pieces are copied, and meanwhile copies pieces itself.
func (p *pipeline) awaitCopies(s *slot) {
	for s.copies.Load() > 0 {
		select {
		case piece := <-p.pieces:
			piece.copy()
		default:
			runtime.Gosched()
		}
	}
}

// chunk returns the slot of chunk i, and its bytes in the pinned memory and in the caller's slice.
func (p *pipeline) chunk(i int) (s *slot, pinned, host []byte) {
	size, at := p.steps*p.stride, i%len(p.slots)
	host = p.host[i*size : min((i+1)*size, len(p.host))]
	return &p.slots[at], p.memory.elements[at*stagingChunk:][:len(host)], host
}

// copy hands a chunk to the goroutines, once the device is done with its slot.
func (p *pipeline) copy(i int) error {
	s, to, from := p.chunk(i)
	if err := s.awaitDevice(); err != nil {
		return err
	}
	if p.way == reading {
		to, from = from, to
	}
	s.copies.Add(int32((len(to) + stagingPiece - 1) / stagingPiece))
	for at := 0; at < len(to); at += stagingPiece {
		p.pieces <- piece{to[at:min(at+stagingPiece, len(to))], from[at:], s}
	}
	return nil
}

// send hands a chunk to the device, once the goroutines are done with its slot.
func (p *pipeline) send(i int) error {
	s, pinned, _ := p.chunk(i)
	p.awaitCopies(s)
	part := p.region
	part.this.origin[p.dimension] += i * p.steps
	part.extent[p.dimension] = len(pinned) / p.stride
	p.out = &s.event
	if err := part.enqueue(&p.command, p.way, loader.CL_NON_BLOCKING, unsafe.Pointer(&pinned[0])); err != nil {
		s.event = 0
		return err
	}
	return loader.Flush(p.q.Handle())
}

func (s *slot) awaitDevice() error {
	if s.event == 0 {
		return nil
	}
	defer func() { s.event = 0 }()
	return errors.Join(loader.WaitForEvents(1, &s.event), loader.ReleaseEvent(s.event))
}
