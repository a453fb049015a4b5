package cl_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

// onGated runs a test with a user event. Oclgrind would wait for one in every flush.
func onGated(t *testing.T, test func(*testing.T, rig, *cl.UserEvent)) {
	onEachDevice(t, func(t *testing.T, r rig) {
		if gate, err := r.NewUserEvent(); !r.lacks(t, err, "1.1") && !r.is(Oclgrind) {
			test(t, r, gate)
		}
	})
}

func TestOnDroppedTransferKeepsItsSlice(t *testing.T) {
	onGated(t, func(t *testing.T, r rig, gate *cl.UserEvent) {
		const n = 1 << 16
		b := Got(cl.NewBuffer[int32](r.Context, n))
		slice := func() weak.Pointer[int32] {
			src := counting[int32](n)
			Got(b.WriteAsync(r.q, src, cl.After(gate.Event)))
			return weak.Make(&src[0])
		}()
		if runtime.GC(); slice.Value() == nil {
			t.Fatal("the slice was freed too early")
		}
		Check(t, gate.Complete(nil))
		holds(t, r, b, counting[int32](n)...)
		Check(t, r.q.Finish())
		for range 3 { // a cycle that is under way may have marked it
			runtime.GC()
		}
		if slice.Value() != nil {
			t.Error("the slice was never freed")
		}
	})
}

func TestOnWaitCanBeCancelled(t *testing.T) {
	onGated(t, func(t *testing.T, r rig, gate *cl.UserEvent) {
		b, got := upload[int32](t, r, 5), make([]int32, 1)
		done := Got(b.ReadAsync(r.q, got, cl.After(gate.Event)))
		short, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		Fails(t, done.Wait(short), context.DeadlineExceeded)
		Fails(t, gate.Wait(short), context.DeadlineExceeded)
		Check(t, r.q.Close()) // it must not wait for the gate
		Check(t, gate.Complete(nil))
		if Check(t, done.Wait(t.Context())); got[0] != 5 {
			t.Error(got)
		}
		Fails(t, gate.Complete(nil), nil, "already ended")
	})
}

func TestOnClosingEndsOpenUserEvents(t *testing.T) {
	onGated(t, func(t *testing.T, r rig, gate *cl.UserEvent) {
		b, reason := upload[int32](t, r, 5), errors.New("no data")
		failed := Got(r.NewUserEvent())
		Check(t, failed.Complete(reason))
		Fails(t, failure(b.FillAsync(r.q, 1, cl.After(failed.Event))), reason)

		done := Got(b.WriteAsync(r.q, []int32{6}, cl.After(gate.Event)))
		Check(t, r.Close())
		Fails(t, gate.Wait(t.Context()), cl.ErrClosed)
		Fails(t, done.Wait(t.Context()), nil)
	})
}

func TestOnCallbackCannotBlockTheDriver(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		b, release, entered := upload[int32](t, r, 0), make(chan bool), make(chan error)
		defer close(release)
		for i := range int32(50) {
			Got(b.FillAsync(r.q, i)).OnComplete(func(err error) {
				entered <- err
				<-release
			})
			Check(t, <-entered)
		}
		<-Got(r.q.Marker()).Done()
		holds(t, r, b, 49)
	})
}

func TestOnQueueOptions(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		k, x := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1, 2)
		Fails(t, failure(Got(r.q.LaunchAsync(k, cl.Grid(2), float32(0), x, x)).Profile()), loader.CL_PROFILING_INFO_NOT_AVAILABLE, "Profiling")
		times := Got(Got(Got(r.NewQueue(r.device, cl.Profiling())).LaunchAsync(k, cl.Grid(2), float32(0), x, x)).Profile())
		if times.Duration() < 0 || times.Duration() > time.Minute || times.Started == 0 && !r.is(Rusticl) {
			t.Errorf("%+v", times)
		}
		q, err := r.NewQueue(r.device, cl.OutOfOrder())
		if r.lacks(t, err, "1.0", Rusticl) {
			return
		}
		up := Got(x.WriteAsync(q, []float32{3, 4}))
		Check(t, errors.Join(q.Barrier(up), q.Launch(k, cl.Grid(2), float32(1), x, x), q.Barrier(), q.Launch(k, cl.Grid(2), float32(1), x, x)))
		Check(t, Got(r.q.Marker(Got(q.Marker()))).Wait(t.Context()))
		holds(t, r, x, 12, 16)
	})
}

func TestAfterFlushesTheOtherQueue(t *testing.T) {
	r, d := openMock(t, mock.Config{})
	b := upload[int32](t, r, 1)
	first := Got(b.FillAsync(r.q, 1))
	Got(b.FillAsync(r.q, 2, cl.After(first)))
	same := d.Count(api.Flush)
	if Got(b.FillAsync(Got(r.NewQueue(r.device)), 3, cl.After(first))); same != 0 || d.Count(api.Flush) != 1 {
		t.Errorf("%d flushes, and then %d", same, d.Count(api.Flush))
	}
}

func TestMemoryStaysFlatOverAMillionRequests(t *testing.T) {
	r, d := openMock(t, mock.Config{})
	b := upload[int32](t, r, 1)
	var stats runtime.MemStats
	var first uint64
	for i := range 1_000_001 {
		Got(b.WriteAsync(r.q, make([]int32, 1)))
		if i%250_000 == 0 {
			runtime.GC()
			if runtime.ReadMemStats(&stats); i == 0 {
				first = stats.HeapAlloc
			}
			if stats.HeapAlloc > first+8<<20 || d.Live(api.Event) > 100 {
				t.Fatalf("after %d: %d events, and %d bytes from %d", i, d.Live(api.Event), stats.HeapAlloc, first)
			}
		}
	}
}

// The mock fails the test if it is given a released handle.
func TestCloseRacesWithUse(t *testing.T) {
	d := mock.New(t, mock.Config{})
	for round := range 150 {
		r := open(t, d.Path)
		k, x, pinned := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1), Got(cl.NewPinned[float32](r.Context, 1))
		first, slice := Got(r.q.Marker()), pinned.Slice()
		var wg sync.WaitGroup
		for _, use := range []func() error{
			func() error { return r.q.Launch(k, cl.Grid(1).After(first), float32(1), x, x) },
			func() error { return failure(x.FillAsync(r.q, 1)) },
			func() error { return failure(x.ReadAsync(r.q, make([]float32, 1))) },
			func() error { return failure(cl.NewBuffer[int32](r.Context, 1)) },
			func() error { return failure(r.NewQueue(r.device)) },
			func() error { return failure(r.NewUserEvent()) },
			func() error { return first.Wait(t.Context()) },
		} {
			wg.Go(func() {
				for range 20 {
					if err := use(); err != nil && !errors.Is(err, cl.ErrClosed) {
						t.Error(err)
					}
					runtime.Gosched()
				}
			})
		}
		Got(x.WriteAsync(r.q, slice))
		closers := []func() error{pinned.Close, x.Close, k.Close, first.Close, r.q.Close, r.Close}
		for _, closer := range closers[round%len(closers):] {
			wg.Go(func() { Check(t, closer()) })
		}
		wg.Wait()
	}
	for kind := api.Context; kind <= api.Sampler; kind++ {
		if n := d.Live(kind); n != 0 {
			t.Errorf("%d objects of the kind %s were leaked", n, kind)
		}
	}
}

func TestNilObjectsGiveErrors(t *testing.T) {
	r, _ := openMock(t, mock.Config{})
	b, k := upload[int32](t, r, 1), r.kernel("kernel void k() {}", "k")
	var (
		c     *cl.Context
		q     *cl.Queue
		none  *cl.Buffer[int32]
		event *cl.Event
		p     *cl.Program
	)
	for i, err := range []error{
		failure(cl.NewContext(nil)), failure(c.NewQueue(r.device)), failure(c.Build("")), failure(cl.NewBuffer[int32](c, 1)), q.Finish(), q.Launch(k, cl.Grid(1)),
		r.q.Launch(nil, cl.Grid(1)), b.Write(q, []int32{1}), none.Read(r.q, nil), none.Fill(r.q, 1), b.CopyFrom(r.q, nil), b.CopyFrom(r.q, none), failure(none.Sub(0, 1)),
		event.Wait(t.Context()), failure(r.q.Marker(new(cl.Event))), failure(p.Kernel("k")), failure(cl.Info[string](q, 0)), new(cl.Queue).Finish(),
	} {
		if Fails(t, err, nil, "nil or was not made"); t.Failed() {
			t.Fatal(i)
		}
	}
	Check(t, errors.Join(c.Close(), q.Close(), none.Close(), event.Close(), p.Close(), new(cl.Context).Close(), r.device.Close()))
}

// Oclgrind's flush runs all of a queue's commands, and crashes if another thread uses the queue meanwhile.
func TestWaitOutlastsTheFlushOfAnEarlierWait(t *testing.T) {
	r := openShared(t, Oclgrind.Path(t))
	spin := r.kernel("kernel void spin(volatile global int *x, int n) { while (n--) x[0]++; }", "spin")
	x := Got(cl.NewBufferFrom(r.Context, []int32{0}))
	for _, ctx := range []context.Context{t.Context(), context.Background()} {
		short, long := Got(r.q.LaunchAsync(spin, cl.Grid(1), x, int32(1))), Got(r.q.LaunchAsync(spin, cl.Grid(1), x, int32(300_000)))
		handle := long.Handle()
		impatient, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		_ = short.Wait(impatient) // it leaves a thread in the flush, unless that is over already
		cancel()
		Check(t, short.Wait(ctx))
		var status int32
		Check(t, loader.GetEventInfo(handle, loader.CL_EVENT_COMMAND_EXECUTION_STATUS, 4, unsafe.Pointer(&status), nil))
		if status != loader.CL_COMPLETE {
			t.Fatalf("Wait has returned while the flush was running a command, whose status is %d", status)
		}
	}
}
