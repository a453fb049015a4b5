package tracefile

import (
	"time"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// StallFinder finds threads that are stuck in a call, in a trace that is being recorded.
// It reads only the head of each lane's newest ring, and a ring's records only once its thread has stopped writing.
type StallFinder struct {
	reader Reader
	lanes  map[uint32]*watchedLane
	newest uint64 // the offset of the newest ring that has been seen
}

type watchedLane struct {
	ring     Chunk
	head     uint64 // at the last look
	examined bool   // the records up to head have been read
	oldest   *Call  // that is open at head, or nil
}

// NewStallFinder watches an open trace.
func NewStallFinder(file Content) (*StallFinder, error) {
	scanner, err := NewScanner(file)
	return &StallFinder{reader: Reader{scanner: scanner}, lanes: map[uint32]*watchedLane{}}, err
}

// Stalled returns the outermost open call of each thread that has written nothing since the last call of Stalled.
func (s *StallFinder) Stalled() (calls []*Call) {
	if s.reader.scanner.refresh() != nil {
		return nil
	}
	s.findNewRings()
	for _, l := range s.lanes {
		ring, ok := s.reader.readRing(&l.ring)
		if !ok {
			continue
		}
		if ring.Head != l.head {
			l.head, l.examined, l.oldest = ring.Head, false, nil
		} else if !l.examined {
			l.examined, l.oldest = true, s.oldestOpenCall(l.ring)
		}
		if l.oldest != nil {
			calls = append(calls, l.oldest)
		}
	}
	return calls
}

// Age returns how long before a snapshot a call began.
func (s *StallFinder) Age(call *Call, now record.Snapshot) time.Duration {
	s.reader.clocks = []record.Snapshot{s.reader.scanner.Front.Header.Start, now}
	s.reader.calibrate()
	return s.reader.Duration(now.Ticks - call.Start)
}

func (s *StallFinder) findNewRings() {
	last := s.reader.scanner.Front.Header.LastRing.Load()
	seen := map[uint64]bool{0: true, s.newest: true} // also ends a list that damage has made circular
	for offset := last; !seen[offset]; {
		seen[offset] = true
		ring, ok := s.reader.readRing(&Chunk{Offset: int64(offset)})
		if !ok || ring.Check != ring.Expected() {
			break
		}
		if l := s.lanes[ring.Lane]; l == nil || l.ring.Position < ring.Position {
			s.lanes[ring.Lane] = &watchedLane{ring: Chunk{ring.Chunk, int64(offset)}}
		}
		offset = ring.Previous
	}
	s.newest = last
}

// oldestOpenCall reads a ring from its first word, where a record always begins, even if blocks already hold those records.
func (s *StallFinder) oldestOpenCall(ring Chunk) *Call {
	p := s.reader.newPiece(ring)
	capacity := (&record.Ring{Chunk: ring.Chunk}).Capacity()
	if p.to <= ring.Position || capacity == 0 {
		return nil
	}
	p.from = p.to - 1 - (p.to-1-ring.Position)%capacity
	words := make([]uint64, min(p.to-p.from, record.MaxRingWords))
	if _, err := s.reader.scanner.file.ReadAt(record.WordBytes(words), ring.Offset+int64(record.RingSize)); err != nil {
		return nil
	}
	stream := Stream{Words: words, Process: ring.Process}
	if head := record.Head(words[0]); head.Kind() == record.More && len(words) > record.TimeWord {
		// The call began in an earlier ring or lap, as one with a long source does. This record stands in for its entry.
		stream.enter(record.NewHead(record.Entry, head.Func(), 0, 0), []uint64{0, words[record.TimeWord], 0})
	}
	for len(stream.Words) > 0 && !stream.Broken {
		stream.Step()
	}
	if len(stream.Open()) == 0 {
		return nil
	}
	return stream.Open()[0]
}
