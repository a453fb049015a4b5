package tracefile

import (
	"iter"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Call is an entry joined with its return. Other records come as a Call too: an Object with its handle
// as the only argument, and Executed with the words of its Times as arguments and its value as the Thread.
type Call struct {
	Func       api.ID
	Kind       record.Kind // Entry, Object or Executed
	Returned   bool
	Abandoned  bool // longjmp or an exception left it. It counts as Returned, when that was noticed, but has no status or results.
	HasCuts    bool // see Cuts
	Status     api.Status
	Process    uint32
	Thread     uint32
	Platform   uint32
	Site       uint64
	Start, End uint64 // ticks
	Args       []uint64

	words []uint64 // the arguments, then the items
	age   int      // in intervals of following
}

// Known reports whether the table has this function with these arguments. A later cleat may have recorded others.
func (c *Call) Known() bool {
	return int(c.Func) < api.NumFuncs && len(c.Args) == len(api.Funcs[c.Func].Params)
}

// Items yields the captured bytes. An item that spans records comes in parts.
func (c *Call) Items() iter.Seq2[record.Item, []byte] {
	return func(yield func(record.Item, []byte) bool) {
		for words := c.words[len(c.Args):]; len(words) > 0; {
			item := record.Item(words[0])
			n := 1 + (item.Bytes()+7)/8
			if n > len(words) || !yield(item, wordBytes(words[1:n])[:item.Bytes()]) {
				return
			}
			words = words[n:]
		}
	}
}

// Captured returns the bytes of all items with a tag, which the caller must not change,
// and whether there are any.
func (c *Call) Captured(tag record.Item) (data []byte, ok bool) {
	// Items is spelled out, because every launch comes here several times.
	for words := c.words[len(c.Args):]; len(words) > 0; {
		item := record.Item(words[0])
		size := item.Bytes()
		n := 1 + (size+7)/8
		if n > len(words) {
			break
		}
		if item.Tag() == tag {
			if part := wordBytes(words[1:n])[:size:size]; ok {
				data = append(data, part...)
			} else {
				data, ok = part, true
			}
		}
		words = words[n:]
	}
	return data, ok
}

// Word returns the first eight bytes of the items with a tag, and whether there are any.
func (c *Call) Word(tag record.Item) (uint64, bool) {
	for words := c.words[len(c.Args):]; len(words) > 1; {
		item := record.Item(words[0])
		if n := item.Bytes(); item.Tag() == tag && n > 0 {
			return words[1] & (1<<(8*min(n, 8)) - 1), true
		}
		words = words[min(1+(item.Bytes()+7)/8, len(words)):]
	}
	return 0, false
}

// CopyTo makes a copy that outlasts the call, in memory that it reuses.
func (c *Call) CopyTo(to *Call) {
	words := append(to.words[:0], c.words...)
	*to = *c
	to.words, to.Args = words, words[:len(c.Args)]
}

// lane is a thread's stream while it is read.
type lane struct {
	pieces        []piece
	rings         []chunk
	words, buffer []uint64 // the records that are left of the current piece, and its memory
	position      uint64   // where the next piece should start
	after         uint16
	process       uint32
	time          uint64 // of the next record
	broken        bool
	held          int // words of memory, as last counted

	open   []*Call // reused, from depth on
	depth  int
	object Call
}

// skip forgets the rest of the piece, and the calls that may have returned in it.
func (l *lane) skip() { l.words, l.depth, l.broken = nil, 0, false }

func (l *lane) updateTime() {
	switch {
	case len(l.words) > record.TimeWord && record.Head(l.words[0]).Kind() != record.Pad:
		l.time = l.words[record.TimeWord]
	case len(l.words) == 0 && len(l.pieces) > 0:
		l.time = max(l.time, l.pieces[0].First)
	}
}

// step consumes a record, and returns the call that it completes, if any.
func (l *lane) step() *Call {
	head := record.Head(l.words[0])
	if l.broken = !wellFormed(head, len(l.words)); l.broken {
		return nil
	}
	r := l.words[:head.Words()]
	l.words = l.words[len(r):]
	switch head.Kind() {
	case record.Entry:
		l.enter(head, r)
	case record.More, record.Return:
		if l.depth == 0 {
			return nil // its entry was in a damaged block
		}
		c := l.open[l.depth-1]
		if l.broken = c.Func != head.Func() || len(c.words) > maxCallWords; l.broken {
			return nil
		}
		c.words = append(c.words, r[record.ShortWords:]...)
		if head.Kind() == record.Return {
			c.Returned, c.Status, c.End = true, api.Status(head.Value()), r[record.TimeWord]
			c.Abandoned = head.Abandoned()
			l.depth--
			return c
		}
	case record.Object:
		if l.broken = len(r) < record.ObjectWords; !l.broken {
			l.object = Call{Kind: record.Object, Process: l.process, Args: r[record.HandleWord:record.ObjectWords], words: r[record.HandleWord:]}
			return &l.object
		}
	case record.Executed:
		if l.broken = len(r) < record.ShortWords+int(unsafe.Sizeof(record.Times{})/8); !l.broken {
			l.object = Call{Kind: record.Executed, Process: l.process, Thread: head.Value(), Args: r[record.ShortWords:], words: r[record.ShortWords:]}
			return &l.object
		}
	case 0:
		l.broken = true
	}
	return nil
}

func (l *lane) enter(head record.Head, r []uint64) {
	if l.broken = len(r) < record.EntryWords+head.Args() || l.depth == maxNesting; l.broken {
		return
	}
	if l.depth == len(l.open) {
		l.open = append(l.open, &Call{Kind: record.Entry})
	}
	c := l.open[l.depth]
	l.depth++
	c.Func, c.Returned, c.Status, c.Process, c.Thread = head.Func(), false, 0, l.process, head.Value()
	c.Platform, c.Site, c.Start, c.End = uint32(r[record.OriginWord]>>record.PlatformShift), r[record.OriginWord]&(1<<record.PlatformShift-1), r[record.TimeWord], 0
	c.words = append(c.words[:0], r[record.EntryWords:]...)
	c.Args, c.age, c.Abandoned, c.HasCuts = c.words[:head.Args()], 0, false, false
}

// laneHeap has the earliest first. It is spelled out to spare each call those of container/heap.
type laneHeap []*lane

func (h laneHeap) sinkFirst() {
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].time < h[child].time {
			child++
		}
		if h[i].time <= h[child].time {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

func (h *laneHeap) removeFirst() {
	last := len(*h) - 1
	(*h)[0], *h = (*h)[last], (*h)[:last]
	h.sinkFirst()
}
