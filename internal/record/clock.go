package record

// readCounter reads the processor's counter. The assembly sets it, and follows the register ABI:
// a direct call would go through a wrapper that reads thread-local storage.
var readCounter func() uint64

// Now returns the time in the file's ticks.
func (f *File) Now() uint64 {
	if f.counter {
		return readCounter()
	}
	return f.Monotonic()
}

// Snapshot reads both clocks. Of a few tries it keeps the tightest, in case one was interrupted.
func (f *File) Snapshot() (best Snapshot) {
	if !f.counter {
		now := f.Monotonic()
		return Snapshot{now, now}
	}
	narrowest := ^uint64(0)
	for range 4 {
		before := readCounter()
		nanos := f.Monotonic()
		if width := readCounter() - before; width < narrowest {
			narrowest, best = width, Snapshot{before + width/2, nanos}
		}
	}
	return best
}

// calibrationNanos gives the counter's rate to about one part in ten thousand.
// Every later chunk carries a snapshot that improves on it.
const calibrationNanos = 200_000

func (f *File) startClock(h *Header) {
	if f.counter = kernelTrustsCounter(); f.counter {
		h.Counter = 1
	}
	h.Start, h.Wall = f.Snapshot(), wallClock()
	for h.Soon = f.Snapshot(); f.counter && h.Soon.Nanos-h.Start.Nanos < calibrationNanos; {
		h.Soon = f.Snapshot()
	}
}
