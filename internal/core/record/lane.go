package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Lane writes one thread's records. After that thread has ended, another may take the Lane over.
// It must not be moved or copied once it has been used.
type Lane struct {
	cursor uintptr // the address of the next record; it is first, because the shim's assembly reads it
	limit  uintptr // a record may start below this address with no further check
	origin uint64  // cursor/8 + origin is the next record's position
	File   *File
	Thread uint32
	// Twin, unless nil, is the thread's lane in a second trace. It gets all that this lane gets, except from Enter and ReturnStatus.
	Twin *Lane

	lost  bool  // it could not get a ring, and from then on only counts calls
	cause Cause // why
	head  Head  // of the record that is being written
	used  int   // its words so far
	ring  Mapping

	gaveUpAt uint64 // one more than Header.LastSeen when the lane last waited for the collector in vain, or 0

	piece *Piece // room for captured bytes, or nil until that is needed

	// These would take too much of a small stack.
	blank   Ring
	devices [dispatch.MaxDevices]uintptr
}

type words = [MaxRecordWords]uint64

func (l *Lane) record() *words   { return api.Pointer[words](l.cursor) }
func (l *Lane) position() uint64 { return uint64(l.cursor/8) + l.origin }

// hasRoom makes sure that the largest record fits at the cursor. It reports false if the lane records no more.
func (l *Lane) hasRoom() bool { return l.cursor < l.limit || l.makeRoom() }

// open begins a record. Its items will start at the word with the index used.
func (l *Lane) open(head Head, now uint64, used int) {
	l.record()[TimeWord] = now
	l.head, l.used = head, used
}

// commit publishes the open record.
func (l *Lane) commit() { l.commitAs(l.head, l.used) }

func (l *Lane) commitAs(head Head, used int) {
	l.record()[0] = uint64(head) | uint64(used)
	l.cursor += 8 * uintptr(used)
	publish(&l.ring.Head, l.position())
}

// twinAt returns the Twin, and a time of this lane in the Twin's ticks.
func (l *Lane) twinAt(now uint64) (*Lane, uint64) {
	if l.Twin != nil && l.Twin.File.counter != l.File.counter {
		now = l.Twin.Now()
	}
	return l.Twin, now
}

// Close unmaps the lane and its Twin.
func (l *Lane) Close() {
	for ; l != nil; l = l.Twin {
		if l.ring.Ring != nil {
			l.ring.Unmap()
		}
		if l.piece != nil {
			bare.Free(uintptr(unsafe.Pointer(l.piece)), unsafe.Sizeof(*l.piece))
		}
	}
}

// put adds an item to the open record. What does not fit goes into further records.
func (l *Lane) put(item Item, data []byte) {
	for !l.lost {
		if l.used < MaxRecordWords-1 {
			r, n := l.record(), min(len(data), 8*(MaxRecordWords-1-l.used))
			last := l.used + (n+7)/8
			r[last] = 0
			r[l.used] = uint64(item) | uint64(n)<<32
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&r[l.used+1])), n), data)
			l.used = last + 1
			if n == len(data) {
				return
			}
			item, data = item|Continued, data[n:]
		}
		l.spill()
	}
}

// putWord is put for up to eight bytes.
func (l *Lane) putWord(item Item, bytes, value uint64) {
	if l.used >= MaxRecordWords-1 {
		l.spill()
	}
	if !l.lost {
		r := l.record()
		r[uint8(l.used)], r[uint8(l.used+1)] = uint64(item)|bytes<<32, value
		l.used += 2
	}
}

// spill ends a full record and opens the next. An Entry stays the first of its records and
// a Return the last, so that a call is never open without its arguments, nor closed without its results.
func (l *Lane) spill() {
	if l.lost {
		return
	}
	now, next := l.record()[TimeWord], NewHead(More, l.head.Func(), 0, 0)
	if l.head.Kind() == Return {
		l.head, next = next, l.head
	}
	l.commit()
	if l.hasRoom() {
		l.open(next, now, ShortWords)
	}
}
