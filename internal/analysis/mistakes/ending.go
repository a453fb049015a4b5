package mistakes

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/tracer"
)

const (
	lastCalls    = 3
	maxThreads   = 256
	shownThreads = 8
)

// ending is what a process did last.
type ending struct {
	mayHaveDied, died bool
	latest            time.Duration
	threads           map[int]*thread
	thread            *thread
	inFlight          []*tracer.Event
	launching         *draft // holds the lines about a launch that is in flight
}

type thread struct {
	id    int
	calls [lastCalls]tracer.Event
	count int
}

func (t *thread) last() *tracer.Event { return &t.calls[(t.count-1)%lastCalls] }

func (p *process) remember(c *call) {
	if p.latest = c.Start; !c.raw.Returned {
		kept := new(tracer.Event)
		c.CopyTo(kept)
		if p.inFlight = append(p.inFlight, kept); c.f.Traits&api.Launches != 0 {
			p.launching = new(draft)
			p.launching.describeLaunch(c, p.lookUp(c.raw.Args[1]))
		}
	} else if !p.mayHaveDied {
		return
	}
	if p.thread == nil || p.thread.id != c.TID {
		if p.thread = p.threads[c.TID]; p.thread == nil {
			p.addThread(c.TID)
		}
	}
	c.CopyTo(&p.thread.calls[p.thread.count%lastCalls])
	p.thread.count++
}

func (p *process) addThread(id int) {
	if p.threads == nil {
		p.threads = map[int]*thread{}
	} else if len(p.threads) == maxThreads {
		for _, t := range p.recentThreads()[maxThreads/2:] {
			delete(p.threads, t.id)
		}
	}
	p.thread = &thread{id: id}
	p.threads[id] = p.thread
}

// recentThreads puts those that are in a call first.
func (p *process) recentThreads() []*thread {
	return slices.SortedFunc(maps.Values(p.threads), func(a, b *thread) int {
		return cmp.Or(cmp.Compare(b.last().Kind, a.last().Kind), cmp.Compare(b.last().Start, a.last().Start))
	})
}

func (p *process) checkFork(c *call) {
	if p.Parent == nil {
		return
	}
	severity := map[bool]string{true: isWarning, false: isError}[c.raw.Returned]
	if f := p.find("used-after-fork", severity, c.origin(), ""); f != nil {
		f.headline(c.origin(), "is called in a forked child of a process that had used OpenCL")
		f.say("Process %d was forked from %d. It has none of the driver's threads, so calls may hang, fail or crash.", p.PID, p.Parent.PID)
		f.fix = `fork before the first OpenCL call, or exec in the child; in Python, use multiprocessing.set_start_method("spawn")`
	}
}

// signals names those that end programs, by their numbers on Linux, where traces with runs are made. The first six are faults.
var signals = []struct {
	number int
	name   string
}{{4, "SIGILL"}, {5, "SIGTRAP"}, {6, "SIGABRT"}, {7, "SIGBUS"}, {8, "SIGFPE"}, {11, "SIGSEGV"}, {9, "SIGKILL"}, {1, "SIGHUP"}, {2, "SIGINT"}, {3, "SIGQUIT"}, {13, "SIGPIPE"}, {14, "SIGALRM"}, {15, "SIGTERM"}}

// death says how a run ended, if by a signal. A shell passes on its child's fault as 128 plus the signal.
func death(run *tracer.Run) (how, severity string) {
	for i, s := range signals {
		switch {
		case run == nil:
		case i < 6 && run.Status == 128+s.number, s.name == "SIGKILL" && run.Signal == s.number:
			return "died of " + s.name, isError
		case run.Signal == s.number:
			return "was stopped by " + s.name, isWarning
		}
	}
	if run != nil && run.Signal != 0 {
		return fmt.Sprintf("died of signal %d", run.Signal), isError
	}
	return "", ""
}

// concludeRuns blames a signal on the processes that were in a call, or else on the one that called last.
func (a *Analysis) concludeRuns() {
	blamed := map[*tracer.Run]*process{}
	for _, p := range a.order {
		if other := blamed[p.run()]; other == nil || other.inFlight == nil && (p.inFlight != nil || p.latest > other.latest) {
			blamed[p.run()] = p
		}
	}
	for _, p := range a.order {
		how, severity := death(p.run())
		inMain := slices.ContainsFunc(p.inFlight, func(e *tracer.Event) bool { return e.TID == p.PID })
		switch run := p.run(); {
		case how != "" && (p.inFlight != nil || blamed[run] == p):
			p.crash(how, severity)
		case p.inFlight != nil && run != nil && run.Status != 0:
			p.crash(fmt.Sprintf("ended with status %d", run.Status), isError)
		case p.inFlight != nil && (run == nil || inMain):
			p.crash("ended, or still is,", isWarning)
		}
	}
}

func (p *process) crash(how, severity string) {
	p.died = true
	var at origin
	where := "outside any OpenCL call"
	if p.inFlight != nil {
		e := p.inFlight[len(p.inFlight)-1]
		id, _ := api.Find(e.Function)
		at = origin{id, e.Site()}
		if where = "in " + at.String(); e.Platform() != nil {
			where += fmt.Sprintf(", on %q", e.Platform().Name)
		}
	}
	f := p.find("crash", severity, at, how)
	if f == nil {
		return
	}
	f.say("the program %s %s", how, where)
	if p.launching != nil {
		f.lines = append(f.lines, p.launching.lines...)
	}
	threads := p.recentThreads()
	for _, t := range threads[:min(len(threads), shownThreads)] {
		f.say("The last calls of thread %d:", t.id)
		for i := max(t.count-lastCalls, 0); i < t.count; i++ {
			f.say("  %s", report.NewCall(&t.calls[i%lastCalls]))
		}
	}
	if len(threads) > shownThreads {
		f.say("and those of %s, which cleat log shows", text.Count(len(threads)-shownThreads, "more thread"))
	}
	suspects, _ := p.suspects()
	if suspects != nil {
		f.say("Launches that were not seen to finish:\n%s", strings.Join(suspects, "\n"))
	}
	for _, platform := range p.Platforms {
		f.say("Loaded: %s", driver(platform))
	}
	f.fix = p.adviseOnCrash(suspects != nil || p.launching != nil)
}

func driver(platform *tracer.Platform) string {
	version := platform.Version
	if len(platform.Devices) > 0 {
		version += ", driver " + platform.Devices[0].DriverVersion
	}
	return fmt.Sprintf("%q (%s), %s", platform.Name, version, platform.Library)
}

func (p *process) adviseOnCrash(launched bool) string {
	if slices.ContainsFunc(p.findings, func(f *draft) bool { return f.severity == isError && f.kind != "crash" }) {
		return "mend the errors above first\nTo have calls refused that would crash: " + p.again("trace", "--check")
	}
	advice := "have calls refused that would crash: " + p.again("trace", "--check")
	if launched {
		advice += "\nTo pin it on one launch: " + p.again("trace", "--sync") +
			"\nTo find a bad access by its source line, install Oclgrind: " + p.again("run", "--platform", "oclgrind")
	}
	for _, platform := range p.Platforms {
		if len(p.Platforms) > 1 {
			advice += "\nTo run with no other driver loaded: " + p.again("trace", "--platform", platform.Name)
		}
	}
	return advice
}
