package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
	"github.com/cleat-cl/cleat/tracer"
)

// role is what a function means to the totals.
type role struct {
	*api.Func
	note func(*counter, *call) // for a call that has succeeded
	// marks is set for commands that only order others, and keep no device busy.
	marks bool
	waits int8 // the length of its wait list
}

var roles = func() (all [api.NumFuncs]role) {
	for id := range api.ID(api.NumFuncs) {
		f := &api.Funcs[id]
		has := func(parts ...string) bool {
			return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(f.Name, part) })
		}
		r := role{Func: f, marks: has("Marker", "Barrier", "EnqueueWait", "EnqueueSignal"), waits: int8(f.Index("num_events_in_wait_list"))}
		switch {
		case has("clEnqueue") && f.Params[0].Object == api.Queue:
			r.note = (*counter).enqueue
		case id == api.EnqueueCommandBufferKHR:
			r.note = (*counter).enqueueAnywhere
		case id == api.Finish:
			r.note = (*counter).finish
		case id == api.WaitForEvents:
			r.note = (*counter).waitForEvents
		case f.Creates == api.Context:
			r.note = (*counter).createContext
		case f.Creates == api.Queue:
			r.note = (*counter).createQueue
		case f.Creates == api.Mem || f.Returns == api.ReturnsValue && has("Alloc"):
			r.note = (*counter).allocate
		case id == api.RetainMemObject:
			r.note = (*counter).retain
		case id == api.ReleaseMemObject || has("Free"):
			r.note = (*counter).release
		case id == api.BuildProgram || id == api.CompileProgram || id == api.LinkProgram:
			r.note = (*counter).build
		case f.Creates == api.Program:
			r.note = (*counter).createProgram
		case id == api.CreateKernel:
			r.note = (*counter).createKernel
		}
		all[id] = r
	}
	return all
}()

// call is an event with its raw arguments, which are faster to read than decoded ones.
type call struct {
	*tracer.Event
	raw  *tracefile.Call
	role *role
	p    *process
}

// arg returns 0 for api.None.
func (c *call) arg(i int8) uint64 {
	if i == api.None {
		return 0
	}
	return c.raw.Args[i]
}

func (c *call) result() uint64 {
	handle, _ := c.raw.Word(record.ResultItem)
	return handle
}

func (c *call) period() period { return period{c.Start, c.Start + c.Duration} }

// site names the place in the program, or is "".
func (c *call) site() string {
	name, known := c.p.sites[c.raw.Site]
	if !known {
		if s := c.Site(); s != nil {
			name = s.String()
			c.p.sites[c.raw.Site] = name
		}
	}
	return name
}

// process is what has to be remembered of a process's objects.
type process struct {
	*tracer.Process
	sites     map[uint64]string
	uses      map[*tracer.Device]*use
	contexts  map[uint64]*use
	queues    map[uint64]*queue
	lastQueue *queue
	pending   []*queue // that may have unfinished commands
	memory    memory
	programs  map[uint64]*program
	built     map[builtKey]bool

	platforms [256]*uint64 // their counts of calls, by number
}

// counter adds events to a tally.
type counter struct {
	tally
	functions [api.NumFuncs]*functionTally
	other     [api.NumFuncs]commands          // commands that neither launch nor transfer
	launched  [256]group[kernelKey, commands] // recent keys, which are slow to hash
	processes map[*tracer.Process]*process
	uses      []*use
	current   call
}

func (t *counter) process(of *tracer.Process) *process {
	p := t.processes[of]
	if p == nil {
		p = &process{Process: of, sites: map[uint64]string{}, uses: map[*tracer.Device]*use{}, contexts: map[uint64]*use{}, queues: map[uint64]*queue{},
			memory: memory{live: map[uint64]allocation{}}, programs: map[uint64]*program{}, built: map[builtKey]bool{}}
		t.processes[of] = p
	}
	return p
}

func (t *counter) add(e *tracer.Event) {
	c := &t.current
	if c.Event, c.raw = e, tracefile.RawCall(e); c.p == nil || c.p.Process != e.Process {
		c.p = t.process(e.Process)
	}
	id := c.raw.Func
	if !c.raw.Known() {
		if e.Kind != tracer.Executed {
			t.count(c, t.Functions.at(functionKey(e.Function)))
		}
		return
	}
	if c.role = &roles[id]; e.Kind == tracer.Executed {
		t.executed(c)
		return
	}
	if t.functions[id] == nil {
		t.functions[id] = t.Functions.at(functionKey(e.Function))
	}
	t.count(c, t.functions[id])
	if c.role.note != nil && e.Kind == tracer.Returned && (e.Status == api.CL_SUCCESS || e.Status == api.CL_BUILD_PROGRAM_FAILURE && id == api.BuildProgram) {
		c.role.note(t, c)
	}
}

func (t *counter) count(c *call, f *functionTally) {
	t.Calls++
	t.Span.include(c.period())
	calls := &c.p.platforms[uint8(c.raw.Platform)]
	if *calls != nil {
		**calls++
	} else if p := c.Platform(); p != nil {
		*calls = t.Platforms.at(platformKey{p.Name, p.Version, p.Library})
		**calls++
	}

	if f.Count++; c.Kind == tracer.InFlight {
		shown := NewCall(c.Event)
		data, _ := json.Marshal(shown) // it holds nothing that JSON cannot
		t.InFlight = append(t.InFlight, unfinishedCall{data, shown.String()})
		return
	}
	f.Total, f.Longest = f.Total+c.Duration, max(f.Longest, c.Duration)
	if f.Times.add(c.Duration); c.Status != api.CL_SUCCESS {
		f.fail(c.Status.String(), 1)
	}
}

// close completes the tally.
func (t *counter) close() {
	for _, u := range t.uses {
		u.close()
	}
	for _, d := range t.Devices.all {
		d.close()
	}
}
