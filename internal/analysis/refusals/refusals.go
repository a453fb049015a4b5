// Package refusals applies the rules of package explain to the calls of a trace. It makes the findings
// refused-call and build-failed for calls that have failed, and not-portable for those that should have.
package refusals

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// The kinds of finding.
const (
	RefusedCall = "refused-call"
	NotPortable = "not-portable"
	BuildFailed = "build-failed"
)

// Analysis is a model.Analysis. It leaves alone the failures that an earlier analysis has reported.
type Analysis struct {
	source   *report.Source
	states   model.Attachment[process]
	objects  model.Attachment[object]
	current  *process
	failures map[*draft.Finding]*failure

	teaches, checks [api.NumFuncs]bool
	checked         checkedCalls
	sourceBytes     int // of the live programs whose sources are kept
	scanned         int // objects that rules have had listed
}

// New returns an analysis that adds to the findings of a source.
func New(s *report.Source) *Analysis {
	a := &Analysis{source: s, failures: map[*draft.Finding]*failure{}}
	for id := range model.Unknown {
		a.teaches[id], a.checks[id] = explain.Teaches(id), explain.Checks(id)
	}
	return a
}

// process is what the analysis remembers about a process, apart from its objects.
type process struct {
	*model.Process
	*Analysis
	// startsWithObjects is set if the process had objects before its first recorded call.
	startsWithObjects bool

	consequences
	trials
	pendingBuilds []*failure // since the last build that succeeded
}

func (a *Analysis) processOf(traced *model.Process) *process {
	p := a.states.OfProcess(traced)
	p.Process, p.Analysis = traced, a
	return p
}

// Add takes the next call.
func (a *Analysis) Add(c *model.Call) {
	if c.Kind == model.Executed || c.ID == model.Unknown {
		return
	}
	if a.current == nil || a.current.Process != c.Process {
		a.current = a.processOf(c.Process)
	}
	p := a.current
	if p.Calls == 1 {
		p.startsWithObjects = p.Parent != nil || c.Func.Route != api.None && c.Func.Params[c.Func.Route].Object > api.Device
	}
	switch {
	case c.Failed():
		p.refused(c, c.Status)
	case c.ID == api.SVMAlloc && c.Kind == model.Returned && c.ResultHandle() == 0:
		p.refused(c, explain.NullResultStatus)
	default:
		p.accepted(c)
	}
	for _, o := range c.Ended {
		if o.Kind == api.Program {
			p.dropSource(o)
		}
	}
}

// accepted takes a call that has succeeded, or that has never returned.
func (p *process) accepted(c *model.Call) {
	if c.Kind != model.Returned {
		if c.Kind == model.InFlight && !c.Reported {
			p.checkPortability(c, explain.Unfinished)
		}
		return
	}
	if p.checks[c.ID] && !c.Reported && p.needsCheck(c) {
		p.checked.record(p.checkPortability(c, explain.Accepted))
		if c.Is(api.Launches) {
			p.noteLaunch(c)
		}
	}
	if p.teaches[c.ID] {
		p.learn(c)
	}
	if p.awaited[c.ID] {
		p.checkRetry(c)
	}
	if c.ID == api.GetDeviceIDs {
		p.unmade[api.Device] = nil // the search has come to a good end
	}
}

// checkPortability returns the finding for a call that breaks a rule, or else nil.
func (p *process) checkPortability(c *model.Call, apply func(*explain.Call) (explain.Explanation, bool)) *draft.Finding {
	e, broken := apply(p.given(c, api.CL_SUCCESS))
	if !broken {
		return nil
	}
	if cause := p.causeOf(c, e); cause != nil && c.Kind == model.InFlight {
		cause.follow(c, api.NoObject)
		return nil
	}
	severity := finding.Note
	if e.Risky {
		severity = finding.Warning
	}
	f, isNew := p.source.Findings.At(c.Origin(), NotPortable, severity, fmt.Sprint(e.Rule, c.Kind, e.Subject))
	if !isNew {
		return f
	}
	f.NeedsWholeTrace = true
	driver, subject := "the driver", ""
	if platform := c.Platform(); platform != nil {
		driver = fmt.Sprintf("%q", platform.Name)
	}
	if e.Subject != "" {
		subject = fmt.Sprintf(" for %q", e.Subject)
	}
	if c.Kind == model.InFlight {
		f.Headline(c.Origin(), "breaks a rule%s, and never returned", subject)
	} else {
		f.Headline(c.Origin(), "breaks a rule%s, which %s does not check", subject, driver)
	}
	say(f, e)
	return f
}

func say(f *draft.Finding, e explain.Explanation) {
	f.Rule, f.Fix = e.Rule, e.Fix
	f.Say("%s", e.Cause)
	for _, line := range e.Details {
		f.Say("%s", line)
	}
}

// failure is a finding about failed calls, with what is learnt about them later.
type failure struct {
	*draft.Finding
	process *process // the first in which it was found
	// foreign is set for a finding of another analysis, whose severity is left as it is.
	foreign bool
	trial   evidenceOfTrial
	next    *failure // that the same search met afterwards
	followers
}

// failureOf returns nil for a finding that is past the limit of its kind, and so is never shown.
func (p *process) failureOf(f *draft.Finding) *failure {
	if p.failures[f] == nil && p.source.Findings.Any(func(shown *draft.Finding) bool { return shown == f }) {
		p.failures[f] = &failure{Finding: f, process: p}
	}
	return p.failures[f]
}

// refused takes a call that has failed.
func (p *process) refused(c *model.Call, status api.Status) {
	if c.Reported {
		p.noteLack(c, p.foreignFailure(c))
		return
	}
	e := explain.Refused(p.given(c, status))
	f := p.causeOf(c, e)
	switch {
	case f != nil:
		f.follow(c, e.Missing)
	case isFailedBuild(c):
		f = p.failedBuild(c, e)
	default:
		f = p.refusedCall(c, e)
	}
	c.Reported = true
	p.noteLack(c, f)
	if c.Is(api.Builds) {
		p.learn(c)
	}
}

func (p *process) refusedCall(c *model.Call, e explain.Explanation) *failure {
	severity := finding.Warning
	// Cleanup code often releases whatever it may have made, and NULL is safe to refuse.
	if e.Nature == explain.Probe || c.Is(api.Releases) && c.Raw.Args[0] == 0 {
		severity = finding.Note
	}
	shown, isNew := p.source.Findings.At(c.Origin(), RefusedCall, severity, fmt.Sprint(e.Rule, c.Status, e.Subject, severity))
	if isNew {
		shown.Headline(c.Origin(), "%s", outcome(c, e.Subject))
		say(shown, e)
		if c.Refused() {
			shown.SayOutcome(c)
		}
	}
	f := p.failureOf(shown)
	switch {
	case f == nil:
	case e.Nature == explain.Limit:
		p.awaitRetry(c, f)
	case e.Nature == explain.Optional:
		f.trial = didWithout
	}
	return f
}

func outcome(c *model.Call, kernel string) string {
	switch {
	case !c.Failed():
		return "returns NULL"
	case kernel != "" && c.Is(api.SetsArgument):
		return fmt.Sprintf("refuses an argument of %q with %s", kernel, c.Status.Error())
	case kernel != "" && c.Is(api.Launches):
		return fmt.Sprintf("refuses %q with %s", kernel, c.Status.Error())
	case kernel != "":
		return fmt.Sprintf("fails for %q with %s", kernel, c.Status.Error())
	}
	return "fails with " + c.Status.Error()
}

// Finish settles the severities, which depend on how the programs went on and ended.
func (a *Analysis) Finish() {
	for _, f := range a.failures {
		f.sayFollowers()
		switch {
		case f.foreign:
		case f.Kind == BuildFailed:
			f.concludeBuild()
		case f.harmed:
			f.Severity = finding.Warning
		default:
			f.concludeTrial()
		}
	}
}

// TakesNumber reports whether a kernel's parameter is a number, and whether that is known.
func (a *Analysis) TakesNumber(p *model.Process, kernel *model.Object, index int) (isNumber, known bool) {
	return explain.TakesNumber(history{a.processOf(p)}, kernel.Handle, uint64(index))
}

// ParameterName returns the name of a live kernel's parameter, or "".
func (a *Analysis) ParameterName(p *model.Process, kernel *model.Object, index int) string {
	return explain.ParameterName(history{a.processOf(p)}, kernel.Handle, uint64(index))
}

// IsOwn reports whether a kind of finding is made by this analysis.
func IsOwn(kind string) bool {
	return kind == RefusedCall || kind == NotPortable || kind == BuildFailed
}
