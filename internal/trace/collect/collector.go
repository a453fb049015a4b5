package collect

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Collector turns the records in a file's rings into blocks at the end of the same file,
// so that the rings can be reused. If it dies, no record is lost: the file just grows faster.
type Collector struct {
	file        *record.File
	path        string // of file
	destination string // of the finished trace
	displaced   string // the destination that was asked for, if something else has taken that
	stalls      *tracefile.StallFinder
	rings       map[uint32]record.Mapping // each lane's newest, if it is of full size
	small       map[uint32]uint64         // or else its offset, because a script may leave more small rings than can be mapped
	newest      uint64                    // the offset of the last ring that was seen

	trimmer    *trimmer     // nil unless the size is limited
	onlyTotals bool         // a Reader drains the rings
	home       *record.File // holds the destination while the trace is recorded elsewhere, or is nil
	scratch    string       // an empty file that holds the trace's name in a scratch directory, or ""

	collecting bool           // false if another collector is
	draining   [64]sync.Mutex // by lane
	finishing  sync.Mutex
	stopping   atomic.Bool
	done       chan error
}

// Start begins or joins a trace, and drains it in the background unless another collector does.
func Start(name string, mode record.Mode) (*Collector, error) {
	c, err := newCollector(name, mode)
	if err == nil {
		c.start()
	}
	return c, err
}

func newCollector(name string, mode record.Mode) (*Collector, error) {
	file, err := OpenForWriting(name, mode)
	if err != nil {
		return nil, err
	}
	c := &Collector{file: file, rings: map[uint32]record.Mapping{}, small: map[uint32]uint64{}}
	if c.path, err = filepath.Abs(string(file.Path())); err == nil {
		c.destination, err = filepath.Abs(string(file.Name()))
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	c.collecting = file.BecomeCollector()
	return c, nil
}

func (c *Collector) start() {
	if c.collecting {
		c.done = make(chan error, 1)
		go func() { c.done <- c.run() }()
	}
}

// Path returns the absolute path of the file that is being recorded.
func (c *Collector) Path() string { return c.path }

// Name returns the name with which another process joins the trace. Opening it expands nothing.
func (c *Collector) Name() string {
	if c.file.IsLive() {
		return Literal(string(c.file.Name()))
	}
	return Literal(c.path)
}

// Collects reports whether it is this collector that drains the trace, and not one that was there before.
func (c *Collector) Collects() bool { return c.collecting }

// Notes returns the notes that the trace has so far.
func (c *Collector) Notes() ([]tracefile.Note, error) { return tracefile.ReadNotes(content{c.file}) }

// File returns the trace, for adding notes before Finish.
func (c *Collector) File() *record.File { return c.file }

func (c *Collector) run() (err error) {
	defer c.file.Resign()
	for err == nil && !c.stopping.Load() {
		c.file.AwaitWork()
		c.serveRequest()
		err = c.pass()
	}
	return err
}

// pass drains the rings that are filling up, and those that a lane has replaced with a newer one.
func (c *Collector) pass() error {
	var fresh []record.Mapping
	last := c.file.Header.LastRing.Load()
	seen := map[uint64]bool{} // damage may have made the list circular
	for offset := last; offset != c.newest && !seen[offset]; {
		seen[offset] = true
		ring, errno := c.file.MapRing(offset)
		if errno != 0 {
			for _, ring := range fresh {
				ring.Unmap()
			}
			return errno
		}
		fresh, offset = append(fresh, ring), ring.Previous
	}
	c.newest = last

	var err error
	for _, ring := range slices.Backward(fresh) {
		err = cmp.Or(err, c.retire(ring.Lane, func(old record.Mapping) error { return c.drain(old, 1) }))
		if ring.Capacity() == record.MaxRingWords {
			c.rings[ring.Lane] = ring
		} else {
			c.small[ring.Lane] = ring.Offset
			ring.Unmap()
		}
	}
	if err != nil {
		return err
	}
	// Rings are drained in parallel, because one core can keep up with only a few threads that call without pause.
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, ring := range c.rings {
		if atomic.LoadUint64(&ring.Head)-ring.Tail.Load() >= record.DrainWords {
			workers.Go(func() error { return c.drain(ring, record.DrainWords) })
		}
	}
	return workers.Wait()
}

// retire passes a lane's newest ring to a function, if the lane has one, and then unmaps and forgets the ring.
func (c *Collector) retire(lane uint32, use func(record.Mapping) error) error {
	ring, ok := c.rings[lane]
	if offset, small := c.small[lane]; small {
		var errno syscall.Errno
		if ring, errno = c.file.MapRing(offset); errno != 0 {
			return errno
		}
	} else if !ok {
		return nil
	}
	delete(c.rings, lane)
	delete(c.small, lane)
	defer ring.Unmap()
	return use(ring)
}

// Help lets a writer in this process drain its own ring. When goroutines keep every core busy,
// the collector's would not get its turn before the rings were full.
func (c *Collector) Help(file *record.File, ring record.Mapping) {
	defer c.lock(ring).Unlock()
	if c.done != nil && !c.stopping.Load() {
		_ = c.drainThrough(file, ring, record.DrainWords) // the collector will meet the same error
	}
}

func (c *Collector) lock(ring record.Mapping) *sync.Mutex {
	mu := &c.draining[ring.Lane%uint32(len(c.draining))]
	mu.Lock()
	return mu
}

func (c *Collector) drain(ring record.Mapping, least uint64) error {
	defer c.lock(ring).Unlock()
	return c.drainThrough(c.file, ring, least)
}

// drainThrough writes blocks through an opening of the file, for as long as the ring holds at least `least` words.
func (c *Collector) drainThrough(file *record.File, ring record.Mapping, least uint64) error {
	words, head := ring.Words(), atomic.LoadUint64(&ring.Head)
	for tail := ring.Tail.Load(); head-tail >= least; {
		if head-tail > uint64(len(words)) {
			return tracefile.ErrMalformed
		}
		at := (tail - ring.Position) % uint64(len(words))
		span, err := c.writeBlock(file, ring, tail, words[at:at+min(head-tail, uint64(len(words))-at)], record.Continues)
		if err != nil {
			return err
		}
		tail += span
		ring.Drained(tail)
	}
	return nil
}

func (c *Collector) writeBlock(file *record.File, ring record.Mapping, position uint64, words []uint64, after uint32) (uint64, error) {
	chunk := record.Chunk{Kind: record.BlockChunk, After: uint16(after), Process: ring.Process, Lane: ring.Lane, Position: position}
	// A lane's first blocks are small, so that damage or a cut costs a short trace only a part of its calls.
	span := max(position/2, record.MaxRecordWords)
	if c.trimmer != nil {
		span = min(span, c.trimmer.blockWords())
	}
	err := tracefile.Pack(&chunk, words, span, func(data []byte) error {
		if c.trimmer != nil {
			return c.trimmer.add(&chunk, data, words[:chunk.Span])
		}
		return errorOf(file.Append(&chunk, data))
	})
	return uint64(chunk.Span), err
}

// closeLanes writes all that is left in the rings, and how each lane ended.
func (c *Collector) closeLanes() error {
	if err := c.pass(); err != nil {
		return err
	}
	lanes := slices.AppendSeq(slices.Collect(maps.Keys(c.rings)), maps.Keys(c.small))
	slices.Sort(lanes)
	for _, lane := range lanes {
		if err := c.retire(lane, c.closeLane); err != nil {
			return err
		}
	}
	if c.trimmer != nil {
		return c.trimmer.finish()
	}
	return nil
}

func (c *Collector) closeLane(ring record.Mapping) error {
	if err := c.drain(ring, 1); err != nil {
		return err
	}
	tail, draft := ring.Tail.Load(), []uint64(nil)
	if tail == atomic.LoadUint64(&ring.Head) {
		draft = tracefile.DraftRecord(ring.Words()[(tail-ring.Position)%ring.Capacity():], atomic.LoadUint64(&ring.Draft)-tail)
	}
	_, err := c.writeBlock(c.file, ring, tail, draft, ring.State.Load())
	return err
}
