package cl_test

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

// Commands go to two queues at random, and only events order them.
func TestOnRandomOperations(t *testing.T) {
	Seed(t)
	onEachDevice(t, func(outer *testing.T, r rig) {
		add := r.kernel("kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }", "add")
		queues := []*cl.Queue{r.q, Got(r.NewQueue(r.device))}
		rapid.Check(outer, func(t *rapid.T) {
			const n = 16
			model := [2][]int32{make([]int32, n), make([]int32, n)}
			buffers := [2]*cl.Buffer[int32]{Got(cl.NewBufferFrom(r.Context, model[0])), Got(cl.NewBufferFrom(r.Context, model[1]))}
			var last *cl.Event
			var closed [2]bool
			var checks []func()
			t.Repeat(map[string]func(*rapid.T){"": func(*rapid.T) {}, "step": func(t *rapid.T) {
				i, q := rapid.IntRange(0, 1).Draw(t, "buffer"), rapid.SampledFrom(queues).Draw(t, "queue")
				offset, length, value := rapid.IntRange(-1, n).Draw(t, "offset"), rapid.IntRange(0, n).Draw(t, "length"), rapid.Int32().Draw(t, "value")
				b, fits, gone := buffers[i], offset >= 0 && offset+length <= n, closed[i]
				options, part := []cl.TransferOption{cl.Offset(offset), cl.Extent(length), cl.After(last)}, make([]int32, length)
				if fits && !gone {
					part = model[i][offset : offset+length]
				}
				values, next := slices.Repeat([]int32{value}, length), last
				var err error
				expect := func(got []int32) {
					want := slices.Clone(part)
					checks = append(checks, func() {
						if err == nil && !slices.Equal(got, want) {
							t.Fatalf("got %v, want %v", got, want)
						}
					})
				}
				switch rapid.SampledFrom([]string{"write", "read", "fill", "copy", "launch", "map", "wait", "renew"}).Draw(t, "operation") {
				case "write":
					next, err = b.WriteAsync(q, values, options...)
					copy(part, values)
				case "read":
					next, err = b.ReadAsync(q, values, options...)
					expect(values)
				case "fill":
					next, err = b.FillAsync(q, value, options...)
					copy(part, values)
				case "copy":
					if next, err = b.CopyFromAsync(q, buffers[1-i], options...); closed[1-i] {
						gone = true
					} else {
						copy(part, model[1-i])
					}
				case "launch":
					next, err = q.LaunchAsync(add, cl.Grid(length).After(last), b, value)
					for j := range length {
						model[i][j] += value
					}
					fits = true
				case "map":
					err = b.Map(q, cl.Updating, func(s []int32) error {
						expect(slices.Clone(s))
						copy(s, values)
						return nil
					}, options...)
					copy(part, values)
				case "wait":
					if fits, gone = true, false; last != nil {
						err = last.Wait(t.Context())
					}
				case "renew":
					if err, fits, gone = b.Close(), true, false; closed[i] {
						buffers[i] = Got(cl.NewBufferFrom(r.Context, model[i]))
					}
					closed[i] = !closed[i]
				}
				if gone != errors.Is(err, cl.ErrClosed) || !gone && fits != (err == nil) || !gone && !fits && !errors.Is(err, loader.CL_INVALID_VALUE) {
					t.Fatalf("got %v", err)
				}
				if err == nil {
					last = next
				}
			}})
			Check(outer, errors.Join(queues[0].Finish(), queues[1].Finish()))
			for _, check := range checks {
				check()
			}
			for i, b := range buffers {
				if !closed[i] {
					holds(outer, r, b, model[i]...)
				}
				Check(outer, b.Close())
			}
		})
	})
}
