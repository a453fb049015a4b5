package tracefile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/cleat-cl/cleat/internal/record"
)

// A block holds two streams. Times are noise, so they are stored as differences and no more.
// Everything else repeats: each record is stored as its differences from the last record with
// the same head, and that stream is compressed.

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

var (
	errMalformed = errors.New("malformed records")
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
)

const bufferMask = 1<<20 - 1 // above maxShapeBytes

type (
	buffer      = [bufferMask + 1]byte
	recordWords = [record.MaxRecordWords]uint64
)

type encoder struct {
	last         contexts
	times, shape *buffer
	t, s         int // their lengths
	clock        uint64
	zstd         *zstd.Encoder
	chunk        []byte
}

func newEncoder() (*encoder, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(64<<10))
	return &encoder{zstd: z, times: new(buffer), shape: new(buffer)}, err
}

// encode packs records from the start of words until the block is full. It sets the chunk's Span,
// First and Sum, and returns room for the chunk followed by its payload.
func (e *encoder) encode(c *record.Chunk, words []uint64) ([]byte, error) {
	clear(e.last[:])
	e.t, e.s = 0, 0
	at, end := 0, min(len(words), record.DrainWords)
	for at < end {
		head := record.Head(words[at])
		if !wellFormed(head, len(words)-at) {
			return nil, errMalformed
		}
		if head.Kind() == record.Pad {
			at += head.Words()
			continue
		}
		if e.t == 0 {
			c.First, e.clock = words[at+record.TimeWord], words[at+record.TimeWord]
		}
		e.putLiteral(words[at:at+head.Words()], at)
		at = e.putRepeats(words, at+head.Words(), end)
	}

	data := append(e.chunk[:0], make([]byte, record.ChunkSize)...)
	data = append(binary.AppendUvarint(data, uint64(e.t)), e.times[:e.t]...)
	e.chunk = e.zstd.EncodeAll(e.shape[:e.s], data)
	c.Span, c.Sum = uint32(at), crc32.Checksum(e.chunk[record.ChunkSize:], castagnoli)
	return e.chunk, nil
}

func (e *encoder) putLiteral(r []uint64, at int) {
	context := contextOf(r[0])
	e.t += binary.PutUvarint(e.times[e.t:], r[record.TimeWord]-e.clock)
	e.clock, e.last[context] = r[record.TimeWord], int32(at+1)
	shape := binary.LittleEndian.AppendUint16(e.shape[:e.s], uint16(context<<4|literal))
	shape = binary.LittleEndian.AppendUint64(shape, r[0])
	e.s = len(append(shape, wordBytes(r[record.TimeWord+1:])...))
}

// putRepeats packs records for as long as each is like an earlier one, and returns where it stopped.
// The collector spends its time here, so the loop calls nothing, and its indexes are masked instead of checked.
func (e *encoder) putRepeats(words []uint64, at, end int) int {
	t, s, clock := e.t, e.s, e.clock
	for at < end {
		head := words[at]
		context, n := contextOf(head), record.Head(head).Words()
		previous := int(e.last[context]) - 1
		if previous < 0 || words[previous] != head || at+n > len(words) || n == 0 {
			break
		}
		r, before := recordAt(&words[at]), recordAt(&words[previous])
		next, changed := s+2, 0
		for i := record.TimeWord + 1; i < n; i++ {
			if d := r[uint8(i)] - before[uint8(i)]; d != 0 {
				e.shape[next&bufferMask] = byte(i)
				next = putUvarint(e.shape, next+1, d<<1^uint64(int64(d)>>63))
				changed++
			}
		}
		if changed >= literal {
			break
		}
		op := context<<4 | uint64(changed)
		e.shape[s&bufferMask], e.shape[(s+1)&bufferMask], s = byte(op), byte(op>>8), next

		// Whether a time takes one byte or two is too random for a branch.
		if d := r[record.TimeWord] - clock; d < 1<<14 {
			long := (0x7f - d) >> 63
			e.times[t&bufferMask], e.times[(t+1)&bufferMask] = byte(d|long<<7), byte(d>>7)
			t += 1 + int(long)
		} else {
			t = putUvarint(e.times, t, d)
		}
		clock, e.last[context] = r[record.TimeWord], int32(at+1)
		at += n
	}
	e.t, e.s, e.clock = t, s, clock
	return at
}

// recordAt gives room for the longest record, of which the caller reads only what is there.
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
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxShapeBytes), zstd.WithDecoderConcurrency(1))
})

type decoder struct {
	last  contexts
	shape []byte
}

// decode unpacks a block's payload into words, whose memory it reuses.
func (d *decoder) decode(c *record.Chunk, payload []byte, words []uint64) ([]uint64, error) {
	size, n := binary.Uvarint(payload)
	if n <= 0 || size > uint64(len(payload)-n) {
		return nil, errMalformed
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
		delta, n := binary.Uvarint(times)
		if n <= 0 || len(shape) < 2 || len(words) > maxBlockWords {
			return nil, errMalformed
		}
		times, clock = times[n:], clock+delta
		op, at := binary.LittleEndian.Uint16(shape), len(words)
		if op&15 == literal {
			words, shape = appendLiteral(words, shape[2:])
		} else {
			words, shape = appendChanged(words, shape[2:], int(d.last[op>>4])-1, int(op&15))
		}
		if words == nil {
			return nil, errMalformed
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
