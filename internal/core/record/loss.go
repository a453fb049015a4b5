package record

import (
	"sync/atomic"
	"unsafe"
)

// Cause says why a call, or every call of a function, is not in the trace. Traces hold these numbers.
type Cause uint32

// The causes. Only add to the end.
const (
	UnknownCause  Cause = iota // the trace does not say, as in those of the first release
	DiskFull                   // or over its quota
	FileSizeLimit              // RLIMIT_FSIZE
	NoMemory                   // a mapping failed
	NoDescriptor               // the process could open no more files
	FileCut                    // someone cut or overwrote the trace
	FileClosed                 // the program closed the trace's descriptor, and the file could not be opened again
	WriteFailed                // with any other error
	Interrupted                // the call came from a signal handler that had interrupted cleat's own work
	SmallStack                 // the thread had too little stack left
	DeepNesting                // too many calls were open on the thread

	// These apply to a whole function: see [File.NoteUnrecorded].
	NoStub             // the shim had no stub left to hand out for it
	UncertainSignature // cleat cannot tell which parameters the driver's version has

	// MaxCauses is the number of counters that a trace has room for.
	MaxCauses = 24
)

// Losses is the chunk that follows the header. It divides Header.Dropped by cause.
// Writers change it in place, so its payload has no checksum.
type Losses struct {
	Chunk
	Calls [MaxCauses]atomic.Uint64

	// CaptureEnd is 0, or the ticks at which captured data could not be written, for the Cause in CaptureCause.
	CaptureEnd, CaptureCause atomic.Uint64
	// Request is 0, or the offset of the last RequestChunk of a build that waits for the collector.
	Request atomic.Uint64
}

// Front is the start of a file, which every writer keeps mapped.
type Front struct {
	Header Header
	Losses Losses
}

// FrontSize is the size of a Front in bytes.
const FrontSize = unsafe.Sizeof(Front{})

// CountLoss counts a call that was passed on unrecorded. It needs no lane and no lock, so it is safe in a signal handler.
func (f *File) CountLoss(cause Cause) { f.CountLosses(cause, 1) }

// CountLosses is CountLoss for any number of calls.
func (f *File) CountLosses(cause Cause, calls uint64) {
	f.Header.Dropped.Add(calls)
	if f.losses != nil {
		f.losses.Calls[cause%MaxCauses].Add(calls)
	} else if f.unopened != 0 {
		f.updateTally()
	}
}

// NoteUnrecorded notes that this process's calls of a function are passed on unseen, and so are not even counted.
func (f *File) NoteUnrecorded(function []byte, cause Cause) {
	n := f.BeginNote()
	n.Number(CauseField, uint64(cause))
	n.Text(NameField, function)
	f.EndNote(UnrecordedNote)
}
