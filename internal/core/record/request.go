package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Finding the files that a source includes takes a preprocessor, which is too much for code in another's process.
// So a build leaves that to the collector, and waits for it, because the program may delete the files at once.

// The texts of a request, which are the values of a RequestChunk's Span. A chunk's Position is the offset of the one before it, or 0.
const (
	RequestedDirectory = iota
	RequestedOptions
	RequestedSource
	RequestedTexts
)

// requestPatience is how many nanoseconds a build waits for a collector that does not answer, such as one that has been stopped.
const requestPatience = 10e9

// RequestHeaders has the collector store the files that a build has included, and adds the request's number to the innermost open call.
func (l *Lane) RequestHeaders(id api.ID, options, source []byte, now uint64) {
	for ; l != nil; l, now = l.twinAt(now) {
		if !l.takesData() || !l.File.othersHold(collectorLock) {
			continue
		}
		directory := (*path)(unsafe.Pointer(&l.piece.Bytes[PieceBytes/2]))
		directory.reset()
		directory.addWorkingDirectory()
		if last := l.appendRequest(&[RequestedTexts][]byte{directory.text(), options, source}); last != 0 {
			l.File.awaitAnswer(last)
			l.remark(id, BuildItem, Bytes(&last), now)
		}
	}
}

// appendRequest returns the offset of the last chunk, or 0 after a failure.
func (l *Lane) appendRequest(texts *[RequestedTexts][]byte) (last uint64) {
	for which, text := range texts {
		for len(text) > 0 {
			n := copy(l.piece.Bytes[:], text)
			offset, errno := l.File.add(&Chunk{Kind: RequestChunk, Process: l.File.Process, Span: uint32(which), Position: last}, Bytes(l.piece)[:int(ChunkSize)+n])
			if errno != 0 {
				l.File.endCapture(errno)
				return 0
			}
			last, text = offset, text[n:]
		}
	}
	return last
}

func (f *File) awaitAnswer(request uint64) {
	asked := false
	for deadline := f.Monotonic(0) + requestPatience; f.othersHold(collectorLock) && f.Monotonic(0) < deadline; f.nap() {
		if asked && f.losses.Request.Load() != request {
			return
		}
		if !asked && f.losses.Request.CompareAndSwap(0, request) {
			asked = true
			f.WakeCollector()
		}
	}
}
