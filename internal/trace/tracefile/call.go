package tracefile

import (
	"iter"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Call is an entry record joined with its return record.
//
// Three other kinds of record also come as a Call. An Object has its handle as the only argument.
// An Executed has the words of its [record.Times] as arguments, and the sampling rate in Thread.
// A Region has its ID and its parent's as arguments.
type Call struct {
	Func     api.ID
	Kind     record.Kind // Entry, Object, Executed or Region
	Returned bool
	// Abandoned marks a call that longjmp or an exception left. It counts as Returned
	// at the time when that was noticed, but has no status or results.
	Abandoned  bool
	HasCuts    bool // see Cuts
	IsFollowed bool // its thread is known to return from FollowingCalls more
	Status     api.Status
	Process    uint32
	Thread     uint32
	Platform   uint32
	Site       uint64
	Start, End uint64 // ticks
	Args       []uint64

	words []uint64 // the arguments, then the items
	age   int      // how many times a following Reader has found it still open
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
			if n > len(words) || !yield(item, record.WordBytes(words[1:n])[:item.Bytes()]) {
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
			if part := record.WordBytes(words[1:n])[:size:size]; ok {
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
