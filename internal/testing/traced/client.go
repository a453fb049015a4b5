//go:build linux

package traced

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// HasOwnCounts compares a trace with the counts of calls that client.c has printed.
func HasOwnCounts(t testing.TB, mode, stdout, path string) {
	t.Helper()
	want, got := map[string]uint64{}, map[string]uint64{}
	for line := range strings.Lines(stdout) {
		var name string
		var n uint64
		testenv.Got(fmt.Sscan(line, &name, &n))
		want[name] += n
	}
	for _, f := range Summarize(t, path).Functions {
		got[f.Name] = f.Count
	}
	if mode == "icd" { // a driver does not see the loader's answers, and does see its questions
		for _, counts := range []map[string]uint64{want, got} {
			maps.DeleteFunc(counts, func(name string, _ uint64) bool {
				return strings.HasPrefix(name, "clGetPlatform") || name == "clGetDeviceIDs"
			})
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(got) < 6 {
		t.Errorf("counts (-program +trace):\n%s", diff)
	}
}

// CountedUp checks that each of the threads of client.c counts up from 0 with no gap, and returns the sum.
func CountedUp(t testing.TB, path string) (calls uint64, r *tracer.Reader) {
	t.Helper()
	var next [1000]uint64
	var tids [len(next)]int
	r = Events(t, path, func(e *tracer.Event) {
		if e.Function != "clSetKernelArg" || e.Kind == tracer.InFlight {
			return
		}
		value := e.Arg("arg_value").Uint()
		thread := value >> 32
		if next[thread] == 0 {
			tids[thread] = e.TID
		}
		if value != thread<<32|next[thread] || e.TID != tids[thread] || e.TID == e.Process.PID || e.Status != 0 {
			t.Fatalf("call %d of thread %d has %#x: %+v", next[thread], thread, value, e)
		}
		next[thread]++
		calls++
	})
	return calls, r
}
