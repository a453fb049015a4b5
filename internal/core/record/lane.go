package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
)

// Lane is one thread's stream of records. A thread that starts later may take it over.
type Lane struct {
	cursor uintptr // the address of the next record; it is first, because the probe's assembly reads it
	limit  uintptr // a record may start below it with no further check
	origin uint64  // cursor/8 + origin is the next record's position
	ring   Mapping
	File   *File
	Thread uint32

	head Head // of the record that is being written
	used int  // its words so far
	lost bool // there was no room for a ring, and the lane records nothing more
}

type words = [MaxRecordWords]uint64

func (l *Lane) record() *words   { return api.Pointer[words](l.cursor) }
func (l *Lane) position() uint64 { return uint64(l.cursor/8) + l.origin }

// hasRoom reports whether the largest record fits at the cursor.
func (l *Lane) hasRoom() bool { return l.cursor < l.limit || l.makeRoom() }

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

// Close unmaps the lane.
func (l *Lane) Close() {
	if l.ring.Ring != nil {
		l.ring.Unmap()
	}
}

func (l *Lane) makeRoom() bool {
	if l.lost || l.ring.Ring == nil {
		return l.nextRing()
	}
	capacity := l.ring.Capacity()
	for {
		toEnd := capacity - uint64(l.cursor-l.ring.start())/8
		if toEnd < MaxRecordWords && capacity < MaxRingWords {
			return l.nextRing()
		}
		if l.File.Help != nil && l.position()-l.ring.Tail.Load() >= 2*DrainWords {
			l.File.Help(l.File, l.ring)
		}
		free := l.ring.Tail.Load() + capacity - l.position()
		if capacity-free >= DrainWords {
			l.File.WakeCollector()
		}
		switch {
		case free < min(toEnd, MaxRecordWords):
			if !l.awaitCollector() {
				return l.nextRing()
			}
		case toEnd < MaxRecordWords:
			l.wrap(toEnd)
		default:
			// Coming back here twice per drain keeps the collector called in good time.
			l.limit = l.cursor + 8*uintptr(min(min(free, toEnd)-MaxRecordWords+1, DrainWords/2))
			return true
		}
	}
}

func (l *Lane) wrap(toEnd uint64) {
	if toEnd > 0 {
		l.head, l.used = NewHead(Pad, 0, 0, 0), int(toEnd)
		l.commit()
	}
	l.moveToStart(l.position())
}

func (l *Lane) moveToStart(position uint64) {
	l.cursor, l.limit = l.ring.start(), 0
	l.origin = position - uint64(l.cursor/8)
}

// awaitCollector sleeps until the ring may have room. It reports false if nobody will make any.
func (l *Lane) awaitCollector() bool {
	f, tail := l.File, l.ring.Tail.Load()
	if !f.othersHold(collectorLock) {
		return false
	}
	start := l.Now()
	l.ring.Waiting.Store(1)
	if l.ring.Tail.Load() == tail && l.position()-tail >= DrainWords {
		f.sleepWhile(unsafe.Pointer(&l.ring.Waiting), 1, &longNap)
	}
	f.Header.Waited.Add(l.Now() - start)
	return true
}

// nextRing leaves the ring in the file, whole, and goes on in a new one.
func (l *Lane) nextRing() bool {
	if l.lost {
		return false
	}
	old, position := l.ring, l.position()
	var next Mapping
	if old.Ring == nil {
		next = l.File.newRing(l.File.Header.Lanes.Add(1), 0, firstRingWords)
	} else {
		old.State.Store(Continues)
		next = l.File.newRing(old.Lane, position, min(ringGrowth*old.Capacity(), MaxRingWords))
		if next.Ring == nil {
			old.State.Store(Lost)
		}
		old.Unmap()
	}
	l.ring, l.limit = next, 0
	if l.lost = next.Ring == nil; l.lost {
		return false
	}
	l.moveToStart(position)
	return true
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
			if l.used = last + 1; n == len(data) {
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
