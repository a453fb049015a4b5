package record

// readCounter reads the processor's counter, and prefetches the lane ahead of a cursor: the collector
// has taken those cache lines away. The assembly sets it, and follows the register ABI,
// because a direct call would go through a wrapper that reads thread-local storage.
var readCounter func(cursor uintptr) uint64

// Now returns the time in the file's ticks.
func (l *Lane) Now() uint64 { return l.File.now(l.cursor) }

// Snapshot reads both clocks. Of a few tries it keeps the tightest, in case one was interrupted.
func (f *File) Snapshot() (best Snapshot) {
	if !f.counter {
		now := f.Monotonic(0)
		return Snapshot{now, now}
	}
	narrowest := ^uint64(0)
	for range 4 {
		before := readCounter(0)
		nanos := f.Monotonic(0)
		if width := readCounter(0) - before; width < narrowest {
			narrowest, best = width, Snapshot{before + width/2, nanos}
		}
	}
	return best
}

// calibrationNanos gives the counter's rate to about one part in ten thousand.
// Every later chunk carries a snapshot that improves on it.
const calibrationNanos = 200_000

func (f *File) chooseClock(counter bool) {
	if f.counter, f.now = counter, f.Monotonic; counter {
		f.now = readCounter
	}
}

func (f *File) startClock(h *Header) {
	if f.chooseClock(kernelTrustsCounter()); f.counter {
		h.Counter = 1
	}
	h.Start, h.Wall = f.Snapshot(), wallClock()
	for h.Soon = f.Snapshot(); f.counter && h.Soon.Nanos-h.Start.Nanos < calibrationNanos; {
		h.Soon = f.Snapshot()
	}
}

// UsesCounter reports whether the file's ticks are those of the processor's counter.
func (f *File) UsesCounter() bool { return f.counter }
