// Package mistakes finds what is wrong with the calls in a trace, and says where and what to do.
// It needs nothing but the trace.
package mistakes

import (
	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/analysis/refusals"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Diagnose totals traces, and adds what is wrong with their calls. It shows the calls to some more analyses on the way.
func Diagnose(s *report.Source, more ...model.Analysis) (*report.Summary, error) {
	return DiagnoseWith(s, new(hazards.Analysis), more...)
}

// DiagnoseWith is Diagnose for a caller who wants more from the analysis of hazards than its findings.
func DiagnoseWith(s *report.Source, h *hazards.Analysis, more ...model.Analysis) (*report.Summary, error) {
	if len(more) == 0 {
		s.SkipRoutine()
	}
	rules := refusals.New(s)
	h.Findings, h.ParameterName = &s.Findings, rules.ParameterName
	return report.Summarize(s, append(more, &Analysis{source: s, findings: &s.Findings, rules: rules}, rules, h)...)
}

// Analysis is a model.Analysis. It sets Reported in each call whose failure it explains, so that the rules leave that alone.
type Analysis struct {
	source        *report.Source
	findings      *draft.List
	rules         *refusals.Analysis
	states        model.Attachment[process]
	processes     []*process // in the order of their first calls
	current       *process
	firstLaunches map[string]model.Origin // by kernel
}

// process is what the analysis remembers about a process, apart from its objects.
type process struct {
	*model.Process
	findings       *draft.List
	rules          *refusals.Analysis
	doubtful       []doubt
	leftOver       leaks
	lastWork       uint64 // the number of the last call that enqueued or made something
	forkIsReported bool
	deviceLost     bool // a fault of a device has been reported

	listing
	searches
	ending
}

// Add checks the next call.
func (a *Analysis) Add(c *model.Call) {
	if c.Kind == model.Executed || c.ID == model.Unknown {
		return
	}
	if a.current == nil || a.current.Process != c.Process {
		a.current = a.processOf(c)
	}
	p := a.current
	p.remember(c)
	if c.Launch == 1 {
		a.noteFirstLaunch(c)
	}
	if p.Parent != nil && !p.forkIsReported {
		p.checkFork(c)
	}
	objectsAreSound := p.checkLifetimes(c) && p.checkOwners(c)
	if c.Func.Since > 100 || !c.Succeeded() {
		p.checkEntryPoint(c)
	}
	if c.Func.Route != api.None && c.Func.Params[c.Func.Route].Object == api.Platform {
		p.checkSearch(c)
	} else if c.ID == api.GetPlatformIDs {
		p.checkPlatformList(c)
	}
	switch {
	case c.Succeeded():
		p.noteSuccess(c)
	case c.Failed():
		p.checkHostRange(c)
		if objectsAreSound && !c.Refused() {
			p.checkFault(c)
		}
	}
}

func (p *process) noteSuccess(c *model.Call) {
	if c.Is(api.Enqueues) || len(c.Made) > 0 {
		p.lastWork = p.Calls
	}
	switch {
	case c.Is(api.Enqueues):
		p.checkSync(c)
	case c.Func.Creates == api.Context:
		p.noteContext(c)
	case c.Is(api.Releases) && len(c.Uses) > 0 && c.Uses[0].IsLeftOver:
		p.leftOver.add(c.Uses[0].Object)
	}
}

func (a *Analysis) processOf(c *model.Call) *process {
	p := a.states.OfProcess(c.Process)
	if p.Process == nil {
		p.Process, p.findings, p.rules = c.Process, a.findings, a.rules
		p.mayHaveDied = p.Run() == nil || p.Run().Status != 0
		a.processes = append(a.processes, p)
	}
	return p
}

// Finish makes the findings that depend on how the programs went on and ended.
func (a *Analysis) Finish() {
	a.concludeDrivers()
	a.concludeRuns()
	a.concludeKernelErrors()
	for _, p := range a.processes {
		p.concludeSearches()
		p.concludeLifetimes()
		p.concludeLeaks()
	}
}

// rerun returns a command line that runs the program again, under a subcommand of cleat with its flags.
func (p *process) rerun(subcommand ...string) string { return draft.Rerun(p.Process, subcommand...) }

// endedWell reports whether the program is known to have exited with 0.
func (p *process) endedWell() bool { return p.Run() != nil && p.Run().Status == 0 }
