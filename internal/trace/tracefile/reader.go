package tracefile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Reader merges a trace's lanes into one stream of calls, in the order in which they returned.
// Its memory grows with the number of threads that are active at once, not with the number of calls.
type Reader struct {
	Notes []Note
	// Idle, unless nil, is called whenever a Reader that follows a trace has caught up, which is several times a second.
	// It gets the calls that are open, which last until it returns, and the time in ticks.
	Idle func(open []*Call, now uint64)

	file    *os.File
	scanner *Scanner
	payload []byte

	origin       uint64
	nanosPerTick float64

	clocks    []record.Snapshot // the earliest and the latest
	all       map[uint32]*lane
	lanes     laneHeap // those that have more to read
	unsorted  bool     // the first of them may no longer have the earliest record
	inFlight  []*Call
	overtaken bool  // a writer has overwritten or added records that the Reader needed
	held      int   // words of memory that the lanes hold
	loaded    int64 // bytes of the file that have been unpacked
	err       error

	trimmed, trimmedUntil uint64 // calls, and ticks
	totals                totals
	moved                 string // see MovedChunk
	movedID               uint64

	following context.Context // nil unless the Reader waits for more calls: see Follow
	consuming *record.File    // see Consume
	horizon   uint64          // records from these ticks on wait for the next look at the file
	seen      map[int64]bool  // chunks that a scan will meet again
	slow      []*Call         // calls that have taken long, and are yet to be returned as in flight
}

const never = ^uint64(0)

// totals is what a trace has in the place of its calls.
type totals struct {
	data          []byte
	parts, wanted uint32
	taken         bool
}

func (r *Reader) index() error {
	for c := range r.scanner.Chunks {
		if r.seen == nil {
			r.add(c)
			continue
		}
		// Writers finish their chunks in any order, so a hole may yet be filled.
		if !r.seen[c.Offset] && (c.Kind == record.RingChunk || r.following == nil || r.readPayload(&c) != nil) {
			r.seen[c.Offset] = true
			r.add(c)
		}
		if r.seen[c.Offset] && c.Offset-r.scanner.resume < int64(record.ChunkSize) {
			r.scanner.resume = Aligned(c.End())
			delete(r.seen, c.Offset)
		}
	}

	r.calibrate()
	r.lanes = r.lanes[:0]
	for _, number := range slices.Sorted(maps.Keys(r.all)) {
		l := r.all[number]
		// A ring goes before a block of the same records, which a dying collector may have left unfinished.
		slices.SortStableFunc(l.pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.Kind, b.Kind)) })
		l.updateTime()
		r.lanes = append(r.lanes, l)
	}
	slices.SortStableFunc(r.lanes, func(a, b *lane) int { return cmp.Compare(a.time, b.time) })
	r.unsorted = false
	return r.scanner.Err
}

func (r *Reader) calibrate() {
	r.nanosPerTick = 1
	if c := r.clocks; len(c) == 2 && c[1].Ticks > c[0].Ticks {
		r.origin, r.nanosPerTick = c[0].Ticks, float64(c[1].Nanos-c[0].Nanos)/float64(c[1].Ticks-c[0].Ticks)
	}
}

func (r *Reader) noteClock(clock record.Snapshot) {
	if len(r.clocks) < 2 {
		r.clocks = append(r.clocks, clock)
	} else if clock.Nanos > r.clocks[1].Nanos {
		r.clocks[1] = clock
	}
}

func (r *Reader) add(c Chunk) {
	switch r.noteClock(c.Clock); c.Kind {
	case TrimChunk:
		r.trimmed, r.trimmedUntil = c.Position, c.First
	case TotalsChunk:
		if r.totals.wanted = c.Span; c.Position == uint64(r.totals.parts) && r.readPayload(&c) != nil {
			r.totals.data, r.totals.parts = append(r.totals.data, r.payload...), r.totals.parts+1
		}
	case MovedChunk:
		r.moved, r.movedID = string(r.readPayload(&c)), c.Position
	case record.RingChunk, record.BlockChunk:
		if r.all == nil {
			return
		}
		l := r.all[c.Lane]
		if l == nil {
			l = new(lane)
			r.all[c.Lane] = l
		}
		if l.pieces = append(l.pieces, r.newPiece(c)); c.Kind == record.RingChunk {
			// The blocks that the ring has been drained into may be newer than the size that the scan knows.
			l.rings, r.scanner.Err = append(l.rings, c), r.scanner.measure()
		}
	case record.ProcessNote, record.PlatformNote, record.DeviceNote, record.LoaderNote, record.SiteNote, record.PlaceNote, record.RunNote,
		record.DriverFailureNote, record.UnrecordedNote, record.FlagsNote, record.CaptureNote, record.HeaderNote, record.KernelErrorNote, record.StackNote:
		if payload := r.readPayload(&c); payload != nil {
			r.Notes = append(r.Notes, parseNote(&c.Chunk, payload))
		}
	}
}

// readPayload returns nil for a payload that is cut or damaged. It lasts until the next read.
func (r *Reader) readPayload(c *Chunk) []byte {
	if c.End() > r.scanner.size {
		return nil
	}
	if !c.readInto(&r.payload, r.scanner.file) {
		r.scanner.damaged++
		return nil
	}
	return r.payload
}

// readInto reads the payload into a buffer whose memory it reuses, and reports whether it is sound. The buffer is then never nil.
func (c *Chunk) readInto(buffer *[]byte, file io.ReaderAt) bool {
	*buffer = slices.Grow((*buffer)[:0], int(c.Size)+1)[:c.Size]
	_, err := file.ReadAt(*buffer, c.payload())
	return err == nil && Checksum(*buffer) == c.Sum
}

// Next returns the next call, which lasts until Next is called again. Calls that never returned
// come last. After them the error is io.EOF. Damage is skipped, and shows in Warnings.
func (r *Reader) Next() (*Call, error) {
	for {
		if len(r.slow) > 0 {
			call := r.slow[0]
			r.slow = r.slow[1:]
			return call, nil
		}
		if call := r.merge(); call != nil {
			return call, nil
		}
		if r.err != nil {
			return nil, fmt.Errorf("%s: %w", r.file.Name(), r.err)
		}
		if r.following == nil {
			return r.nextInFlight()
		}
		if err := r.awaitMore(); err != nil {
			return nil, err
		}
	}
}

// merge returns the next call that has returned, or nil.
func (r *Reader) merge() *Call {
	for len(r.lanes) > 0 && r.err == nil {
		// Only returns must come in order, so the heap is mended once for each call, and not for each record.
		l := r.lanes[0]
		if r.unsorted && (l.isPaired || len(l.Words) == 0 || record.Head(l.Words[0]).Kind() != record.Entry) {
			r.lanes.sinkFirst()
			l, r.unsorted = r.lanes[0], false
		}
		var call *Call
		if len(l.Words) > 0 {
			if l.time > r.horizon && !r.unsorted {
				return nil
			}
			if l.isPaired {
				call = l.takePair()
			} else if call = l.Step(); l.Broken {
				r.scanner.damaged++
				l.Skip()
			}
		} else if len(l.pieces) == 0 || !r.load(l) {
			r.leave(l)
			continue
		}
		l.updateTime()
		r.unsorted = len(r.lanes) > 1
		switch {
		case call == nil:
		case call.Returned && call.End < r.trimmedUntil:
			r.trimmed++ // --max-size has removed other threads' calls of that time
		default:
			call.IsFollowed = len(l.Words) >= l.tail
			return call
		}
	}
	return nil
}

func (r *Reader) leave(l *lane) {
	r.lanes.removeFirst()
	if l.buffer = nil; l.after == record.Last && r.following == nil {
		for _, c := range l.Open() {
			if c.age < patience { // or else a following Reader has already returned it as in flight
				r.inFlight = append(r.inFlight, c)
			}
		}
	}
	l.open = slices.Clone(l.Open())
	r.countMemory(l)
}

// countMemory adds up the memory of the lanes, to refuse a small file that unpacks into more than any real program writes.
func (r *Reader) countMemory(l *lane) {
	held := cap(l.buffer)
	for _, c := range l.open {
		held += cap(c.words) + int(unsafe.Sizeof(*c)/8)
	}
	if r.held, l.held = r.held+held-l.held, held; r.held > maxHeldBytes/8 {
		r.err = fmt.Errorf("the threads that call at one time need more than the limit of %d GiB to be read: trace fewer processes into each file", maxHeldBytes>>30)
	}
}

func (r *Reader) nextInFlight() (*Call, error) {
	if len(r.inFlight) == 0 {
		return nil, io.EOF
	}
	call := r.inFlight[0]
	r.inFlight = r.inFlight[1:]
	return call, nil
}

// Since converts ticks to the time since the trace began.
func (r *Reader) Since(ticks uint64) time.Duration { return r.Duration(ticks - r.origin) }

// Duration converts a difference of ticks.
func (r *Reader) Duration(ticks uint64) time.Duration {
	return time.Duration(float64(int64(ticks)) * r.nanosPerTick)
}

// End returns the last ticks at which the recording is known to have been going on: those of the newest chunk,
// or of the collector's last look at the rings. Records may be later still.
func (r *Reader) End() uint64 {
	if len(r.clocks) == 0 {
		return 0
	}
	return max(r.clocks[len(r.clocks)-1].Ticks, r.scanner.Front.Header.LastSeen.Load())
}

// IsCopyOf reports whether two files hold the same recording.
func (r *Reader) IsCopyOf(other *Reader) bool {
	return Identity(&r.scanner.Front.Header) == Identity(&other.scanner.Front.Header) && r.scanner.size == other.scanner.size
}

// Began returns when the trace began.
func (r *Reader) Began() time.Time { return time.Unix(0, r.scanner.Front.Header.Wall) }

// Dropped returns the number of calls that the trace lacks, as far as it has been read.
func (r *Reader) Dropped() uint64 {
	return r.scanner.Front.Header.Dropped.Load() + r.trimmed + r.forgotten()
}

// Trimmed returns how many of those --max-size has removed.
func (r *Reader) Trimmed() uint64 { return r.trimmed }

// Progress returns how many of the file's bytes have been read.
func (r *Reader) Progress() (done, all int64) { return min(r.loaded, r.scanner.size), r.scanner.size }

// HasTotals reports whether totals stand for the trace's calls.
func (r *Reader) HasTotals() bool { return r.totals.wanted > 0 }

// TakeTotals returns the totals, or nil if they are damaged or there are none.
func (r *Reader) TakeTotals() []byte {
	if r.totals.taken = true; r.totals.parts != r.totals.wanted {
		return nil
	}
	return r.totals.data
}

// Waited returns how long the program's threads, in all, waited for the collector.
func (r *Reader) Waited() time.Duration { return r.Duration(r.scanner.Front.Header.Waited.Load()) }

// Warnings says what was found to be missing so far.
func (r *Reader) Warnings() (warnings []string) {
	s := r.scanner
	if s.cut() {
		warnings = append(warnings, fmt.Sprintf("the trace is cut short, at %d of %d bytes: its last calls are missing", s.size, s.Front.Header.Written.Load()))
	}
	if s.Front.Header.State.Load() == record.WasCut {
		warnings = append(warnings, "the file was cut or overwritten while it was recorded: any calls that it held in that part are missing, and are not counted")
	}
	if s.damaged > 0 {
		warnings = append(warnings, fmt.Sprintf("the trace is corrupt: damaged parts were skipped (%d), with the calls in them", s.damaged))
	}
	if r.HasTotals() && !r.totals.taken {
		warnings = append(warnings, "the trace was made with --summary-only, and has no calls: cleat report shows its totals")
	}
	if r.moved != "" {
		warnings = append(warnings, "the trace has not been finished: its calls are in "+r.moved)
	}
	if at, reason := r.CaptureEnd(); at != 0 {
		warnings = append(warnings, fmt.Sprintf("the capture stops after %s, and the later calls lack their data, because %s", text.Duration(r.Since(at)), reason))
	}
	if r.overtaken {
		warnings = append(warnings, "the trace is still being written: its last calls are missing")
	}
	return warnings
}
