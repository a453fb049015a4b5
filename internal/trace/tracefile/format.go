package tracefile

import "github.com/cleat-cl/cleat/internal/core/record"

// Only a collector writes these, so they are numbered apart from what package record writes.
const (
	// trimChunk has no payload. Its Position counts the calls that were removed, and all that ended by its First are gone.
	trimChunk record.ChunkKind = 64 + iota
	// totalsChunk is a part of the totals that stand for the calls. Its Position is its index, and its Span the number of parts.
	totalsChunk
	// movedChunk is text that says where the trace is while it is recorded.
	movedChunk

	// DeviceItem, in an Object record, is the device of a queue, the first of a context, or the parent of a sub-device.
	DeviceItem record.Item = 0xc0
)

// aligned rounds up to where a chunk may start.
func aligned(n int64) int64 { return (n + 7) &^ 7 }

// A reader refuses what exceeds these limits.
const (
	// maxChunkBytes is twice the largest chunk that cleat writes.
	maxChunkBytes = 16 * record.MaxRingWords
	// maxHeldBytes bounds the records that are unpacked at one time. It takes 2,000 threads that all call without pause.
	maxHeldBytes = 1 << 30
)

// What exceeds these limits counts as damage. A recording cannot reach them.
const (
	maxNesting   = 4096
	maxCallWords = 4 * record.MaxTextBytes / 8
)
