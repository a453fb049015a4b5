package report

import (
	"encoding/json"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// counter is the analysis that adds calls to a tally.
type counter struct {
	tally
	functions     [api.NumFuncs]*functionTally
	otherCommands [api.NumFuncs]commands // that neither launch nor transfer
	launched      [256]recentLaunch
	uses          []*use

	processes   model.Attachment[process]
	queues      model.Attachment[queue]
	lastBuilds  model.Attachment[*buildTally] // of each program
	lastPhase   *model.Phase
	lastRegions []*regionTally // that it counts for
	process     *process       // of the current call
}

// process is what the counter remembers about a process.
type process struct {
	*model.Process
	uses          map[*model.Device]*use
	platformCalls [256]*uint64 // by the platform's number
	endedQueues   []*queue     // that were released with commands unfinished
	pinned        []pinnedRange
	built         map[builtKey]bool
	// busyOnUnknownQueue is set from the enqueue of a command buffer whose queue is not known, until the next clFinish.
	busyOnUnknownQueue bool
}

func periodOf(c *model.Call) period { return period{c.Start, c.End()} }

// turnTo makes a process the current one.
func (t *counter) turnTo(p *model.Process) {
	if t.process != nil && t.process.Process == p {
		return
	}
	if t.process = t.processes.OfProcess(p); t.process.Process == nil {
		*t.process = process{Process: p, uses: map[*model.Device]*use{}, built: map[builtKey]bool{}}
	}
}

// addRoutine counts a routine call, as the model defines that.
func (t *counter) addRoutine(c *model.Call) {
	t.turnTo(c.Process)
	if t.count(c); c.ID == api.EnqueueNDRangeKernel {
		t.enqueue(c)
	}
}

// Add counts a call.
func (t *counter) Add(c *model.Call) {
	t.turnTo(c.Process)
	if c.IsOutside {
		t.passOver(c)
		return
	}
	if c.Phase != nil {
		t.countInRegions(c)
	}
	if c.Kind == model.Executed {
		t.executed(c)
		return
	}
	t.count(c)
	for _, o := range c.Ended {
		t.ended(o)
	}
	if c.Succeeded() || c.Status == api.CL_BUILD_PROGRAM_FAILURE && c.ID == api.BuildProgram {
		t.countEffect(c)
	}
}

// passOver takes a call outside the source's range. It counts nothing, but later calls depend on the memory and the queues that it leaves.
func (t *counter) passOver(c *model.Call) {
	if c.Kind == model.Executed {
		return
	}
	for _, o := range c.Ended {
		t.ended(o)
	}
	if c.Succeeded() && !c.Is(api.Builds) {
		t.countEffect(c)
	}
}

// countEffect counts the work that a call has given to a device or to the compiler.
func (t *counter) countEffect(c *model.Call) {
	switch {
	case c.Is(api.Enqueues):
		t.enqueue(c)
	case c.Is(api.Waits):
		t.wait(c)
	case c.Is(api.Builds):
		t.build(c)
	case c.ID == api.GetProgramInfo && c.Number("param_name") == api.CL_PROGRAM_BINARY_SIZES: // PoCL generates the code only now
		if o := c.Program(); o != nil && o.Device != nil {
			t.use(o.Device).device.noteBuild(periodOf(c))
		}
	case len(c.Made) > 0:
		t.made(c, c.Made[0])
	}
}

func (t *counter) made(c *model.Call, o *model.Object) {
	switch o.Kind {
	case api.Context:
		t.use(o.Device) // devices are listed in this order, where their totals are equal
	case api.Queue:
		t.createQueue(c, o)
	case api.Mem, api.NoObject:
		t.allocate(c, o)
	case api.Kernel:
		t.createKernel(c, o)
	}
}

func (t *counter) ended(o *model.Object) {
	switch o.Kind {
	case api.Queue:
		t.endQueue(o)
	case api.Mem, api.NoObject:
		t.free(o)
	}
}

func (t *counter) count(c *model.Call) {
	t.Calls++
	t.Span.include(periodOf(c))
	calls := &t.process.platformCalls[uint8(c.Raw.Platform)]
	if *calls != nil {
		**calls++
	} else if p := c.Platform(); p != nil {
		*calls = t.Platforms.at(platformKey{p.Name, p.Version, p.Library})
		**calls++
	}

	f := t.functionOf(c)
	f.Count++
	if c.Kind == model.InFlight {
		shown := NewCall(c)
		data, _ := json.Marshal(shown) // it holds nothing that JSON cannot
		t.InFlight = append(t.InFlight, unfinishedCall{data, shown.String()})
		return
	}
	if c.Kind == model.Abandoned { // it has no time and no status
		return
	}
	f.Total += c.Duration
	f.Longest = max(f.Longest, c.Duration)
	f.Times.add(c.Duration)
	if c.Failed() {
		f.fail(c.Status.String(), 1)
	}
}

func (t *counter) functionOf(c *model.Call) *functionTally {
	if c.ID == model.Unknown {
		return t.Functions.at(functionKey(c.Func.Name))
	}
	if t.functions[c.ID] == nil {
		t.functions[c.ID] = t.Functions.at(functionKey(c.Func.Name))
	}
	return t.functions[c.ID]
}

// Finish completes the tally.
func (t *counter) Finish() {
	for _, u := range t.uses {
		u.close()
	}
	for _, d := range t.Devices.all {
		d.close()
	}
}
