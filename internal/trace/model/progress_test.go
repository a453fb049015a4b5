package model_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func unfinished(p *model.Process) (lines []string) {
	for _, q := range p.BusyQueues() {
		lines = append(lines, q.DescribeLaunches()...)
	}
	return lines
}

// graph is a random program, with the order that the specification gives to its commands.
type graph struct {
	*synthetic.Trace
	random *rand.Rand
	queues []*graphQueue
	events []uintptr
	// before maps an event to the events that directly precede it.
	before   map[uintptr][]uintptr
	launches map[uintptr]string
	finished map[uintptr]bool
}

type graphQueue struct {
	handle     uintptr
	outOfOrder bool
	events     []uintptr
	barriers   []uintptr
}

func (g *graph) someEvents() (events []uintptr) {
	for range min(g.random.IntN(3), len(g.events)) {
		events = append(events, g.events[g.random.IntN(len(g.events))])
	}
	return events
}

func (g *graph) finish(events []uintptr) {
	for _, event := range events {
		if !g.finished[event] {
			g.finished[event] = true
			g.finish(g.before[event])
		}
	}
}

func (g *graph) enqueue(q *graphQueue, id api.ID) (event uintptr) {
	list := g.someEvents()
	switch id {
	case api.EnqueueNDRangeKernel:
		name := fmt.Sprint("k", len(g.events))
		event = g.LaunchOn(q.handle, g.Kernel(name), list...)
		g.launches[event] = name
	case api.EnqueueReadBuffer:
		event = g.Enqueue(id, []uintptr{q.handle, 0, api.CL_TRUE}, list...)
	default:
		event = g.Enqueue(id, []uintptr{q.handle}, list...)
	}
	g.before[event] = slices.Concat(list, q.barriers)
	if !q.outOfOrder || api.Funcs[id].Traits&api.Marker != 0 && list == nil {
		g.before[event] = slices.Concat(list, q.events)
	}
	if id == api.EnqueueBarrierWithWaitList {
		q.barriers = append(q.barriers, event)
	}
	q.events, g.events = append(q.events, event), append(g.events, event)
	return event
}

func (g *graph) step() {
	switch q, choice := g.queues[g.random.IntN(len(g.queues))], g.random.IntN(20); choice {
	case 0:
		g.Do(api.Finish, q.handle)
		g.finish(q.events)
	case 1:
		g.finish([]uintptr{g.enqueue(q, api.EnqueueReadBuffer)})
	case 2, 3, 4:
		if events := g.someEvents(); len(events) == 1 && choice == 2 {
			g.Poll(events[0], api.CL_COMPLETE)
			g.finish(events)
		} else if events != nil {
			g.Poll(events[0], api.CL_RUNNING)
			g.Wait(events[len(events)-1])
			g.finish(events[len(events)-1:])
		}
	case 5, 6, 7:
		g.enqueue(q, api.EnqueueBarrierWithWaitList)
	case 8, 9, 10:
		g.enqueue(q, api.EnqueueMarkerWithWaitList)
	default:
		g.enqueue(q, api.EnqueueNDRangeKernel)
	}
}

func TestWaitsFinishExactlyWhatPrecedesThem(t *testing.T) {
	for seed := range uint64(200) {
		g := &graph{
			Trace: synthetic.NewProgram(t, synthetic.GPU), random: rand.New(rand.NewPCG(seed, 0)),
			before: map[uintptr][]uintptr{}, launches: map[uintptr]string{}, finished: map[uintptr]bool{},
		}
		g.queues = []*graphQueue{{handle: g.Queue}, {handle: g.OutOfOrderQueue(), outOfOrder: true}, {handle: g.OutOfOrderQueue(), outOfOrder: true}}
		for range 40 {
			g.step()
		}
		maps.DeleteFunc(g.launches, func(event uintptr, _ string) bool { return g.finished[event] })
		g.On(2).Enter(api.WaitForEvents, uintptr(len(g.events)), g.Words(g.events...))

		var got []string
		for _, a := range callsOf(t, g.Trace, api.WaitForEvents) {
			if a.Kind != model.InFlight {
				continue
			}
			for _, awaited := range a.Awaits() {
				if kernel := awaited.Command.Kernel; kernel != nil {
					got = append(got, kernel.Name)
				}
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(maps.Values(g.launches))) {
			t.Fatalf("seed %d: %q are unfinished, want %q", seed, got, slices.Sorted(maps.Values(g.launches)))
		}
	}
}

func TestWaitDoesNotFinishWhatWasEnqueuedMeanwhile(t *testing.T) {
	for _, wait := range []api.ID{api.Finish, api.EnqueueReadBuffer} {
		p := synthetic.NewProgram(t, synthetic.GPU)
		p.LaunchOn(p.Queue, p.Kernel("early"))
		waiting := p.On(1).Enter(wait, p.Queue, 0, api.CL_TRUE)
		p.On(2).LaunchOn(p.Queue, p.Kernel("late"))
		waiting.Return(time.Millisecond, api.CL_SUCCESS, 0)
		if got := unfinished(each(t, p, func(*model.Call) {})); len(got) != 1 || !strings.HasPrefix(got[0], `"late"`) {
			t.Errorf("%s leaves %q", api.Funcs[wait].Name, got)
		}
	}
}

func TestFailedUserEventProvesNothingAboutOtherQueues(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	gate, running := p.UserEvent(), p.LaunchOn(p.NewQueue(), p.Kernel("running"))
	p.LaunchOn(p.Queue, p.Kernel("cancelled"), gate, running)
	p.Do(api.SetUserEventStatus, gate, 0xffffffff)
	p.Do(api.Finish, p.Queue)
	if got := unfinished(each(t, p, func(*model.Call) {})); len(got) != 1 || !strings.HasPrefix(got[0], `"running"`) {
		t.Errorf("got %q", got)
	}
}

func TestManyCommandsAreCountedExactly(t *testing.T) {
	for _, outOfOrder := range []bool{false, true} {
		p := synthetic.NewProgram(t, synthetic.GPU)
		if outOfOrder {
			p.Queue = p.OutOfOrderQueue()
		}
		kernels := []uintptr{p.Kernel("a"), p.Kernel("b")}
		var events []uintptr
		for i := range 5000 {
			events = append(events, p.LaunchOn(p.Queue, kernels[i%2]))
		}
		for range 2000 {
			p.Launch(kernels[0], 9)
		}
		p.Wait(events[:1000]...)
		p.Wait(events[999])

		got := unfinished(each(t, p, func(*model.Call) {}))
		if len(got) != 9 || got[0] != "3993 earlier launches" || got[8] != `"a" on [9], by clEnqueueNDRangeKernel at main.c:1 (2000 times)` {
			t.Errorf("out of order: %v, got %q", outOfOrder, got)
		}
	}
}
