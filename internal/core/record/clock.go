package record

// readCounter reads the processor's counter. It also prefetches the ring ahead of a cursor,
// because the collector's reads have moved those cache lines to another core.
//
// It is a variable that the assembly sets. Go would call an assembly function through
// a wrapper that reads thread-local storage, which a foreign thread lacks.
var readCounter func(cursor uintptr) uint64

// Now returns the time in the file's ticks.
func (l *Lane) Now() uint64 { return l.File.now(l.cursor) }

// Snapshot reads both clocks. It tries a few times and keeps the try that took least time, in case one was interrupted.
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

// calibrationNanos is the time between the two snapshots in the header. It gives the counter's rate to about one part in ten thousand.
// Every later chunk carries a snapshot that improves on it.
const calibrationNanos = 200_000

func (f *File) chooseClock(counter bool) {
	f.counter, f.now = counter, f.Monotonic
	if counter {
		f.now = readCounter
	}
}

func (f *File) startClock(h *Header) {
	f.chooseClock(f.workspace.kernelTrustsCounter())
	if f.counter {
		h.Counter = 1
	}
	h.Start, h.Wall = f.Snapshot(), wallClock()
	h.Soon = f.Snapshot()
	for f.counter && h.Soon.Nanos-h.Start.Nanos < calibrationNanos {
		h.Soon = f.Snapshot()
	}
}

// UsesCounter reports whether the file's ticks are those of the processor's counter.
func (f *File) UsesCounter() bool { return f.counter }
