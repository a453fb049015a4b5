// Package record writes OpenCL calls into a trace file. docs/trace-format.md describes the file.
//
// A record is a few words that say one thing, such as that a call has begun. A lane is the sequence of one thread's
// records. The thread writes them into a ring, which is a part of the file that it has mapped, so they are in
// the file at once and survive a crash. A collector (package collect) compresses the records of a ring into blocks,
// which lets the thread reuse the ring. Without a collector, a thread adds a new ring whenever one is full.
// Rings, blocks and notes, which hold facts about such things as devices, are the chunks of the file.
//
// It is freestanding: see package freestanding.
package record

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Magic begins every trace. A transfer in text mode would change its first or last bytes, and so be noticed.
const Magic = "\x89CLEAT\r\n"

// Version is the version of the format.
const Version = 1

// Snapshot is one moment, both in the ticks that records use and in nanoseconds of the system's monotonic clock.
type Snapshot struct{ Ticks, Nanos uint64 }

// Header is the start of the file.
type Header struct {
	Magic   [8]byte
	Version uint32
	Counter uint32 // 1 if ticks come from the processor's counter, 0 if they are nanoseconds
	Start   Snapshot
	Soon    Snapshot // a little later, so that even the shortest trace knows the counter's rate
	Wall    int64    // nanoseconds since 1970 at Start
	Run     uint32   // tells the processes of one run from those of another, or is 0
	Check   uint32   // of the bytes before it

	// The processes that record share the rest.
	End       atomic.Uint64 // where the next chunk goes
	Written   atomic.Uint64 // the end of what has been written: a file that is shorter has been cut
	LastRing  atomic.Uint64 // the offset of the newest ring
	Dropped   atomic.Uint64 // how many calls were not recorded
	Waited    atomic.Uint64 // ticks that threads spent waiting for the collector
	Processes atomic.Uint32
	Lanes     atomic.Uint32
	Bell      atomic.Uint32 // 1 when the collector has work; it sleeps on this word
	State     atomic.Uint32 // 0, Forwarded or WasCut
	LastSeen  atomic.Uint64 // the ticks at which a collector was last awake
}

// The states of a file that is not an ordinary trace.
const (
	Forwarded = 1 + iota // it holds the trace's name, while the calls go to another file
	WasCut               // someone cut it while it was recorded, and since then it only counts calls
)

// ChunkMagic begins every chunk.
const ChunkMagic = 0x6b6e_68c3

// ChunkKind says what a chunk holds. Readers skip kinds that they do not know.
type ChunkKind uint16

// The kinds of chunk. Those from ProcessNote on are notes.
const (
	RingChunk ChunkKind = iota + 1
	BlockChunk
	ProcessNote
	PlatformNote
	DeviceNote
	LoaderNote
	SiteNote
	PlaceNote
	RunNote
	DriverFailureNote // a registered driver (NameField) with no platform, unless one has its loaded file (PathField); ReasonField is the dynamic linker's message
	UnrecordedNote    // a function whose calls are passed on unseen: NameField and CauseField

	// LossChunk is the kind of [Losses].
	LossChunk ChunkKind = 32
	// FlagsNote has the flags of cleat trace that are in use, without their values, in its CommandField.
	FlagsNote ChunkKind = 33
	// CaptureNote says that its process captures data. It has no fields.
	CaptureNote ChunkKind = 34
	// PieceChunk holds captured bytes. Its Position and its First are their [Digest], which stands in for the Sum.
	PieceChunk ChunkKind = 35
	// RequestChunk is a part of what a process tells the collector about a build: see [Lane.RequestHeaders].
	RequestChunk ChunkKind = 36
	// HeaderNote is a file that a build (NumberField) includes: what its directive asks for (NameField), its PathField,
	// and its content, as a size (OffsetField) and the digests of its pieces (DigestsField).
	HeaderNote ChunkKind = 37
	// KernelErrorNote is a message (ReasonField) that Oclgrind has printed about a kernel (NameField), some number of times (NumberField).
	KernelErrorNote ChunkKind = 38
	// StackNote has the frames (FramesField) of a stack (HandleField), from an index on (OffsetField).
	StackNote ChunkKind = 39
)

// Chunk heads each part of the file.
type Chunk struct {
	Magic    uint32
	Kind     ChunkKind
	After    uint16 // the state of the lane after a block
	Size     uint32 // bytes that follow
	Sum      uint32 // of those bytes, except in a ring
	Process  uint32
	Lane     uint32
	Position uint64 // of the first record, in words since the lane began
	First    uint64 // the ticks of a block's first record
	Clock    Snapshot
	Span     uint32 // how many words of the lane a block covers
	Check    uint32 // of the bytes before it
}

// The states of a lane after a ring or a block.
const (
	Continues = iota // in a later chunk
	Last             // the lane ends here, so calls that are still open were in flight
	Lost             // it ends here, and the thread's later calls are missing
)

// Ring is the start of a chunk that a thread writes in place. Its words follow.
// The thread writes the second cache line and the collector the third, so that they do not slow each other.
type Ring struct {
	Chunk

	Head     uint64 // the position after the last whole record
	Draft    uint64 // if beyond Head: the end of the raw arguments of an entry that is not yet whole
	Previous uint64 // the offset of the ring made before this one
	State    atomic.Uint32
	_        [36]byte

	Tail    atomic.Uint64 // the position up to which blocks hold the records
	Waiting atomic.Uint32 // 1 while the writer sleeps
	_       [52]byte
}

// The sizes of the parts, in bytes.
const (
	HeaderSize = unsafe.Sizeof(Header{})
	ChunkSize  = unsafe.Sizeof(Chunk{})
	RingSize   = unsafe.Sizeof(Ring{})
)

// Capacity returns the number of words in the ring.
func (r *Ring) Capacity() uint64 { return uint64(uintptr(r.Size)+ChunkSize-RingSize) / 8 }

// A lane's rings grow to MaxRingWords, so that a thread that makes few calls costs little.
// Only a ring of that size is ever reused.
const (
	firstRingWords = 4 << 10
	ringGrowth     = 8
	MaxRingWords   = 256 << 10
	// DrainWords is how much a ring holds before the collector is called.
	DrainWords = MaxRingWords / 4
)

// MaxRecordWords is the size of the largest record. Larger payloads span several.
const MaxRecordWords = 256

// Kind says what a record is. Readers skip kinds that they do not know.
type Kind uint8

// The kinds of record. Every record but Pad has its time in word 1.
const (
	Pad      Kind = iota + 1 // fills the end of a ring
	Entry                    // call site, platform, raw arguments, items
	More                     // further items of the innermost open call
	Return                   // items
	Object                   // a handle, and items that describe it
	Executed                 // a Times
	Region                   // its ID and its parent's, and at its beginning a NameItem
)

// The words of a record.
const (
	TimeWord    = 1
	OriginWord  = 2 // the call site, and above it the platform's Number
	EntryWords  = 3 // before the arguments
	ShortWords  = 2 // before the items of a More or Return record
	HandleWord  = 2
	ObjectWords = 3
	RegionWords = 4
)

// Times is what a device says about a command, in nanoseconds of its own clock. They are 0 if it failed.
type Times struct{ Ticket, Queued, Submitted, Start, End uint64 }

// PlatformShift is where the platform starts in an entry's OriginWord.
const PlatformShift = 56

// Head is a record's first word. From the lowest bit: words (11), arguments (5), function (12),
// kind (4), and then the thread's ID in an Entry, the status in a Return, or in Executed, one in how many commands is timed (32).
type Head uint64

const (
	argsShift  = 11
	funcShift  = 16
	kindShift  = 28
	valueShift = 32
)

// NewHead makes the head of a record whose length is not yet known.
func NewHead(kind Kind, id api.ID, args int, value uint32) Head {
	return Head(args)<<argsShift | Head(id)<<funcShift | Head(kind)<<kindShift | Head(value)<<valueShift
}

// Words returns the length of the record.
func (h Head) Words() int { return int(h & (1<<argsShift - 1)) }

// WithWords changes the length.
func (h Head) WithWords(n int) Head { return h&^(1<<argsShift-1) | Head(n) }

// Args returns the number of raw arguments in an Entry.
func (h Head) Args() int { return int(h >> argsShift & 31) }

// Abandoned reports whether a Return stands for a call that never returned: see [Lane.Abandon].
func (h Head) Abandoned() bool { return h.Args() == abandoned }

// abandoned is a flag in a Return, in the place where an Entry has its number of arguments.
const abandoned = 1

// Func returns the entry point.
func (h Head) Func() api.ID { return api.ID(h >> funcShift & 0xfff) }

// Kind returns the kind.
func (h Head) Kind() Kind { return Kind(h >> kindShift & 15) }

// Value returns an Entry's thread or a Return's status.
func (h Head) Value() uint32 { return uint32(h >> valueShift) }

// Item is the word before some captured bytes, which are padded to whole words.
// From the lowest bit: a tag (8), flags (24), and the number of bytes (32).
// A tag below api.MaxArgs is the index of the parameter that points at the bytes.
// Readers skip tags that they do not know.
type Item uint64

// The other tags, and the flags.
const (
	ResultItem    Item = 0x80 + iota // a handle or pointer that was returned
	NameItem                         // a kernel's name
	PixelSizeItem                    // an image's bytes per pixel
	TicketItem                       // the command is being timed, and its Times will have this Ticket
	WaitedItem                       // the status of the wait that followed an enqueue
	ProviderItem                     // the Number of the platform that got the call, where its handles do not tell
	RefusedItem                      // the call was not sent: see check.Verdict.Words
	LogItem                          // the compiler's log, after a failed build
	EvidenceItem                     // opaque bytes that explain a failed call
	CutItem                          // a [Cut]
	DataItem                         // a [Data]; its content follows, as a BytesItem or as a PieceItem for each piece
	BytesItem                        // content of at most InlineBytes
	PieceItem                        // the [Digest] of a piece
	BuildItem                        // the number under which HeaderNotes name this build
	StackItem                        // the key of the call's stack
	RegionItem                       // the ID of the innermost region in which the call was made
	LeftOverItem                     // in an Object record: the program never closed it, and its context now does
	StagedItem                       // cleat has done the transfer through pinned memory

	Continued Item = 1 << 8 // the bytes continue the item before
)

// Cut says that an argument pointed at more than a trace keeps.
type Cut struct {
	Param uint64 // the parameter's index
	Bytes uint64 // how many the argument had, or 0 if that is not known
	Kept  uint64 // how many of them, from the start, are in the trace
}

// Tag returns what the bytes are.
func (i Item) Tag() Item { return i & 0xff }

// Bytes returns how many bytes follow.
func (i Item) Bytes() int { return int(i >> 32) }

// Checksum returns the CRC-32C of a few bytes. hash/crc32 is faster, but not freestanding.
func Checksum(data []byte) uint32 {
	sum := ^uint32(0)
	for _, b := range data {
		sum ^= uint32(b)
		for range 8 {
			sum = sum>>1 ^ 0x82f63b78&-(sum&1)
		}
	}
	return ^sum
}

// Bytes returns the memory of a value, which is how the file stores it.
func Bytes[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

// WordBytes returns the memory of some words.
func WordBytes(words []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 8*len(words))
}

// Expected returns what the header's Check should be.
func (h *Header) Expected() uint32 { return Checksum(Bytes(h)[:unsafe.Offsetof(h.Check)]) }

// Expected returns what the chunk's Check should be.
func (c *Chunk) Expected() uint32 { return Checksum(Bytes(c)[:unsafe.Offsetof(c.Check)]) }
