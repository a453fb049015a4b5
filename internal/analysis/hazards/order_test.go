package hazards_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
)

// graph is a random program, and the order that OpenCL promises for it, worked out by brute force.
type graph struct {
	*synthetic.Trace
	random  *rand.Rand
	queues  []*graphQueue
	buffers [2]uintptr
	nodes   []*node // commands, user events, and the host's steps
	host    *node   // the last of those steps
	gates   []*node // the user events that are open
}

type graphQueue struct {
	handle     uintptr
	outOfOrder bool
	commands   []*node
	barrier    *node
}

type node struct {
	line     int
	event    uintptr
	after    []*node
	accesses []touch
}

type touch struct {
	buffer, start, end uintptr
	writes             bool
}

func (n *node) follows(other *node, seen map[*node]bool) bool {
	if n == other || seen[n] {
		return n == other
	}
	seen[n] = true
	return slices.ContainsFunc(n.after, func(earlier *node) bool { return earlier != nil && earlier.follows(other, seen) })
}

func races(a, b *node) bool {
	for _, x := range a.accesses {
		for _, y := range b.accesses {
			if x.buffer == y.buffer && x.start < y.end && y.start < x.end && (x.writes || y.writes) {
				return !a.follows(b, map[*node]bool{}) && !b.follows(a, map[*node]bool{})
			}
		}
	}
	return false
}

func (g *graph) add(n *node) *node {
	n.line = 100 + len(g.nodes)
	g.Note(record.PlaceNote, synthetic.Numbers{record.HandleField: uint64(n.line), record.LineField: uint64(n.line)}, synthetic.Texts{record.PathField: "main.c"})
	g.At(uintptr(n.line))
	g.nodes = append(g.nodes, n)
	return n
}

func (g *graph) touch(writes bool, buffer int) touch {
	start := uintptr(g.random.IntN(4)) * 16
	return touch{g.buffers[buffer], start, start + 32, writes}
}

func (g *graph) enqueue() {
	q, n := g.queues[g.random.IntN(len(g.queues))], &node{after: []*node{g.host}}
	var waits []uintptr
	for _, earlier := range g.nodes {
		if earlier.event != 0 && g.random.IntN(2+len(g.nodes)/2) == 0 {
			waits, n.after = append(waits, earlier.event), append(n.after, earlier)
		}
	}
	kind := g.random.IntN(7)
	if n.after = append(n.after, q.barrier); !q.outOfOrder || kind < 2 && waits == nil {
		n.after = append(n.after, q.commands...)
	}
	switch g.add(n); kind {
	case 0:
		n.event, q.barrier = g.Enqueue(api.EnqueueBarrierWithWaitList, []uintptr{q.handle}, waits...), n
	case 1:
		n.event = g.Enqueue(api.EnqueueMarkerWithWaitList, []uintptr{q.handle}, waits...)
	case 2, 3:
		to := g.touch(true, g.random.IntN(2))
		n.accesses, n.event = []touch{to}, g.Enqueue(api.EnqueueFillBuffer, []uintptr{q.handle, to.buffer, g.Words(0), 8, to.start, 32}, waits...)
	default:
		first := g.random.IntN(2)
		from, to := g.touch(false, first), g.touch(true, 1-first)
		n.accesses, n.event = []touch{from, to}, g.Enqueue(api.EnqueueCopyBuffer, []uintptr{q.handle, from.buffer, to.buffer, from.start, to.start, 32}, waits...)
	}
	q.commands = append(q.commands, n)
}

// wait waits for a queue's commands or for one of them, unless that would never return.
func (g *graph) wait() {
	q := g.queues[g.random.IntN(len(g.queues))]
	awaited, isFinish := q.commands, g.random.IntN(2) == 0
	if !isFinish && len(awaited) > 0 {
		awaited = awaited[g.random.IntN(len(awaited)):][:1]
	}
	step := &node{after: append([]*node{g.host}, awaited...)}
	if len(awaited) == 0 || slices.ContainsFunc(g.gates, func(gate *node) bool { return step.follows(gate, map[*node]bool{}) }) {
		return
	}
	if g.host = g.add(step); isFinish {
		g.Do(api.Finish, q.handle)
	} else {
		g.Wait(awaited[0].event)
	}
}

func (g *graph) openGate() {
	gate := g.gates[0]
	gate.after, g.gates = []*node{g.host}, g.gates[1:]
	g.Do(api.SetUserEventStatus, gate.event, api.CL_COMPLETE)
}

func newGraph(t *testing.T, seed uint64, hasGates bool) *graph {
	g := &graph{Trace: synthetic.NewProgram(t, synthetic.GPU), random: rand.New(rand.NewPCG(seed, 1))}
	g.buffers = [2]uintptr{g.Buffer(128), g.Buffer(128)}
	for range 1 + g.random.IntN(3) {
		q := &graphQueue{handle: g.NewQueue()}
		if q.outOfOrder = g.random.IntN(2) == 0; q.outOfOrder {
			q.handle = g.OutOfOrderQueue()
		}
		g.queues = append(g.queues, q)
	}
	for range 4 + g.random.IntN(14) {
		switch step := g.random.IntN(10); {
		case step < 2:
			g.wait()
		case step == 2 && hasGates:
			g.gates = append(g.gates, g.add(&node{event: g.UserEvent()}))
		case step == 3 && len(g.gates) > 0:
			g.openGate()
		default:
			g.enqueue()
		}
	}
	for len(g.gates) > 0 {
		g.openGate()
	}
	g.Exit(0)
	return g
}

func TestRacesAreThoseThatBruteForceFinds(t *testing.T) {
	pair := regexp.MustCompile(`^main.c:(\d+): .* races with \w+ at main.c:(\d+)`)
	var clean, racing, missed int
	for seed := range uint64(1500) {
		hasGates := seed%2 == 0
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, blamed := newGraph(t, seed, hasGates), map[*node]bool{}
			for _, f := range findingsOf(t, g.Trace) {
				match := pair.FindStringSubmatch(f.Message)
				if f.Kind != hazards.Race || match == nil {
					t.Fatalf("unexpected: %s", f)
				}
				later, _ := strconv.Atoi(match[1])
				earlier, _ := strconv.Atoi(match[2])
				a, b := g.nodes[earlier-100], g.nodes[later-100]
				if blamed[a], blamed[b] = true, true; !races(a, b) {
					t.Errorf("a false alarm: %s", f)
				}
			}
			if len(blamed) == 0 {
				clean++
			}
			// A command may be blamed for its race with a later one that has written the same bytes again.
			for i, a := range g.nodes {
				for _, b := range g.nodes[:i] {
					if !races(a, b) {
						continue
					}
					if racing++; !blamed[a] && !blamed[b] {
						if missed++; !hasGates {
							t.Errorf("the race of the lines %d and %d is missed", b.line, a.line)
						}
					}
				}
			}
		})
	}
	// A marker that a user event holds back is taken to wait for the commands that overtake it.
	if t.Logf("%d graphs are clean; %d of %d races are missed", clean, missed, racing); clean < 300 || racing < 1000 || missed > racing/100 {
		t.Error("the graphs show too little, or too much is missed")
	}
}
