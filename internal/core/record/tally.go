package record

import (
	"syscall"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// A process that has no descriptor or no memory left cannot open the trace, even to count the calls that it loses.
// Under cleat trace it keeps a tally instead: a sparse file beside the live file, whose size is the number of lost calls.
// Making and resizing a file by its name needs neither. The collector adds the tallies to the trace, and removes them.

// TallyInfix follows the live file's name in a tally's. Then come the [Cause], a dot, and a number that makes the name unique.
const TallyInfix = ".lost."

// countOnly puts the File in a state in which every write fails with errno, and lost calls go to a tally.
// It reports false if no collector would see the tally.
func (f *File) countOnly(errno syscall.Errno) bool {
	if cause := CauseOf(errno); cause != NoDescriptor && cause != NoMemory || !f.mayUseLiveFile(Join) {
		return false
	}
	f.original = Front{}
	f.isLive, f.unopened, f.Header, f.losses = true, errno, &f.original.Header, nil
	copy(f.Header.Magic[:], Magic)
	f.chooseClock(false)
	return f.beginTally()
}

func (f *File) beginTally() bool {
	var digits [20]byte
	f.Header.Dropped.Store(0)
	f.tally.reset()
	f.tally.add(bare.String(f.live.text()))
	f.tally.add(TallyInfix)
	f.tally.add(bare.String(bare.Digits(&digits, uint64(CauseOf(f.unopened)), 10)))
	f.tally.add(".")
	f.tally.add(bare.String(bare.Digits(&digits, f.Monotonic(0)<<22^ProcessID(), 16))) // an ID has at most 22 bits
	return !f.tally.overflow && f.tally.makeEmptyFile()
}

// updateTally repeats until the count stands still, since another thread may have written a higher one first.
func (f *File) updateTally() {
	for written := uint64(0); written != f.Header.Dropped.Load(); {
		written = f.Header.Dropped.Load()
		f.tally.resize(written)
	}
}
