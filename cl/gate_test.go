package cl_test

import (
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"time"
	"unsafe"
	"weak"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/ccall"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

// sibling returns another Context on the same cl_context, with a queue. The caller closes it.
func (r rig) sibling() rig {
	c := Got(cl.AdoptContext(r.Handle()))
	return rig{c, c.Devices()[0], Got(c.NewQueue(c.Devices()[0]))}
}

// onFailingGates is onGated for tests that fail user events with commands of every kind behind them.
// Before 1.2 a marker's wait list is a command without an event, which PoCL cannot fail.
func onFailingGates(t *testing.T, test func(*testing.T, rig)) {
	onGated(t, func(t *testing.T, r rig, gate *cl.UserEvent) {
		if Check(t, gate.Complete(nil)); age != "1.1" {
			test(t, r)
		}
	})
}

func TestOnClosingFailsAGateWhileOthersUseTheQueue(t *testing.T) {
	onFailingGates(t, func(t *testing.T, shared rig) {
		kernel := shared.kernel(saxpy, "saxpy").Handle()
		for round := range 60 {
			r := shared.sibling()
			k, x := Got(r.AdoptKernel(kernel)), upload[float32](t, r, 1)
			var users sync.WaitGroup
			start := func() {
				for _, use := range []func() error{
					func() error { return x.Read(r.q, make([]float32, 1)) },
					func() error { return x.Write(r.q, []float32{1}, cl.Offset(0)) },
					func() error {
						return errors.Join(r.q.Launch(k, cl.Grid(1), float32(0), x, x), r.q.Barrier(), r.q.Finish())
					},
				} {
					users.Go(func() {
						for use() == nil {
						}
					})
				}
			}
			if round%2 == 0 { // they are under way before the context has a user event
				start()
				runtime.Gosched()
			}
			Got(r.q.Marker(Got(r.NewUserEvent()).Event))
			if round%2 == 1 {
				start()
			}
			time.Sleep(time.Duration(round%20) * 25 * time.Microsecond)
			Check(t, r.Close())
			users.Wait()
		}
	})
}

func TestOnFailedGateFailsCommandsWithoutEvents(t *testing.T) {
	onFailingGates(t, func(t *testing.T, r rig) {
		k, x, y := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1), upload[float32](t, r, 5)
		callbacks := ccall.LiveCallbacks()
		for range 20 {
			first, second := Got(r.NewUserEvent()), Got(r.NewUserEvent())
			Check(t, r.q.Launch(k, cl.Grid(1), float32(0), x, x)) // it may still be running at the failure
			Check(t, r.q.Launch(k, cl.Grid(1).After(first.Event, second.Event), float32(1), x, y))
			Check(t, y.CopyFrom(r.q, x, cl.After(first.Event)))
			last := Got(r.q.Marker(first.Event))
			done := last.Done()
			Check(t, first.Complete(errors.New("no data")))
			if late, err := r.q.Marker(last); err == nil { // it must not hang
				defer func() { Fails(t, late.Wait(t.Context()), nil) }()
			}
			Check(t, second.Complete(nil))
			<-done
			Fails(t, last.Wait(t.Context()), nil)
			_ = r.q.Finish() // a driver may repeat the failure
		}
		if holds(t, r, y, 5); ccall.LiveCallbacks() > callbacks {
			t.Errorf("%d callbacks are left", ccall.LiveCallbacks()-callbacks)
		}
	})
}

func TestOnGateMayFailWhileMemoryIsMapped(t *testing.T) {
	onFailingGates(t, func(t *testing.T, r rig) {
		gate, x := Got(r.NewUserEvent()), upload[int32](t, r, 1)
		Check(t, x.Map(r.q, cl.Updating, func(values []int32) error {
			values[0]++
			return gate.Close()
		}))
		holds(t, r, x, 2)
	})
}

func TestOnCancelledWaitsHoldFewThreads(t *testing.T) {
	onGated(t, func(t *testing.T, r rig, gate *cl.UserEvent) {
		threads := pprof.Lookup("threadcreate")
		before := threads.Count()
		var last *cl.Event
		for range 100 {
			last = Got(r.q.Marker(gate.Event))
			short, cancel := context.WithTimeout(t.Context(), 500*time.Microsecond)
			Fails(t, last.Wait(short), context.DeadlineExceeded)
			cancel()
		}
		if more := threads.Count() - before; more > 30 {
			t.Errorf("the waits took %d threads", more)
		}
		// A wait that finds no thread free still sees its command end.
		if !r.is(Rusticl) { // whose queues wait for each other
			Check(t, Got(Got(r.NewQueue(r.device)).Marker()).Wait(t.Context()))
		}
		Check(t, gate.Complete(nil))
		Check(t, last.Wait(t.Context()))
	})
}

// references returns the reference count of a queue.
func references(queue loader.CommandQueue) uint32 {
	count := new(uint32)
	_ = loader.GetCommandQueueInfo(queue, loader.CL_QUEUE_REFERENCE_COUNT, 4, unsafe.Pointer(count), nil)
	return *count
}

func TestOnQueueClosedBehindAGateIsReleasedAfterIt(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		gate, err := r.NewUserEvent()
		if r.lacks(t, err, "1.1") {
			return
		}
		if !r.is(Oclgrind) { // where the release waits for all gates
			Got(r.NewUserEvent())
		}
		handle := r.q.Handle()
		Check(t, loader.RetainCommandQueue(handle))
		Got(r.q.Marker(gate.Event))
		if Check(t, r.q.Close()); references(handle) < 2 {
			t.Fatal("the queue was released before its command")
		}
		Check(t, gate.Complete(nil))
		Eventually(t, "the release of the queue", func() bool { return references(handle) == 1 })
		Check(t, loader.ReleaseCommandQueue(handle))
	})
}

func TestSharedMemoryClosedBehindAGateIsFreedAfterIt(t *testing.T) {
	r := open(t, PoCL.Path(t))
	// Each allocation holds a reference to the context on PoCL, as does each event.
	held := func() uint32 { return Got(cl.Info[uint32](r.Context, loader.CL_CONTEXT_REFERENCE_COUNT)) }
	Got(r.NewUserEvent()) // nothing waits for this one
	Check(t, r.q.Finish())
	before := held()
	if Check(t, Got(cl.NewShared[byte](r.Context, 1)).Close()); held() != before {
		t.Error("a user event that nothing waits for has put off the release")
	}
	for range 20 {
		s, gate := Got(cl.NewShared[byte](r.Context, 1<<20)), Got(r.NewUserEvent())
		Got(r.q.Marker(gate.Event))
		if Check(t, s.Close()); held() < before+2 {
			t.Fatal("the memory was freed before the commands were over")
		}
		Check(t, gate.Complete(nil))
		Eventually(t, "the memory to be freed", func() bool { return held() == before })
	}
}

func TestDroppedContextKeepsSlicesUntilTheirTransfersEnd(t *testing.T) {
	shared := openShared(t, PoCL.Path(t))
	const n = 1 << 16
	gate, b := Got(loader.CreateUserEvent(shared.Handle())), Got(cl.NewBuffer[int32](shared.Context, n))
	slice, dropped := func() (weak.Pointer[int32], weak.Pointer[cl.Context]) {
		r, src := shared.sibling(), counting[int32](n)
		Got(Got(cl.AdoptBuffer[int32](r.Context, b.Handle())).WriteAsync(r.q, src, cl.After(Got(r.AdoptEvent(gate)))))
		Check(t, Got(cl.NewBuffer[[3]int32](r.Context, 5)).Fill(r.q, [3]int32{}))
		return weak.Make(&src[0]), weak.Make(r.Context)
	}()
	Eventually(t, "the context to be collected", func() bool { runtime.GC(); return dropped.Value() == nil })
	for range 3 {
		runtime.GC()
	}
	if slice.Value() == nil {
		t.Fatal("the slice was freed too early")
	}
	Check(t, errors.Join(loader.SetUserEventStatus(gate, loader.CL_COMPLETE), loader.ReleaseEvent(gate)))
	Eventually(t, "the slice to be freed", func() bool { runtime.GC(); return slice.Value() == nil })
	holds(t, shared, b, counting[int32](n)...)
}
