// Package tracefile compresses records into blocks, and reads a trace back.
// Package record defines the terms lane, ring, block, chunk and collector, and docs/trace-format.md has the layout.
package tracefile

import (
	"hash/crc32"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Only a collector writes these, so they are numbered apart from what package record writes.
const (
	// TrimChunk has no payload. Its Position counts the calls that --max-size has removed.
	// Its First is a time: no call that returned before it is shown.
	TrimChunk record.ChunkKind = 64 + iota
	// TotalsChunk is a part of the totals that --summary-only keeps. Its Position is its index, and its Span the number of parts.
	TotalsChunk
	// MovedChunk is text that says where the calls are until the trace is finished.
	// If its Position is not 0, that is the [Identity] of a live file, the text is its path, and Open reads that file instead.
	MovedChunk

	// DeviceItem, in an Object record, is a queue's device, a context's first device, or a sub-device's parent.
	DeviceItem record.Item = 0xc0
)

// A reader refuses a file that exceeds these limits.
const (
	// MaxChunkBytes is twice the size of the largest chunk that cleat writes.
	MaxChunkBytes = 16 * record.MaxRingWords
	// maxHeldBytes bounds the records that are unpacked at one time. Reaching it takes 2,000 threads that all call without pause.
	maxHeldBytes = 1 << 30
)

const (
	// maxNesting is how many open calls a reader keeps for one thread. Further ones count as lost.
	maxNesting = 1 << 16
	// maxCallWords is more than a recording holds for one call, so a longer call counts as damage.
	maxCallWords = 4 * record.MaxTextBytes / 8
)

// Aligned rounds an offset up to where a chunk may start.
func Aligned(offset int64) int64 { return (offset + 7) &^ 7 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the same as record.Checksum, faster.
func Checksum(payload []byte) uint32 { return crc32.Checksum(payload, castagnoli) }
