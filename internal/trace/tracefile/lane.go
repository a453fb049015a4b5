package tracefile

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
