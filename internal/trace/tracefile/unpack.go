package tracefile

import (
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Blocks are independent, so other cores unpack a lane's next ones while its calls are being analysed.

// unpacking is a block on its way from the file to records.
type unpacking struct {
	payload []byte
	words   []uint64
	tail    int
	isWhole bool
	done    sync.WaitGroup
}

var unpackings = sync.Pool{New: func() any { return new(unpacking) }}

const (
	// blocksAhead is how many of a lane's blocks are unpacked before their turn.
	blocksAhead = 3
	// leastAheadWords leaves out small blocks, which would hardly repay the waking of a core, and tie up a large buffer.
	leastAheadWords = record.DrainWords / 2
)

// allAhead has an element for each such block, of all Readers. That bounds their memory to 16 MiB, however many traces are open.
var allAhead = make(chan struct{}, 32)

func (u *unpacking) run(file io.ReaderAt, c Chunk) {
	if !c.readInto(&u.payload, file) {
		u.isWhole = false
		return
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	words, err := d.decode(&c.Chunk, u.payload, slices.Grow(u.words[:0], int(min(c.Span, maxBlockWords))))
	u.words, u.tail, u.isWhole = words, tailOf(words), err == nil
}

// unpackAhead starts on a lane's next blocks. A Reader that follows a trace leaves the other cores to the program.
func (r *Reader) unpackAhead(l *lane) {
	if r.seen != nil || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	for i := range l.pieces[:min(len(l.pieces), blocksAhead)] {
		p := &l.pieces[i]
		if p.ahead != nil || p.Kind != record.BlockChunk || p.Span < leastAheadWords || p.End() > r.scanner.size {
			continue
		}
		select {
		case allAhead <- struct{}{}:
			u, block := unpackings.Get().(*unpacking), p.Chunk
			u.done.Go(func() { u.run(r.file, block) })
			p.ahead = u
		default:
			return
		}
	}
}

// takeAhead waits for the unpacking that has been started for a piece, and returns it, or nil if there is none.
func (p *piece) takeAhead() *unpacking {
	u := p.ahead
	if u != nil {
		u.done.Wait()
		<-allAhead
		p.ahead = nil
	}
	return u
}

// loadBlock puts a block's records into a lane's buffer, and reports whether they are whole. The unpacking may be nil.
func (r *Reader) loadBlock(l *lane, p *piece, u *unpacking) bool {
	if p.End() > r.scanner.size {
		l.buffer = nil
		return false
	}
	if u == nil {
		u = unpackings.Get().(*unpacking)
		u.words, l.buffer = l.buffer, u.words // the lane's own memory is in the cache, and no larger than its blocks
		u.run(r.file, p.Chunk)
	}
	defer unpackings.Put(u)
	u.words, l.buffer, l.tail = l.buffer, u.words, u.tail
	if !u.isWhole {
		r.scanner.damaged++
		l.buffer = nil
	}
	return u.isWhole
}
