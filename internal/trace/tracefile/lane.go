package tracefile

import "github.com/cleat-cl/cleat/internal/core/record"

// lane is the state of reading one thread's records.
type lane struct {
	Stream
	pieces   []piece  // that are still to be read, in order
	rings    []Chunk  // that a following Reader must look at again
	buffer   []uint64 // the memory of Words
	position uint64   // where the next piece should start
	after    uint16   // how the lane goes on after the current piece: record.Continues, Last or Lost
	time     uint64   // of the next record, or with isPaired, of the one after it
	isPaired bool     // the next two records are an entry and its return
	tail     int      // see tailOf
	held     int      // words of memory, as last counted
}

func (l *lane) updateTime() {
	var end uint64
	if end, l.isPaired = l.pairEnd(); l.isPaired {
		l.time = end
	} else if time, ok := l.Time(); ok {
		l.time = time
	} else if len(l.Words) == 0 && len(l.pieces) > 0 {
		l.time = max(l.time, l.pieces[0].First)
	}
}

// FollowingCalls is how many calls follow one that [Call.IsFollowed].
const FollowingCalls = 4

// tailOf returns how many words at the end hold the returns of FollowingCalls calls. That is more than all, if there are fewer
// or they are not all of one thread.
func tailOf(words []uint64) int {
	var returns [FollowingCalls]int
	count, thread := 0, uint32(0)
	for at := 0; at < len(words); at += max(record.Head(words[at]).Words(), 1) {
		switch head := record.Head(words[at]); {
		case head.Kind() == record.Return:
			returns[count%FollowingCalls] = at
			count++
		case head.Kind() != record.Entry:
		case thread != 0 && head.Value() != thread:
			return len(words) + 1
		default:
			thread = head.Value()
		}
	}
	if count < FollowingCalls {
		return len(words) + 1
	}
	return len(words) - returns[count%FollowingCalls]
}

// laneHeap keeps the lane with the earliest record first. It avoids container/heap, whose indirect calls would slow every record.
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
