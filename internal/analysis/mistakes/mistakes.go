// Package mistakes finds what is wrong with the calls in a trace, and says where and what to do.
//
// It needs nothing but the trace. It holds the objects that are alive, and a bounded history of those that have ended.
package mistakes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
	"github.com/cleat-cl/cleat/tracer"
)

// The severities.
const (
	isError   = "error"
	isWarning = "warning"
	isNote    = "note"
)

// Analysis is a report.Analysis.
type Analysis struct {
	source    *report.Source
	runs      map[*tracer.Process][]tracer.Run
	processes map[*tracer.Process]*process
	order     []*process
	current   *process
	call      call
	objects   int // alive, in all processes
	arguments int // of their kernels
	history   []grave
	oldest    int

	findings []*draft
	folded   map[subject]*draft
	perKind  map[string]int
}

// New returns an analysis for the events of a source.
func New(s *report.Source) *Analysis {
	return &Analysis{source: s, processes: map[*tracer.Process]*process{}, folded: map[subject]*draft{}, perKind: map[string]int{}}
}

// process is what is known about one.
type process struct {
	*tracer.Process
	*Analysis
	calls uint64

	lives
	searches
	builds
	queues       []*queue // that have launches since their last good wait
	lost         bool     // a device has failed
	failedEvents bool     // the program has made a user event fail, and with it the commands that waited
	ending
}

// call is an event and what lies behind it.
type call struct {
	*tracer.Event
	raw *tracefile.Call
	id  api.ID
	f   *api.Func
}

func (c *call) succeeded() bool { return c.raw.Returned && c.raw.Status == api.CL_SUCCESS }

func (c *call) origin() origin { return origin{c.id, c.Site()} }

// refusal returns the words of check.Verdict.Words, which are 0 if the call was sent.
func (c *call) refusal() (words [5]uint64) {
	data, _ := c.raw.Captured(record.RefusedItem)
	copy(record.Bytes(&words), data)
	return words
}

func (c *call) refused() bool { return check.Fault(c.refusal()[0]) != check.NoFault }

// outcome tells how a call ended, as a sentence.
func (c *call) outcome() string {
	switch {
	case !c.raw.Returned:
		return "The call never returned."
	case c.refused():
		return "cleat refused the call with " + c.Status.Error() + "."
	case c.succeeded():
		return "The driver accepted the call, but what follows is undefined."
	}
	return "The call returned " + c.Status.Error() + "."
}

// Add takes the next event.
func (a *Analysis) Add(e *tracer.Event) {
	raw := tracefile.RawCall(e)
	if e.Kind == tracer.Executed || !raw.Known() {
		return
	}
	c := &a.call
	c.Event, c.raw, c.id, c.f = e, raw, raw.Func, &api.Funcs[raw.Func]
	if a.current == nil || a.current.Process != e.Process {
		a.current = a.process(c)
	}
	p := a.current
	p.calls++
	p.remember(c)
	uses := p.uses(c)
	sound := p.checkLives(c, uses) && p.checkOwners(c, uses)
	p.checkEntry(c)
	if c.f.Route != api.None && c.f.Params[c.f.Route].Object == api.Platform {
		p.checkSearch(c)
	}
	if c.succeeded() {
		p.noteCommand(c, uses) // first, so that its event knows of it
		p.noteLives(c, uses)
		return
	}
	if result, _ := raw.Word(record.ResultItem); raw.Returned && c.f.Yields(c.Status, uintptr(result)) {
		p.noteLives(c, uses)
	}
	p.checkBuild(c, uses)
	p.checkHostRange(c)
	if sound && !c.refused() {
		p.checkFault(c, uses)
	}
}

func (a *Analysis) process(c *call) *process {
	p := a.processes[c.Process]
	if p == nil {
		if _, known := a.runs[c.Process]; !known {
			a.runs = a.source.Runs()
		}
		p = &process{Process: c.Process, Analysis: a, lives: lives{byHandle: map[uint64]*object{}}}
		p.mayHaveDied = p.run() == nil || p.run().Status != 0
		a.processes[c.Process], a.order = p, append(a.order, p)
		p.checkFork(c)
	}
	return p
}

// run returns the command that cleat trace ran for this process, or nil.
func (p *process) run() *tracer.Run {
	if runs := p.runs[p.Process]; len(runs) > 0 {
		return &runs[len(runs)-1]
	}
	return nil
}

// again returns a command line that runs the program again, under a subcommand of cleat with flags.
func (p *process) again(cleat ...string) string {
	command := p.Command
	if run := p.run(); run != nil {
		command = run.Command
	}
	words := slices.Concat([]string{"cleat"}, cleat, []string{"--"}, command)
	for i, word := range words {
		words[i] = text.ShellWord(word)
	}
	if program := len(cleat) + 2; len(strings.Join(words[program:], " ")) > 120 {
		words = append(words[:program], "PROGRAM")
	}
	return strings.Join(words, " ")
}

// Findings returns all that was found, once the source has been read.
func (a *Analysis) Findings() (list []finding.Finding) {
	a.runs = a.source.Runs()
	a.concludeRuns()
	for _, p := range a.order {
		p.concludeSearches()
		p.concludeBuilds()
		p.concludeLeaks()
	}
	whole := a.source.Whole()
	for _, f := range a.findings {
		if whole || !f.needsWhole {
			list = append(list, f.final())
		}
	}
	return list
}

// origin is a call that something came from.
type origin struct {
	id   api.ID
	site *tracer.Site
}

func (o origin) String() string {
	if o.site == nil {
		return api.Funcs[o.id].Name
	}
	return fmt.Sprintf("%s at %s", api.Funcs[o.id].Name, o.site)
}
