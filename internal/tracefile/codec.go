package tracefile

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"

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

type encoder struct {
	zstd         *zstd.Encoder
	last         contexts
	times, shape []byte
	chunk        []byte
}

func newEncoder() (*encoder, error) {
	z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(64<<10))
	return &encoder{zstd: z, times: make([]byte, 5*maxBlockWords+16), shape: make([]byte, maxShapeBytes+16)}, err
}

// encode packs records from the start of words until the block is full. It sets the chunk's Span,
// First and Sum, and returns room for the chunk followed by its payload.
func (e *encoder) encode(c *record.Chunk, words []uint64) ([]byte, error) {
	clear(e.last[:])
	times, shape := e.times, e.shape
	var at, t, s int
	var clock uint64
	for end := min(len(words), record.DrainWords); at < end; {
		head := words[at]
		n := record.Head(head).Words()
		if !wellFormed(record.Head(head), len(words)-at) {
			return nil, errMalformed
		}
		if record.Head(head).Kind() == record.Pad {
			at += n
			continue
		}
		r := words[at : at+n]
		if t == 0 {
			c.First, clock = r[record.TimeWord], r[record.TimeWord]
		}
		t = putUvarint(times, t, r[record.TimeWord]-clock)
		clock = r[record.TimeWord]

		context := contextOf(head)
		start, changed := s, uint64(literal)
		if previous := int(e.last[context]) - 1; previous >= 0 && words[previous] == head {
			before := words[previous : previous+len(r)]
			s, changed = s+2, 0
			for i := 2; i < len(r); i++ {
				if d := r[i] - before[i]; d != 0 {
					shape[s] = byte(i)
					s = putUvarint(shape, s+1, d<<1^uint64(int64(d)>>63))
					changed++
				}
			}
		}
		if changed >= literal {
			s, changed = start+2, literal
			for i, word := range r {
				if i != record.TimeWord {
					binary.LittleEndian.PutUint64(shape[s:], word)
					s += 8
				}
			}
		}
		binary.LittleEndian.PutUint16(shape[start:], uint16(context<<4|changed))
		e.last[context] = int32(at + 1)
		at += n
	}

	data := append(e.chunk[:0], make([]byte, record.ChunkSize)...)
	data = append(binary.AppendUvarint(data, uint64(t)), times[:t]...)
	e.chunk = e.zstd.EncodeAll(shape[:s], data)
	c.Span, c.Sum = uint32(at), crc32.Checksum(e.chunk[record.ChunkSize:], castagnoli)
	return e.chunk, nil
}

func putUvarint(buffer []byte, at int, v uint64) int {
	for ; v >= 0x80; v >>= 7 {
		buffer[at] = byte(v) | 0x80
		at++
	}
	buffer[at] = byte(v)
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
