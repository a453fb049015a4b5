package record

import (
	"syscall"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// A capture is a trace that also holds the program's data. Large data would overrun a ring, so it is cut into pieces,
// which go straight into the file as chunks. A call names them by their digests, and an equal piece is written only once.

const (
	// PieceBytes is the size of every piece of some data but the last. A piece stays in the processor's cache while it is hashed and written.
	PieceBytes = 256 << 10
	// InlineBytes is the largest data that goes into the call's own records.
	InlineBytes = 1 << 10
	// maxRemembered bounds the memory for the digests of written pieces. Later pieces may be written twice, until the trace is finished.
	maxRemembered = 1 << 20
)

// Piece is room for a PieceChunk.
type Piece struct {
	head  [ChunkSize]byte
	Bytes [PieceBytes]byte
}

// Role says why host memory was captured. Traces hold these numbers.
type Role uint32

// The roles. A ticket ties a non-blocking transfer to what is captured about it during later calls.
const (
	// Input is what the call gives to the driver. Its Subject is a ticket, or 0.
	Input Role = iota + 1
	// Renewed is a ticket's input again, before a user event is set that may be holding the transfer back.
	Renewed
	// Consumed is a ticket's input again, once the transfer has ended. Its pieces are not stored.
	Consumed
	// Awaited gives a ticket to a read or a map that has not ended. It has no content.
	Awaited
	// Output is what the program has read back. Its Subject is a ticket, or 0 for the call's own transfer.
	Output
	// SharedBefore and SharedAfter are memory that the host can change without a call, before a command uses it and
	// after the last such command has ended. The Subject is a buffer's or an image's handle, or the address of shared virtual memory.
	SharedBefore
	SharedAfter
	// Fetched is a binary that the driver has given to the program. Its pieces are not stored.
	Fetched
)

// Data describes some captured host memory.
type Data struct {
	Role Role
	// Late is 1 if the program may have learnt of the command's end earlier, as from a callback, and may have changed the memory since.
	Late    uint32
	Subject uint64
	// Ticks is when it was captured. That may be well after the time of the call's return, if the thread had to wait for its turn.
	Ticks uint64
	// Stack is the calling thread's stack pointer, or 0 in a Go program.
	Stack uint64
	Host  api.Box
}

// BeginCapture makes this opening take data, and says so in the trace. A forked child calls it again after Announce.
func (f *File) BeginCapture() {
	if f.captures = f.losses != nil; f.captures {
		f.BeginNote()
		f.EndNote(CaptureNote)
	}
}

// Captures reports whether BeginCapture has been called.
func (f *File) Captures() bool { return f.captures }

// takesData also gives the lane its room for a piece.
func (l *Lane) takesData() bool {
	if !l.File.captures || l.File.losses.CaptureEnd.Load() != 0 {
		return false
	}
	if l.piece == nil {
		if l.piece = bare.New[Piece](); l.piece == nil {
			l.File.endCapture(syscall.ENOMEM)
		}
	}
	return l.piece != nil
}

// endCapture stops the capture in all processes, since a replay cannot go past missing data.
func (f *File) endCapture(errno syscall.Errno) {
	if f.losses.CaptureEnd.CompareAndSwap(0, f.now(0)) {
		f.losses.CaptureCause.Store(uint64(CauseOf(errno)))
	}
}

// RemarkData adds host memory to the innermost open call, like Remark. If some of it cannot be read, its content ends early.
func (l *Lane) RemarkData(id api.ID, d *Data, now uint64) {
	for ; l != nil; l, now = l.twinAt(now) {
		if !l.takesData() {
			continue
		}
		d.Ticks = l.Now()
		if l.remark(id, DataItem, Bytes(d), now); d.Role != Awaited {
			l.remarkContent(id, d, now)
		}
	}
}

func (l *Lane) remarkContent(id api.ID, d *Data, now uint64) {
	size := d.Host.Size()
	for position := uint64(0); position < size; position += PieceBytes {
		// The memory is copied first, so that the digest fits the stored bytes even if another thread is changing it.
		content := l.piece.Bytes[:min(size-position, PieceBytes)]
		if !gather(content, &d.Host, position) {
			return
		}
		if size <= InlineBytes {
			l.remark(id, BytesItem, content, now)
			return
		}
		digest := DigestOf(content)
		if d.Role != Consumed && d.Role != Fetched && l.File.Store(l.piece, len(content), digest) != 0 {
			return
		}
		l.remark(id, PieceItem, Bytes(&digest), now)
	}
}

// gather fills a buffer with the content of a box of host memory, from a position on.
func gather(buffer []byte, host *api.Box, position uint64) bool {
	for len(buffer) > 0 {
		address, run := host.Locate(position)
		run = min(run, uint64(len(buffer)))
		if !bare.CopyIn(buffer[:run], uintptr(address)) {
			return false
		}
		buffer, position = buffer[run:], position+run
	}
	return true
}

// Store writes the first bytes of a Piece, unless this opening has written them before. A failure ends the capture.
func (f *File) Store(p *Piece, size int, digest Digest) syscall.Errno {
	if f.stored.Get(uintptr(digest[0])) == digest[1] {
		return 0
	}
	errno := f.Append(&Chunk{Kind: PieceChunk, Position: digest[0], First: digest[1]}, Bytes(p)[:int(ChunkSize)+size])
	if errno != 0 {
		f.endCapture(errno)
	} else if f.pieces.Add(1) <= maxRemembered {
		f.stored.Set(uintptr(digest[0]), digest[1])
	}
	return errno
}
