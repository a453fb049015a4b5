package tracefile

import (
	"slices"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Stream turns one lane's records into calls, by pairing each entry with its return.
type Stream struct {
	Words   []uint64 // the records that are still to be read
	Process uint32
	Broken  bool // the last Step met a malformed record

	open      []*Call // those from depth on are kept only to be reused
	depth     int
	forgotten uint64 // calls that were given up because too many were open
	unwinding bool   // the next record belongs to an outer call
	object    Call
	pair      Call
}

// Open returns the calls that have begun and not returned, outermost first.
func (s *Stream) Open() []*Call { return s.open[:s.depth] }

// Time returns the ticks of the next record. It reports false if there is none, or it has no time.
func (s *Stream) Time() (uint64, bool) {
	if len(s.Words) > record.TimeWord && record.Head(s.Words[0]).Kind() != record.Pad {
		return s.Words[record.TimeWord], true
	}
	return 0, false
}

// Skip drops the remaining records. It drops the open calls too, since their returns may have been among those.
func (s *Stream) Skip() { s.Words, s.depth, s.Broken, s.unwinding = nil, 0, false, false }

// Step reads one record. If that completes a call, it returns the call, which lasts until the next Step.
func (s *Stream) Step() *Call {
	head := record.Head(s.Words[0])
	s.Broken = !wellFormed(head, len(s.Words))
	if s.Broken {
		return nil
	}
	all := s.Words
	r := all[:head.Words()]
	s.Words = all[len(r):]
	switch head.Kind() {
	case record.Entry:
		s.enter(head, r)
	case record.More, record.Return:
		if s.depth > 0 && s.open[s.depth-1].Func != head.Func() {
			s.Words = all // it is read again, for the next call outwards
			return s.abandon(head.Func(), r[record.TimeWord])
		}
		s.unwinding = false
		return s.extend(head, r)
	case record.Object:
		s.Broken = len(r) < record.ObjectWords
		if !s.Broken {
			s.object = Call{Kind: record.Object, Process: s.Process, Args: r[record.HandleWord:record.ObjectWords], words: r[record.HandleWord:]}
			return &s.object
		}
	case record.Executed:
		s.Broken = len(r) < record.ShortWords+int(unsafe.Sizeof(record.Times{})/8)
		if !s.Broken {
			s.object = Call{Kind: record.Executed, Process: s.Process, Thread: head.Value(), Args: r[record.ShortWords:], words: r[record.ShortWords:]}
			return &s.object
		}
	case record.Region:
		s.Broken = len(r) < record.RegionWords
		if !s.Broken {
			s.object = Call{Kind: record.Region, Process: s.Process, Thread: head.Value(), Start: r[record.TimeWord], Args: r[record.ShortWords:record.RegionWords], words: r[record.ShortWords:]}
			return &s.object
		}
	case 0:
		s.Broken = true
	}
	return nil
}

func (s *Stream) enter(head record.Head, r []uint64) {
	s.Broken = len(r) < record.EntryWords+head.Args()
	if s.Broken {
		return
	}
	if s.depth == len(s.open) {
		s.makeRoom()
	}
	c := s.open[s.depth]
	s.depth++
	c.begin(head, s.Process, r[record.TimeWord], r[record.OriginWord])
	c.Returned, c.Abandoned, c.HasCuts, c.Status, c.End, c.age = false, false, false, 0, 0, 0
	c.words = append(c.words[:0], r[record.EntryWords:]...)
	c.Args = c.words[:head.Args()]
}

func (c *Call) begin(entry record.Head, process uint32, time, origin uint64) {
	c.Func, c.Process, c.Thread, c.Start = entry.Func(), process, entry.Value(), time
	c.Platform, c.Site = uint32(origin>>record.PlatformShift), origin&(1<<record.PlatformShift-1)
}

func (c *Call) end(returned record.Head, time uint64) {
	c.Returned, c.Abandoned, c.Status, c.End = true, returned.Abandoned(), api.Status(returned.Value()), time
}

// pairEnd reports whether the next two records are an entry and its return, as nearly all are, and returns the time of the second.
func (s *Stream) pairEnd() (uint64, bool) {
	if len(s.Words) == 0 {
		return 0, false
	}
	entry := record.Head(s.Words[0])
	n := entry.Words()
	if entry.Kind() != record.Entry || n < record.EntryWords+entry.Args() || !wellFormed(entry, len(s.Words)-record.ShortWords) {
		return 0, false
	}
	next := record.Head(s.Words[n])
	return s.Words[n+record.TimeWord], next.Kind() == record.Return && next.Func() == entry.Func() && wellFormed(next, len(s.Words)-n)
}

// takePair is two Steps, for records that pairEnd has accepted. It copies nothing out of Words, but overwrites them.
func (s *Stream) takePair() *Call {
	c, words := &s.pair, s.Words
	entry := record.Head(words[0])
	n := entry.Words()
	returned := record.Head(words[n])
	c.Kind = record.Entry
	c.begin(entry, s.Process, words[record.TimeWord], words[record.OriginWord])
	c.end(returned, words[n+record.TimeWord])
	s.Words, s.unwinding = words[n+returned.Words():], false
	if returned.Words() > record.ShortWords { // its items join those of the entry
		n += copy(words[n:], words[n+record.ShortWords:n+returned.Words()])
	}
	c.words, c.Args = words[record.EntryWords:n], words[record.EntryWords:][:entry.Args()]
	return c
}

// makeRoom adds a place for one more open call. At the limit it gives up the outer half,
// which most likely were left by longjmp and will never return.
func (s *Stream) makeRoom() {
	if s.depth == maxNesting {
		s.open = slices.Delete(s.open, 0, maxNesting/2)
		s.depth = len(s.open)
		s.forgotten += maxNesting / 2
	}
	s.open = append(s.open, &Call{Kind: record.Entry})
}

// abandon ends the innermost call because an outer one goes on. That happens when longjmp has left it, unnoticed by the writer.
func (s *Stream) abandon(outer api.ID, now uint64) *Call {
	s.unwinding = s.unwinding || slices.ContainsFunc(s.Open(), func(c *Call) bool { return c.Func == outer })
	if s.Broken = !s.unwinding; s.Broken {
		return nil
	}
	s.depth--
	c := s.open[s.depth]
	c.Returned, c.Abandoned, c.End = true, true, now
	return c
}

// extend adds a More or Return record to the innermost open call, and returns the call if that ends it.
func (s *Stream) extend(head record.Head, r []uint64) *Call {
	if s.depth == 0 {
		return nil // its entry was in a block that is damaged or trimmed away
	}
	c, items := s.open[s.depth-1], r[record.ShortWords:]
	s.Broken = len(c.words) > maxCallWords
	if s.Broken {
		return nil
	}
	c.words = append(c.words, items...)
	if head.Kind() == record.More {
		// A CutItem always begins a record, so that no other call needs to be searched for one.
		c.HasCuts = c.HasCuts || len(items) > 0 && record.Item(items[0]).Tag() == record.CutItem
		return nil
	}
	c.end(head, r[record.TimeWord])
	s.depth--
	return c
}
