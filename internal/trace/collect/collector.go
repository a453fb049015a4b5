package collect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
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
	file    *record.File
	path    string
	content *os.File // the same file, for reading and for writing in place
	stalls  *tracefile.StallFinder
	rings   map[uint32]record.Mapping // each lane's newest, if it is of full size
	small   map[uint32]uint64         // else its offset: a script may leave more of those than can be mapped
	newest  uint64                    // the offset of the last ring that was seen

	trimmer *trimmer   // if the size is limited
	home    *Collector // of the destination, if the trace is recorded elsewhere

	collecting bool           // or else another collector is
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
		c.content, err = os.OpenFile(c.path, os.O_RDWR, 0)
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

// File returns the trace, for adding notes before Finish.
func (c *Collector) File() *record.File { return c.file }

func (c *Collector) run() (err error) {
	defer c.file.Resign()
	for err == nil && !c.stopping.Load() {
		c.file.AwaitBell()
		err = c.pass()
	}
	return err
}

// pass drains the rings that their lanes have left, and those that are filling up.
func (c *Collector) pass() error {
	var fresh []record.Mapping
	last := c.file.Header.LastRing.Load()
	for offset := last; offset != c.newest; {
		ring, errno := c.file.MapRing(offset)
		if errno != 0 {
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
	// One core can keep up with only a few threads that do nothing but call.
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, ring := range c.rings {
		if atomic.LoadUint64(&ring.Head)-ring.Tail.Load() >= record.DrainWords {
			workers.Go(func() error { return c.drain(ring, record.DrainWords) })
		}
	}
	return workers.Wait()
}

// retire hands over a lane's newest ring, if it has one, and then forgets it.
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

// drainThrough writes blocks while the ring has at least so many words.
func (c *Collector) drainThrough(file *record.File, ring record.Mapping, least uint64) error {
	words, head := ring.Words(), atomic.LoadUint64(&ring.Head)
	for tail := ring.Tail.Load(); head-tail >= least; {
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
		if errno := file.Append(&chunk, data); errno != 0 {
			return errno
		}
		return nil
	})
	return uint64(chunk.Span), err
}

// closeLanes writes all that is left in the rings, and how each lane ended.
func (c *Collector) closeLanes() error {
	if err := c.pass(); err != nil {
		return err
	}
	for lane := range c.file.Header.Lanes.Load() {
		if err := c.retire(lane+1, c.closeLane); err != nil {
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

// Finish stops collecting. If no other process is still recording, it replaces the file by one
// without rings. The file is a readable trace whatever Finish returns.
func (c *Collector) Finish() error {
	c.finishing.Lock()
	defer c.finishing.Unlock()
	defer c.close()
	var errs []error
	compacted, err := c.compact()
	if err != nil {
		errs = append(errs, fmt.Errorf("%q is readable, but could not be compressed: %w", c.path, err))
	}
	if c.home != nil {
		errs = append(errs, c.deliver(compacted))
	}
	if dropped := c.file.Header.Dropped.Load(); dropped > 0 {
		errs = append(errs, fmt.Errorf("%q lacks %d calls, because it could not grow: is the disk full?", c.Destination(), dropped))
	}
	return errors.Join(errs...)
}

func (c *Collector) compact() (done bool, err error) {
	if c.stopping.Store(true); c.done != nil {
		c.file.WakeCollector()
		err = <-c.done
	}
	if err != nil || !c.collecting || !c.file.Seize() {
		return false, err
	}
	if c.done != nil { // or else a Reader has consumed the lanes
		err = c.closeLanes()
	}
	if err == nil {
		err = c.copyOut(false)
	}
	return err == nil, err
}

func (c *Collector) close() {
	_ = c.content.Close() // each write has reported its own error
	if c.home != nil {
		c.home.close()
	}
	for _, ring := range c.rings {
		ring.Unmap()
	}
	c.file.Leave()
	c.file.Close()
}
