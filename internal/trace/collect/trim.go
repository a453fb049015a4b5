package collect

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// MinSize is the smallest limit on the size of a trace.
const MinSize = 64 << 10

// trimmer keeps a trace within a size, by writing new blocks over the oldest.
type trimmer struct {
	sync.Mutex
	space
	limit     int64
	blocks    []keptBlock // by their end
	lanes     map[uint32]*trimmedLane
	mark      record.Chunk
	markAt    int64
	described descriptions
}

type keptBlock struct {
	extent
	calls uint64 // how many begin in it
	end   uint64 // the ticks of its last record
}

type trimmedLane struct {
	tracefile.Stream
	time uint64 // of its newest record
	// held is its newest block while a call is open. That block is not removed, so the trace still shows a call that hung early.
	held keptBlock
}

func newTrimmer(file *record.File, limit int64) *trimmer {
	t := &trimmer{space: space{file: file}, limit: limit, lanes: map[uint32]*trimmedLane{},
		mark: record.Chunk{Kind: tracefile.TrimChunk}, described: descriptions{latest: map[object]description{}}}
	t.markAt = t.take(int64(record.ChunkSize)).offset
	return t
}

// blockWords keeps a block, even one that does not compress, to a quarter of the limit.
func (t *trimmer) blockWords() uint64 { return uint64(t.limit / 4 / 8) }

// add writes a block, whose records are words.
func (t *trimmer) add(c *record.Chunk, data []byte, words []uint64) error {
	t.Lock()
	l := t.lanes[c.Lane]
	if l == nil {
		l = new(trimmedLane)
		t.lanes[c.Lane] = l
	}
	t.Unlock()
	block, objects := l.survey(c.Process, words)

	t.Lock()
	defer t.Unlock()
	if len(words) == 0 && len(l.Open()) == 0 {
		return nil
	}
	err := errors.Join(t.describe(c.Process, objects), t.shrink(t.limit-int64(len(data))))
	if block.extent = t.take(int64(len(data))); err == nil {
		err = t.write(c, data, block.offset)
	}
	if len(words) > 0 {
		t.enqueue(l.held)
		if l.held = block; len(l.Open()) == 0 {
			t.enqueue(block)
			l.held = keptBlock{}
		}
	}
	return err
}

// survey counts the calls in some records, and finds what they say about objects.
func (l *trimmedLane) survey(process uint32, words []uint64) (b keptBlock, objects []description) {
	for l.Words, l.Process, l.Broken = words, process, false; len(l.Words) > 0 && !l.Broken; {
		if record.Head(l.Words[0]).Kind() == record.Entry {
			b.calls++
		}
		if time, ok := l.Time(); ok {
			l.time = time
		}
		if call := l.Step(); call != nil {
			objects = appendDescriptions(objects, call, l.time)
		}
	}
	b.end, l.Words = l.time, nil
	return b, objects
}

func (t *trimmer) enqueue(b keptBlock) {
	if b.size > 0 {
		t.blocks = slices.Insert(t.blocks, sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].end > b.end }), b)
	}
}

// shrink removes the oldest blocks until no more than size bytes are in use.
func (t *trimmer) shrink(size int64) (err error) {
	for len(t.blocks) > 0 && t.used > size && err == nil {
		b := t.blocks[0]
		t.blocks, t.mark.Position, t.mark.First = t.blocks[1:], t.mark.Position+b.calls, max(t.mark.First, b.end)
		err = cmp.Or(t.write(&t.mark, make([]byte, record.ChunkSize), t.markAt), t.release(b.extent))
	}
	return err
}

// finish removes more blocks to make room for the notes, whose size is known only at the end.
func (t *trimmer) finish() error {
	s, err := tracefile.NewScanner(content{t.file})
	if err != nil {
		return err
	}
	size := int64(record.HeaderSize)
	for c := range s.Chunks {
		if c.Kind != record.RingChunk {
			size += tracefile.Aligned(c.End() - c.Offset)
		}
	}
	return errors.Join(s.Err, t.shrink(t.used-(size-t.limit)))
}

// describe writes the descriptions that the trace does not have yet. They form lanes of their own,
// which are never removed and may take half of the limit.
func (t *trimmer) describe(process uint32, objects []description) error {
	for words := t.described.records(process, objects); len(words) > 0 && t.described.bytes < t.limit/2; {
		c := record.Chunk{Kind: record.BlockChunk, Process: process, Lane: t.file.Header.Lanes.Add(1)}
		err := tracefile.Pack(&c, words, t.blockWords(), func(data []byte) error {
			t.described.bytes += int64(len(data))
			return t.write(&c, data, t.take(int64(len(data))).offset)
		})
		if words = words[c.Span:]; err != nil {
			return err
		}
	}
	return nil
}
