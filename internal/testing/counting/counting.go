// Package counting writes calls that count upwards straight into a trace, and checks what can be read back.
// It lets the tests of recording do without a driver or another process.
package counting

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// PerRing is about how many calls fill the largest ring.
const PerRing = record.MaxRingWords / 6

// NewPath returns a name for a trace, in a directory that holds nothing else.
func NewPath(t testing.TB) string { return filepath.Join(t.TempDir(), "t") }

// Writer plays one thread of a process.
type Writer struct {
	record.Lane
	Calls uint64 // how many Write has made
	left  bool
}

// Join opens a trace as a process of its own. The test's end closes it.
func Join(t testing.TB, path string) *Writer {
	file := testenv.Got(collect.OpenForWriting(collect.Literal(path), record.Join))
	file.Announce(0)
	w := &Writer{Lane: record.Lane{File: file, Thread: file.Process}}
	t.Cleanup(w.Exit)
	return w
}

// Exit does to the trace what the end of the process would.
func (w *Writer) Exit() {
	if !w.left {
		w.left = true
		w.Close()
		w.File.Close()
	}
}

// Begin records the whole entry of a call.
func (w *Writer) Begin(id api.ID, args ...uintptr) {
	var all api.Args
	copy(all[:], args)
	w.Enter(id, &all, 0, w.Now(), nil)
	w.Inputs(&api.Funcs[id], &all, 0)
}

// End records that a call has succeeded.
func (w *Writer) End(id api.ID) { w.Return(id, new(api.Args), api.CL_SUCCESS, 0, w.Now()) }

// Write records calls of clFlush whose queues are the next numbers.
func (w *Writer) Write(calls uint64) {
	var args api.Args
	for range calls {
		args[0] = uintptr(w.Calls)
		w.Enter(api.Flush, &args, 0, w.Now(), nil)
		w.Inputs(&api.Funcs[api.Flush], &args, 0)
		w.Return(api.Flush, &args, api.CL_SUCCESS, 0, w.Now())
		w.Calls++
	}
}

// Each hands over every call of a trace, and returns the reader at its end.
func Each(t testing.TB, path string, use func(*tracefile.Call)) *tracefile.Reader {
	t.Helper()
	r, err := tracefile.Open(path)
	testenv.Check(t, err)
	for call, err := r.Next(); !errors.Is(err, io.EOF); call, err = r.Next() {
		testenv.Check(t, err)
		use(call)
	}
	testenv.Check(t, r.Close())
	return r
}

// Read returns how many of Write's calls a trace holds. It ends the test if a thread's numbers have a gap.
func Read(t testing.TB, path string) (calls uint64, r *tracefile.Reader) {
	t.Helper()
	next := map[uint32]uint64{}
	r = Each(t, path, func(c *tracefile.Call) {
		if c.Func != api.Flush || !c.Returned {
			return
		}
		if want, begun := next[c.Thread]; begun && c.Args[0] != want {
			t.Fatalf("call %d of thread %d follows call %d", c.Args[0], c.Thread, want-1)
		}
		next[c.Thread] = c.Args[0] + 1
		calls++
	})
	return calls, r
}

// Want checks that a trace holds so many of Write's calls, has lost none, and gives no warning.
func Want(t testing.TB, path string, calls uint64) {
	t.Helper()
	if got, r := Read(t, path); got != calls || r.Dropped() != 0 || r.Warnings() != nil {
		t.Errorf("the trace has %d of %d calls, has lost %v, and warns %q", got, calls, r.Losses(), r.Warnings())
	}
}
