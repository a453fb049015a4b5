package cl_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/cltest"
	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

func TestOnScopeClosesOnlyItsOwn(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		kept, s := upload[float32](t, r, 1, 2), r.Scope()
		inner := s.Scope()
		q, x := Got(s.NewQueue(r.device)), Got(cl.NewBufferFrom(inner, []float32{10, 20}))
		k, view := Got(Got(s.Build(saxpy)).Kernel("saxpy")), Got(cl.View[int32](x))
		Got(cl.NewImage[uint8](q.Context(), cl.RGBA8, cl.Shape2D(5, 5)))
		if got := r.Allocated(); got != 8+8+100 {
			t.Errorf("%d bytes are allocated", got)
		}
		Check(t, errors.Join(q.Launch(k, cl.Grid(2), float32(2), x, kept), s.Close(), s.Close()))
		for _, err := range []error{q.Finish(), x.Fill(r.q, 0), view.Fill(r.q, 0), r.q.Launch(k, cl.Grid(1), float32(1), kept, kept),
			failure(cl.NewBuffer[byte](inner, 1)), failure(cl.NewBuffer[byte](s.Scope(), 1))} {
			Fails(t, err, cl.ErrClosed)
		}
		if holds(t, r, kept, 21, 42); r.Allocated() != 8 {
			t.Errorf("%d bytes are left", r.Allocated())
		}
		open := Got(cl.NewBuffer[byte](r.Scope(), 1))
		Check(t, r.Close())
		Fails(t, failure(cl.View[int8](open)), cl.ErrClosed)
	})
}

func TestScopeFailsOnlyItsOwnUserEvents(t *testing.T) {
	r, _ := openTestDevice(t)
	s := r.Scope()
	own, other := Got(s.NewUserEvent()), Got(r.NewUserEvent())
	Check(t, s.Close())
	Fails(t, own.Wait(t.Context()), cl.ErrClosed)
	Check(t, other.Complete(nil))
}

func TestOutOfMemoryAndALostDevice(t *testing.T) {
	r, d := openTestDevice(t, cltest.Memory(1000), cltest.MaxAllocation(600))
	b := Got(cl.NewBuffer[byte](r.Context, 600))
	for _, size := range []int{401, 601, 1001} {
		Fails(t, failure(cl.NewBuffer[byte](r.Context, size)), cl.ErrOutOfMemory)
	}
	for status, matches := range map[loader.Status]bool{loader.CL_OUT_OF_HOST_MEMORY: true, loader.CL_OUT_OF_RESOURCES: true, loader.CL_INVALID_VALUE: false} {
		d.Fail("clEnqueueWriteBuffer", 1, status)
		if err := b.Write(r.q, []byte{1}); !errors.Is(err, status) || errors.Is(err, cl.ErrOutOfMemory) != matches {
			t.Error(err)
		}
	}
	if errors.Is(failure(cl.NewBuffer[byte](r.Context, 0)), cl.ErrOutOfMemory) || r.Lost() {
		t.Error("nothing has run out, and nothing is lost")
	}
	d.Lose()
	if Fails(t, b.Read(r.q, []byte{0}), cl.ErrDeviceLost); !r.Lost() {
		t.Error("the context does not say that it is lost")
	}
}

func TestTransfersAndClosingCanBeCancelled(t *testing.T) {
	r, d := openTestDevice(t)
	b, data := upload[int32](t, r, 1, 2), []int32{3, 4}
	Check(t, b.ReadContext(t.Context(), r.q, data[1:]))
	if data[0] != 3 || data[1] != 1 {
		t.Error(data)
	}
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	release := d.Hold("clEnqueueWriteBuffer", 1)
	Fails(t, b.WriteContext(soon(), r.q, data), context.DeadlineExceeded)
	data[0] = 5
	Fails(t, b.ReadContext(soon(), r.q, data), context.DeadlineExceeded)
	release()
	if holds(t, r, b, 3, 1); data[0] != 5 {
		t.Error("a cancelled read has changed its slice")
	}

	other := Got(r.NewQueue(r.device))
	defer d.Hold("clEnqueueFillBuffer", 1)()
	Check(t, b.Fill(other, 0))
	Fails(t, other.CloseContext(soon()), context.DeadlineExceeded)
	Fails(t, r.CloseContext(soon()), context.DeadlineExceeded)
	Fails(t, failure(cl.NewBuffer[byte](r.Context, 1)), cl.ErrClosed)
}

func TestRangeRoundsUp(t *testing.T) {
	r, d := openTestDevice(t)
	var got cltest.Grid
	d.Kernel("k", func(g cltest.Grid) { got = g })
	Check(t, errors.Join(r.q.Launch(r.kernel("kernel void k() {}", "k"), cl.Grid(1000, 32).Local(48, 4).RoundUp()), r.q.Finish()))
	if got.Global != [3]int{1008, 32, 1} {
		t.Error(got)
	}
}

func TestBuffersLeftToTheContextAreALeak(t *testing.T) {
	if !Alone(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "trace")
	Check(t, tracer.Start(path))
	r, _ := openTestDevice(t)
	for range 100 {
		Check(t, Got(cl.NewBuffer[byte](r.Context, 10)).Fill(r.q, 1))
		s := r.Scope()
		Got(cl.NewBuffer[byte](s, 1))
		Check(t, s.Close())
	}
	Check(t, errors.Join(r.Close(), tracer.Stop()))
	source := Got(report.Open(path))
	findings := Got(mistakes.Diagnose(source)).Findings
	if Contains(t, fmt.Sprint(findings), "warning: service_test.go", "100 memory objects of 1000 B in all that only Context.Close released [leak]"); findings[0].Count != 100 || len(findings) > 1 {
		t.Error(findings)
	}
	Check(t, source.Close())
}
