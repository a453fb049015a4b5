package tracefile_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/counting"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// inRingsAndBlocks records a trace, and checks it before and after it is compressed.
func inRingsAndBlocks(t *testing.T, write func(*counting.Writer), check func(path string)) {
	path := counting.NewPath(t)
	w := counting.Join(t, path)
	write(w)
	w.Exit()
	check(path)
	Check(t, Got(collect.Start(collect.Literal(path), record.Join)).Finish())
	check(path)
}

func TestCallsThatNestOrNeverReturnAreNoDamage(t *testing.T) {
	for _, c := range []struct {
		name  string
		inner int
		end   func(*counting.Writer)
		want  string
	}{
		{"returned", 5000, func(w *counting.Writer) { w.End(api.Flush) }, "5001 returned, 0 abandoned, lost []"},
		{"abandoned", 5000, func(w *counting.Writer) { w.Abandon(api.Flush) }, "1 returned, 5000 abandoned, lost []"},
		{"left unnoticed", 5000, func(*counting.Writer) {}, "1 returned, 5000 abandoned, lost []"},
		{"past the limit", 70_000, func(w *counting.Writer) { w.End(api.Flush) }, fmt.Sprintf("37233 returned, 0 abandoned, lost [{%d 32768}]", record.DeepNesting)},
	} {
		inRingsAndBlocks(t, func(w *counting.Writer) {
			w.Begin(api.Finish)
			for range c.inner {
				w.Begin(api.Flush)
			}
			for range c.inner {
				c.end(w)
			}
			w.End(api.Finish)
		}, func(path string) {
			var returned, abandoned int
			r := counting.Each(t, path, func(call *tracefile.Call) {
				if call.Abandoned {
					abandoned++
				} else if call.Returned {
					returned++
				}
			})
			if got := fmt.Sprintf("%d returned, %d abandoned, lost %v", returned, abandoned, r.Losses()); got != c.want || r.Warnings() != nil {
				t.Errorf("%s: %s; %q", c.name, got, r.Warnings())
			}
		})
	}
}

// A signal handler may record a whole call after its thread has read the time for the next record.
func TestTimesThatGoBackAreKept(t *testing.T) {
	var want []uint64
	inRingsAndBlocks(t, func(w *counting.Writer) {
		random, base := rand.New(rand.NewPCG(1, 2)), w.Now()
		for range 20_000 {
			var args api.Args
			end := base + random.Uint64N(1<<random.UintN(30))
			w.Enter(api.Flush, &args, 0, base, nil)
			w.Inputs(&api.Funcs[api.Flush], &args, 0)
			w.Return(api.Flush, &args, api.CL_SUCCESS, 0, end)
			want = append(want, end)
		}
	}, func(path string) {
		var got []uint64
		r := counting.Each(t, path, func(c *tracefile.Call) { got = append(got, c.End) })
		if !slices.Equal(got, want) || r.Warnings() != nil {
			t.Errorf("the times of %d calls differ; %q", len(got), r.Warnings())
		}
	})
}

func TestEveryCauseHasItsOwnNameAndReason(t *testing.T) {
	seen := map[string]bool{"": true}
	for cause := range record.UncertainSignature + 1 {
		name, reason := tracefile.Explain(cause)
		if seen[name] || seen[reason] {
			t.Errorf("cause %d is %q: %q", cause, name, reason)
		}
		seen[name], seen[reason] = true, true
	}
}
