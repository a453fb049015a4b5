package record_test

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/counting"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// kept holds what the recorded arguments point at, so that it is on the heap and stays there.
var kept []unsafe.Pointer

func address[T any](values []T) uintptr {
	kept = append(kept, unsafe.Pointer(&values[0]))
	return uintptr(kept[len(kept)-1])
}

func TestLargeArgumentsAreWholeOrMarkedAsCut(t *testing.T) {
	t.Cleanup(func() { kept = nil })
	text := append(bytes.Repeat([]byte("x"), record.MaxTextBytes+10), 0)
	line := []byte("// line\n\x00")
	for name, c := range map[string]struct {
		id          api.ID
		args        []uintptr
		param, want int
		cuts        []record.Cut
	}{
		"IL of 1 MiB": {api.CreateProgramWithIL, []uintptr{1, address(text), 1 << 20}, 1, 1 << 20, nil},
		"IL past the limit": {api.CreateProgramWithIL, []uintptr{1, address(text), record.MaxTextBytes + 1}, 1, 0,
			[]record.Cut{{Param: 1, Bytes: record.MaxTextBytes + 1}}},
		"many strings": {api.CreateProgramWithSource, []uintptr{1, 40_000, address(slices.Repeat([]uintptr{address(line)}, 40_000))}, 2, 320_000, nil},
		"long source": {api.CreateProgramWithSource, []uintptr{1, 2, address([]uintptr{address(line), address(text)})}, 2, record.MaxTextBytes,
			[]record.Cut{{Param: 2, Bytes: record.MaxTextBytes + 18, Kept: record.MaxTextBytes}}},
		"long array": {api.SetKernelArg, []uintptr{1, 0, record.MaxArrayBytes + 1, address(text)}, 3, 0,
			[]record.Cut{{Param: 3, Bytes: record.MaxArrayBytes + 1}}},
	} {
		path := counting.NewPath(t)
		w := counting.Join(t, path)
		w.Begin(c.id, c.args...)
		w.End(c.id)
		var got tracefile.Call
		r := counting.Each(t, path, func(call *tracefile.Call) { call.CopyTo(&got) })
		data, _ := got.Captured(record.Item(c.param))
		if !got.Returned || len(data) != c.want || !slices.Equal(got.Cuts(), c.cuts) || got.HasCuts != (c.cuts != nil) || r.Warnings() != nil {
			t.Errorf("%s: %d bytes, cut as %v; %q", name, len(data), got.Cuts(), r.Warnings())
		}
	}
}

func TestWriterGivesUpOnACollectorThatDoesNothing(t *testing.T) {
	t.Parallel()
	path := counting.NewPath(t)
	stopped := Got(collect.OpenForWriting(collect.Literal(path), record.Replace))
	defer stopped.Close()
	if !stopped.BecomeCollector() {
		t.Fatal("the lock is taken")
	}
	// A clock that leaps spares the test the wait.
	w, looks := counting.Join(t, path), uint64(0)
	monotonic := w.File.Monotonic
	w.File.Monotonic = func(uintptr) uint64 { looks++; return monotonic(0) + looks*1e9 }
	w.Write(2 * counting.PerRing)
	waited := stopped.Header.Waited.Load()
	w.Write(3 * counting.PerRing)
	if again := stopped.Header.Waited.Load(); waited == 0 || again != waited {
		t.Errorf("it waited for %d ticks, and then for %d more", waited, again-waited)
	}
	counting.Want(t, path, w.Calls)
}

func TestTwinGetsTheSameCalls(t *testing.T) {
	paths := []string{counting.NewPath(t), counting.NewPath(t)}
	first, second := counting.Join(t, paths[0]), counting.Join(t, paths[1])
	first.Twin = &second.Lane
	var args api.Args
	first.Enter(api.Finish, &args, 0, first.Now(), nil)
	second.Enter(api.Finish, &args, 0, second.Now(), nil)
	first.Inputs(&api.Funcs[api.Finish], &args, 3)
	first.RemarkWord(api.Finish, record.TicketItem, 7, first.Now())
	first.End(api.Finish)
	first.Executed(&record.Times{Ticket: 7}, 1)
	first.Twin = nil
	for _, path := range paths {
		var got []uint64
		counting.Each(t, path, func(c *tracefile.Call) {
			ticket, _ := c.Word(record.TicketItem)
			if c.Kind == record.Executed {
				got = append(got, c.Args[0])
			} else if c.Returned {
				got = append(got, uint64(c.Platform), ticket)
			}
		})
		if !slices.Equal(got, []uint64{3, 7, 7}) {
			t.Errorf("the platform and the two tickets are %v", got)
		}
	}
}
