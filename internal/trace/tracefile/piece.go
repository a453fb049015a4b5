package tracefile

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// piece is a block, or what is left in a ring.
type piece struct {
	Chunk
	from, to uint64     // positions in the lane
	draft    uint64     // words of an unfinished entry after to
	ahead    *unpacking // or nil
}

func (r *Reader) newPiece(c Chunk) piece {
	p := piece{Chunk: c, from: c.Position, to: c.Position + uint64(c.Span)}
	if c.Kind == record.RingChunk {
		p.First, p.to = c.Clock.Ticks, p.from
		if ring, ok := r.readRing(&c); ok {
			p.from, p.to, p.draft, p.After = ring.Tail.Load(), ring.Head, ring.Draft-ring.Head, uint16(ring.State.Load())
		}
	}
	return p
}

func (r *Reader) readRing(c *Chunk) (*record.Ring, bool) {
	ring := new(record.Ring)
	_, err := r.scanner.file.ReadAt(record.Bytes(ring), c.Offset)
	return ring, err == nil
}

// load makes a lane's next piece its current records. It reports false if they have yet to be written.
func (r *Reader) load(l *lane) bool {
	unpacked := l.pieces[0].takeAhead()
	p := l.pieces[0]
	if r.following != nil {
		if p.draft = 0; p.from > l.position {
			return false
		}
	}
	if l.pieces = l.pieces[1:]; p.to < l.position || p.from < l.position && p.to == l.position && p.Kind != record.RingChunk {
		return true // a ring has supplied these records
	}
	if p.from > l.position {
		l.Skip()
		if l.position = p.from; !r.scanner.cut() && r.scanner.damaged == 0 && r.trimmedUntil == 0 {
			r.overtaken = true // blocks were added after the scan had passed
		}
	}
	var whole bool
	if p.Kind == record.RingChunk {
		p.from = l.position
		l.buffer, whole = r.ringWords(&p, l.buffer)
		l.tail = tailOf(l.buffer)
	} else {
		r.unpackAhead(l)
		whole = r.loadBlock(l, &p, unpacked)
	}
	r.loaded += p.End() - p.Offset
	if r.countMemory(l); whole && r.consuming != nil && p.Kind == record.RingChunk && p.to > p.from {
		r.consumed(&p)
	}
	if !whole && r.following != nil {
		r.overtaken = false // the writer has reused the ring, so the records will come in blocks
		return true
	}
	l.Words, l.Process, l.after = l.buffer[min(l.position-p.from, uint64(len(l.buffer))):], p.Process, p.After
	if whole {
		l.position = p.to
	} else {
		l.after = record.Continues // and the next piece finds a gap
	}
	return true
}

func (r *Reader) ringWords(p *piece, buffer []uint64) ([]uint64, bool) {
	shape := record.Ring{Chunk: p.Chunk.Chunk}
	n := p.to - p.from
	if uintptr(p.Size) < record.RingSize || n > shape.Capacity() {
		r.scanner.damaged++
		return nil, false
	}
	want := n
	if p.draft <= record.MaxRecordWords {
		want += p.draft
	}
	words := slices.Grow(buffer[:0], int(want))[:want]
	got := uint64(0)
	for got < want {
		at := (p.from + got - p.Position) % shape.Capacity()
		part := words[got:min(want, got+shape.Capacity()-at)]
		read, err := r.scanner.file.ReadAt(record.WordBytes(part), p.Offset+int64(record.RingSize)+8*int64(at))
		if got += uint64(read / 8); err != nil {
			return wholeRecords(words[:min(got, n)]), false
		}
	}
	if ring, ok := r.readRing(&p.Chunk); !ok || ring.Head-p.from > shape.Capacity()-record.MaxRecordWords && ring.Tail.Load() > p.from {
		r.overtaken = true
		return nil, false
	}
	return append(words[:n], DraftRecord(words[n:], p.draft)...), true
}

func wholeRecords(words []uint64) []uint64 {
	n := 0
	for n < len(words) && wellFormed(record.Head(words[n]), len(words)-n) {
		n += record.Head(words[n]).Words()
	}
	return words[:n]
}
