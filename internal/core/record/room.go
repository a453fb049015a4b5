package record

import (
	"syscall"
	"unsafe"
)

// This file is the slow path of a lane: it finds room for the next records.

// makeRoom raises the lane's limit above its cursor. It reports false if the lane records no more.
func (l *Lane) makeRoom() bool {
	if l.lost {
		return false
	}
	if l.ring.Ring == nil {
		return l.beginLane()
	}
	l.File.renewGuard()
	capacity := l.ring.capacity
	for {
		tail := l.ring.Tail.Load()
		pending := l.position() - tail
		if !l.ringIntact() || pending > capacity || !l.File.headerIntact() {
			return l.leaveDamagedRing()
		}
		toEnd := capacity - uint64(l.cursor-l.ring.start())/8
		if toEnd < MaxRecordWords && capacity < MaxRingWords {
			return l.nextRing()
		}
		if l.File.Help != nil && pending >= 2*DrainWords {
			l.File.Help(l.File, l.ring)
			if l.ring.Tail.Load() != tail {
				continue
			}
		}
		if pending >= DrainWords {
			l.File.WakeCollector()
		}
		switch free := capacity - pending; {
		case free < min(toEnd, MaxRecordWords):
			if !l.awaitCollector(tail) {
				return l.nextRing()
			}
		case toEnd < MaxRecordWords:
			l.wrap(toEnd)
		default:
			// The limit brings the lane back here twice per drain, so that it wakes the collector in good time.
			l.limit = l.cursor + 8*uintptr(min(min(free, toEnd)-MaxRecordWords+1, DrainWords/2))
			return true
		}
	}
}

// ringIntact reports whether the ring still holds what this lane has put there.
func (l *Lane) ringIntact() bool { return l.ring.Magic == ChunkMagic && l.ring.Head == l.position() }

// wrap pads the last words of the ring, and goes on at its start.
func (l *Lane) wrap(toEnd uint64) {
	if toEnd > 0 {
		l.commitAs(NewHead(Pad, 0, 0, 0), int(toEnd))
	}
	l.moveToStart(l.position())
}

func (l *Lane) moveToStart(position uint64) {
	l.cursor, l.limit = l.ring.start(), 0
	l.origin = position - uint64(l.cursor/8)
}

// patienceNanos is how long a writer waits for a collector that frees nothing, such as one that has been stopped.
const patienceNanos = 2e9

// awaitCollector sleeps until the ring's tail has moved. It reports false if there is no collector, or it takes too long.
func (l *Lane) awaitCollector(tail uint64) bool {
	f := l.File
	if l.gaveUpAt != 0 && l.gaveUpAt == f.Header.LastSeen.Load()+1 {
		return false // it has not woken since
	}
	for deadline := f.Monotonic(0) + patienceNanos; f.othersHold(collectorLock); {
		start := l.Now()
		l.ring.Waiting.Store(1)
		if l.ring.Tail.Load() == tail {
			f.sleepWhile(unsafe.Pointer(&l.ring.Waiting), 1, &longNap)
		}
		f.Header.Waited.Add(l.Now() - start)
		if l.ring.Tail.Load() != tail || !l.ringIntact() {
			return true
		}
		if f.Monotonic(0) > deadline {
			l.gaveUpAt = f.Header.LastSeen.Load() + 1
			break
		}
	}
	return false
}

// beginLane takes a new number for the lane, and gives it its first ring.
func (l *Lane) beginLane() bool {
	if _, errno := l.File.writable(); errno != 0 {
		return l.lose(errno)
	}
	if errno := l.addRing(l.File.Header.Lanes.Add(1), 0, firstRingWords); errno != 0 {
		return l.lose(errno)
	}
	l.moveToStart(0)
	return true
}

// nextRing leaves the ring in the file with its records, and goes on in a new one.
func (l *Lane) nextRing() bool {
	old, region, position := l.ring.Ring, l.ring.region, l.position()
	old.State.Store(Continues)
	errno := l.addRing(l.ring.Lane, position, min(ringGrowth*l.ring.capacity, MaxRingWords))
	if errno != 0 && errno != errCut {
		old.State.Store(Lost)
	}
	region.unmap()
	if errno != 0 {
		return l.lose(errno)
	}
	l.moveToStart(position)
	return true
}

// leaveDamagedRing begins a new lane, because something else has written to the ring: the file
// was cut or overwritten, or a child that was forked without cleat's knowledge shares the ring.
func (l *Lane) leaveDamagedRing() bool {
	if !l.File.IsCut() {
		l.ring.State.Store(Lost)
	}
	l.ring.Unmap()
	return l.beginLane()
}

// lose ends the lane's recording. It returns false, for the convenience of its callers.
func (l *Lane) lose(errno syscall.Errno) bool {
	l.ring.Ring, l.limit, l.lost, l.cause = nil, 0, true, CauseOf(errno)
	return false
}
