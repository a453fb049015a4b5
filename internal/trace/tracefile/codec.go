package tracefile

import (
	"encoding/binary"
	"errors"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// A block holds two streams. The first has the times, as differences. They are too random to compress further.
// The second, called the shape, has the rest of each record, as its differences from the last record with the same head.
// That repeats a great deal, and is compressed.

const (
	contextBits = 12
	// literal, in place of a count of changed words, means that the record follows in full.
	literal = 15
	// maxShapeBytes bounds the second stream: no word takes more than an index and a varint.
	maxShapeBytes = 11 * maxBlockWords
	maxBlockWords = record.DrainWords + record.MaxRecordWords
)

// contexts holds, for each hash of a head, one more than the index of the last record that had it.
type contexts [1 << contextBits]int32

func contextOf(head uint64) uint64 { return head * 0x9E3779B97F4A7C15 >> (64 - contextBits) }

// ErrMalformed means that some words are not records.
var ErrMalformed = errors.New("malformed records")

const bufferMask = 1<<20 - 1 // above maxShapeBytes

type (
	buffer      = [bufferMask + 2]byte
	recordWords = [record.MaxRecordWords]uint64
)

type encoder struct {
	zstd         *zstd.Encoder
	chunk        []byte
	t, s         int // the lengths of times and shape
	clock        uint64
	last         contexts
	times, shape buffer
}

var encoders = sync.Pool{New: func() any {
	z, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), // the options are valid
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(64<<10))
	return &encoder{zstd: z}
}}

// Pack encodes about span words from the start of words as a block, and passes it to write, which must not keep the data.
func Pack(c *record.Chunk, words []uint64, span uint64, write func(data []byte) error) error {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	data, err := e.encode(c, words, int(min(span, record.DrainWords)))
	if err != nil {
		return err
	}
	return write(data)
}

// encode packs records from the start of words until they cover the span. It sets the chunk's Span,
// First and Sum, and returns room for the chunk followed by its payload.
func (e *encoder) encode(c *record.Chunk, words []uint64, span int) ([]byte, error) {
	clear(e.last[:])
	e.t, e.s = 0, 0
	at, fetched, end := 0, 0, min(len(words), span)
	for at < end {
		head := record.Head(words[at])
		if !wellFormed(head, len(words)-at) {
			return nil, ErrMalformed
		}
		if head.Kind() == record.Pad {
			at += head.Words()
			continue
		}
		if e.t == 0 {
			c.First, e.clock = words[at+record.TimeWord], words[at+record.TimeWord]
		}
		window := min(at+windowWords, end)
		if at >= fetched {
			fetch(words[at:window])
			fetched = window
		}
		next := e.putRepeats(words, at, fetched)
		if next == at {
			next += head.Words()
			e.putLiteral(words[at:next], at)
		}
		at = next
	}

	data := append(e.chunk[:0], make([]byte, record.ChunkSize)...)
	data = append(binary.AppendUvarint(data, uint64(e.t)), e.times[:e.t]...)
	e.chunk = e.zstd.EncodeAll(e.shape[:e.s], data)
	c.Span, c.Sum = uint32(at), Checksum(e.chunk[record.ChunkSize:])
	return e.chunk, nil
}

// windowWords fits in the first level of cache.
const windowWords = 2048

// fetch reads a word of each cache line, so that many lines move from the writer's core at once. Encoding would wait for them one by one.
//
//go:noinline
func fetch(words []uint64) (sum uint64) {
	for i := 0; i < len(words); i += 8 {
		sum += words[i]
	}
	return sum
}

func (e *encoder) putLiteral(r []uint64, at int) {
	context := contextOf(r[0])
	e.t += binary.PutUvarint(e.times[e.t:], r[record.TimeWord]-e.clock)
	e.clock, e.last[context] = r[record.TimeWord], int32(at+1)
	shape := binary.LittleEndian.AppendUint16(e.shape[:e.s], uint16(context<<4|literal))
	shape = binary.LittleEndian.AppendUint64(shape, r[0])
	e.s = len(append(shape, record.WordBytes(r[record.TimeWord+1:])...))
}

// putRepeats packs records for as long as each is like an earlier one, and returns where it stopped.
// The collector spends its time here, so indexes are masked instead of checked.
func (e *encoder) putRepeats(words []uint64, at, end int) int {
	for at < end {
		head := words[at]
		context, n := contextOf(head), record.Head(head).Words()
		previous := int(e.last[context]) - 1
		if uint(previous) >= uint(len(words)) || words[previous] != head || at+n > len(words) || n == 0 {
			break
		}
		r, op, next := recordAt(&words[at]), context<<4, e.s+2
		if n > record.ShortWords {
			var changed uint64
			if next, changed = putChanges(&e.shape, next, r, recordAt(&words[previous]), n); changed >= literal {
				break
			}
			op |= changed
		}
		binary.LittleEndian.PutUint16(e.shape[e.s&bufferMask:], uint16(op))

		// Whether a time takes one byte or two is too random for a branch.
		if d := r[record.TimeWord] - e.clock; d < 1<<14 {
			long := (0x7f - d) >> 63
			binary.LittleEndian.PutUint16(e.times[e.t&bufferMask:], uint16(d&0x7f|long<<7|d>>7<<8))
			e.t += 1 + int(long)
		} else {
			e.t = putUvarint(&e.times, e.t, d)
		}
		e.s, e.clock, e.last[context] = next, r[record.TimeWord], int32(at+1)
		at += n
	}
	return at
}

// putChanges is apart from its caller so that its loop has the registers to itself.
//
//go:noinline
func putChanges(to *buffer, at int, r, before *recordWords, n int) (_ int, changed uint64) {
	for i := record.TimeWord + 1; i < min(n, len(r)); i++ {
		if d := r[i] - before[i]; d != 0 {
			to[at&bufferMask] = byte(i)
			at = putUvarint(to, at+1, d<<1^uint64(int64(d)>>63))
			changed++
		}
	}
	return at, changed
}

// recordAt views a record as an array of the largest size. The caller must read only the words that the record has.
//
//go:nocheckptr
func recordAt(head *uint64) *recordWords { return (*recordWords)(unsafe.Pointer(head)) }

func putUvarint(to *buffer, at int, v uint64) int {
	for ; v >= 0x80; v >>= 7 {
		to[at&bufferMask] = byte(v) | 0x80
		at++
	}
	to[at&bufferMask] = byte(v)
	return at + 1
}

// wellFormed reports whether a record with this head can be stepped over.
func wellFormed(head record.Head, available int) bool {
	n := head.Words()
	return n <= min(available, record.MaxRecordWords) && (n > record.TimeWord || n > 0 && head.Kind() == record.Pad)
}

var decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxShapeBytes), zstd.WithDecoderConcurrency(blocksAhead+1))
})

type decoder struct {
	last  contexts
	shape []byte
}

// decoders are shared, since the traces of a wide job are all open at once.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

// decode unpacks a block's payload into words, whose memory it reuses.
func (d *decoder) decode(c *record.Chunk, payload []byte, words []uint64) ([]uint64, error) {
	size, n := binary.Uvarint(payload)
	if n <= 0 || size > uint64(len(payload)-n) {
		return nil, ErrMalformed
	}
	times := payload[n : n+int(size)]
	z, err := decompressor()
	if err != nil {
		return nil, err
	}
	if d.shape, err = z.DecodeAll(payload[n+len(times):], d.shape[:0]); err != nil {
		return nil, err
	}

	clear(d.last[:])
	shape, clock := d.shape, c.First
	for words = words[:0]; len(times) > 0; {
		delta := uint64(times[0])
		if len(times) > 1 && times[0]&times[1] < 0x80 { // one byte or two, which is too random for a branch
			long := delta >> 7
			delta, n = delta&0x7f|uint64(times[1])<<7&-long, 1+int(long)
		} else {
			delta, n = binary.Uvarint(times)
		}
		if n <= 0 || len(shape) < 2 || len(words) > maxBlockWords {
			return nil, ErrMalformed
		}
		times, clock = times[n:], clock+delta
		op, at := binary.LittleEndian.Uint16(shape), len(words)
		if op&15 == literal {
			words, shape = appendLiteral(words, shape[2:])
		} else {
			words, shape = appendChanged(words, shape[2:], int(d.last[op>>4])-1, int(op&15))
		}
		if words == nil {
			return nil, ErrMalformed
		}
		words[at+record.TimeWord] = clock
		d.last[op>>4] = int32(at + 1)
	}
	return words, nil
}

func appendLiteral(words []uint64, shape []byte) ([]uint64, []byte) {
	if len(shape) < 8 {
		return nil, nil
	}
	head := record.Head(binary.LittleEndian.Uint64(shape))
	if !wellFormed(head, len(shape)/8+1) || head.Kind() == record.Pad {
		return nil, nil
	}
	words = append(words, uint64(head), 0)
	for range head.Words() - 2 {
		shape = shape[8:]
		words = append(words, binary.LittleEndian.Uint64(shape))
	}
	return words, shape[8:]
}

func appendChanged(words []uint64, shape []byte, previous, changed int) ([]uint64, []byte) {
	if previous < 0 {
		return nil, nil
	}
	at := len(words)
	words = append(words, words[previous:previous+record.Head(words[previous]).Words()]...)
	for range changed {
		if len(shape) < 2 || shape[0] < 2 || at+int(shape[0]) >= len(words) {
			return nil, nil
		}
		delta, n := binary.Varint(shape[1:])
		if n <= 0 {
			return nil, nil
		}
		words[at+int(shape[0])] += uint64(delta)
		shape = shape[1+n:]
	}
	return words, shape
}
