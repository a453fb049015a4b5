package replay

import (
	"bytes"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
)

// state says what a byte of a storage holds.
type state = byte

const (
	defined   state = iota
	unwritten       // nothing has written it; in a replay it is 0
	derived         // a launch has computed it from bytes that are not defined
	fresh           // it has just turned out to vary, for a reason that is not yet known
)

// definedness has the state of each byte of a storage.
type definedness struct {
	size   uint64
	chunks []chunk
	origin *unwrittenRead // of the derived bytes
	mixed  *int           // how many chunks, in all storages, have a state for each byte
}

// chunk has one state, or one for each byte. Copies of a definedness share those, so they are never changed.
type chunk struct {
	all  state
	each []state
}

const (
	chunkBytes = 64 << 10
	// maxMixedChunks bounds the memory for states. Further chunks that are partly defined count as defined.
	maxMixedChunks = 1 << 10
)

func newDefinedness(size uint64, mixed *int) *definedness {
	return &definedness{size: size, chunks: slices.Repeat([]chunk{{all: unwritten}}, int((size+chunkBytes-1)/chunkBytes)), mixed: mixed}
}

func (d *definedness) clone() *definedness {
	return &definedness{d.size, slices.Clone(d.chunks), d.origin, new(*d.mixed)}
}

// adopt takes over the states of a clone.
func (d *definedness) adopt(clone *definedness) {
	d.release()
	d.chunks, d.origin = clone.chunks, clone.origin
	d.count(1)
}

func (d *definedness) release() { d.count(-1) }

func (d *definedness) count(sign int) {
	for _, c := range d.chunks {
		if c.each != nil {
			*d.mixed += sign
		}
	}
}

// eachPart calls a function for the parts of some of a box's content that lie in one chunk.
func (d *definedness) eachPart(box api.Box, position, size uint64, use func(c *chunk, within, done, n uint64)) {
	for done := uint64(0); done < size; {
		offset, run := box.Locate(position + done)
		n := min(run, size-done, chunkBytes-offset%chunkBytes)
		use(&d.chunks[offset/chunkBytes], offset%chunkBytes, done, n)
		done += n
	}
}

// present returns a bit for each state in some of a box's content.
func (d *definedness) present(box api.Box, position, size uint64) (states uint) {
	d.eachPart(box, position, size, func(c *chunk, within, _, n uint64) {
		for s := defined; s <= fresh; s++ {
			if c.each == nil && c.all == s || c.each != nil && bytes.IndexByte(c.each[within:][:n], s) >= 0 {
				states |= 1 << s
			}
		}
	})
	return states
}

func (d *definedness) read(box api.Box, position, size uint64) []state {
	states := make([]state, size)
	d.eachPart(box, position, size, func(c *chunk, within, done, n uint64) {
		if c.each != nil {
			copy(states[done:][:n], c.each[within:])
		} else if c.all != defined {
			fillStates(states[done:][:n], c.all)
		}
	})
	return states
}

func fillStates(states []state, s state) {
	for i := range states {
		states[i] = s
	}
}

// change gives new states to some of a box's content: those in a list, or without one, all the same.
func (d *definedness) change(box api.Box, position, size uint64, states []state, all state) {
	var open *chunk // whose states are this call's own
	d.eachPart(box, position, size, func(c *chunk, within, done, n uint64) {
		if c != open {
			d.pack(open)
			if open = nil; states == nil && (n == chunkBytes || c.each == nil && c.all == all) {
				d.replace(c, chunk{all: all})
				return
			}
			each := slices.Clone(c.each)
			if each == nil {
				each = bytes.Repeat([]state{c.all}, chunkBytes)
			}
			d.replace(c, chunk{each: each})
			open = c
		}
		if states != nil {
			copy(c.each[within:][:n], states[done:])
		} else {
			fillStates(c.each[within:][:n], all)
		}
	})
	d.pack(open)
}

func (d *definedness) replace(c *chunk, with chunk) {
	if c.each != nil {
		*d.mixed--
	}
	if *c = with; c.each != nil {
		*d.mixed++
	}
}

// pack drops the states of a chunk's bytes if they are all the same, or if there is no room for them.
func (d *definedness) pack(c *chunk) {
	if c == nil {
		return
	}
	each := c.each
	if c == &d.chunks[len(d.chunks)-1] {
		each = each[:(d.size-1)%chunkBytes+1]
	}
	if bytes.Count(each, each[:1]) == len(each) {
		d.replace(c, chunk{all: each[0]})
	} else if *d.mixed > maxMixedChunks {
		d.replace(c, chunk{all: defined})
	}
}

// resolve gives the fresh bytes of a box another state.
func (d *definedness) resolve(box api.Box, to state) {
	for position := uint64(0); position < box.Size(); position += chunkBytes {
		if size := min(box.Size()-position, chunkBytes); d.present(box, position, size)&(1<<fresh) != 0 {
			d.change(box, position, size, bytes.ReplaceAll(d.read(box, position, size), []state{fresh}, []state{to}), 0)
		}
	}
}

// census returns how many bytes of a box are not defined, and the position of the first.
func (d *definedness) census(box api.Box) (count, first uint64) {
	d.eachPart(box, 0, box.Size(), func(c *chunk, within, done, n uint64) {
		undefined, at := n, 0
		if c.each != nil {
			undefined -= uint64(bytes.Count(c.each[within:][:n], []state{defined}))
			at = len(c.each[within:][:n]) - len(bytes.TrimLeft(c.each[within:][:n], "\x00"))
		} else if c.all == defined {
			undefined = 0
		}
		if count == 0 && undefined > 0 {
			first = done + uint64(at)
		}
		count += undefined
	})
	return count, first
}
