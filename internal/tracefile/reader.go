package tracefile

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/record"
)

// Reader merges a trace's lanes into one stream of calls, in the order in which they returned.
// Its memory grows with the number of threads that are active at once, not with the number of calls.
type Reader struct {
	Notes []Note

	file    *os.File
	scanner *scanner
	decoder decoder
	payload []byte

	origin       uint64
	nanosPerTick float64

	lanes     laneHeap
	inFlight  []*Call
	overtaken bool
}

// Open reads a trace's header and notes, and finds its blocks.
func Open(path string) (*Reader, error) {
	// Opening a FIFO would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file, so it is not a cleat trace", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file}
	if r.scanner, err = newScanner(file); err == nil {
		err = r.index()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

func (r *Reader) index() error {
	h := &r.scanner.header
	clocks := []record.Snapshot{h.Start, h.Soon}
	if h.Check != h.Expected() {
		r.scanner.damaged++
		clocks, h.Wall = nil, 0
	}
	lanes := map[uint32]*lane{}
	for c := range r.scanner.chunks {
		if len(clocks) < 2 {
			clocks = append(clocks, c.Clock)
		} else if c.Clock.Nanos > clocks[1].Nanos {
			clocks[1] = c.Clock
		}
		switch c.Kind {
		case record.RingChunk, record.BlockChunk:
			if lanes[c.Lane] == nil {
				lanes[c.Lane] = &lane{}
				r.lanes = append(r.lanes, lanes[c.Lane])
			}
			lanes[c.Lane].pieces = append(lanes[c.Lane].pieces, r.newPiece(c))
		case record.ProcessNote, record.PlatformNote, record.DeviceNote, record.ModuleNote:
			if payload := r.readPayload(&c); payload != nil {
				r.Notes = append(r.Notes, parseNote(&c.Chunk, payload))
			}
		}
	}

	r.nanosPerTick = 1
	if len(clocks) == 2 && clocks[1].Ticks > clocks[0].Ticks {
		r.origin = clocks[0].Ticks
		r.nanosPerTick = float64(clocks[1].Nanos-clocks[0].Nanos) / float64(clocks[1].Ticks-clocks[0].Ticks)
	}
	for _, l := range r.lanes {
		// A ring goes before a block of the same records, which a dying collector may have left unfinished.
		slices.SortStableFunc(l.pieces, func(a, b piece) int { return cmp.Compare(a.from, b.from) })
		l.time = l.pieces[0].First
	}
	heap.Init(&r.lanes)
	return r.scanner.err
}

// readPayload returns nil for a payload that is cut or damaged. It lasts until the next read.
func (r *Reader) readPayload(c *chunk) []byte {
	if c.end() > r.scanner.size {
		return nil
	}
	r.payload = slices.Grow(r.payload[:0], int(c.Size)+1)[:c.Size]
	if _, err := r.file.ReadAt(r.payload, c.payload()); err != nil || crc32.Checksum(r.payload, castagnoli) != c.Sum {
		r.scanner.damaged++
		return nil
	}
	return r.payload
}

// Next returns the next call, which lasts until Next is called again. Calls that never returned
// come last. After them the error is io.EOF. Damage is skipped, and shows in Warnings.
func (r *Reader) Next() (*Call, error) {
	for len(r.lanes) > 0 {
		l := r.lanes[0]
		if len(l.words) == 0 && len(l.pieces) == 0 {
			if l.after == record.Last {
				r.inFlight = append(r.inFlight, l.open[:l.depth]...)
			}
			heap.Pop(&r.lanes)
			continue
		}
		var call *Call
		if len(l.words) == 0 {
			r.load(l)
		} else if call = l.step(); l.broken {
			r.scanner.damaged++
			l.skip()
		}
		if l.updateTime(); len(r.lanes) > 1 {
			heap.Fix(&r.lanes, 0)
		}
		if call != nil {
			return call, nil
		}
	}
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

// Began returns when the trace began.
func (r *Reader) Began() time.Time { return time.Unix(0, r.scanner.header.Wall) }

// Dropped returns the number of calls for which the file had no room.
func (r *Reader) Dropped() uint64 { return r.scanner.header.Dropped.Load() }

// Waited returns how long the program's threads, in all, waited for the collector.
func (r *Reader) Waited() time.Duration { return r.Duration(r.scanner.header.Waited.Load()) }

// Warnings says what was found to be missing so far.
func (r *Reader) Warnings() (warnings []string) {
	s := r.scanner
	if s.cut() {
		warnings = append(warnings, fmt.Sprintf("the trace is cut short, at %d of %d bytes: its last calls are missing", s.size, s.header.Written.Load()))
	}
	if s.damaged > 0 {
		warnings = append(warnings, fmt.Sprintf("the trace is corrupt: damaged parts were skipped (%d), with the calls in them", s.damaged))
	}
	if r.overtaken {
		warnings = append(warnings, "the trace is still being written: its last calls are missing")
	}
	return warnings
}
