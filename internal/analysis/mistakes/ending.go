package mistakes

import (
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// ending is what a process did last.
type ending struct {
	// mayHaveDied is false if the program exited with 0. Its last calls are then not worth the time to copy them.
	mayHaveDied bool
	died        bool
	latestCall  time.Duration
	threads     threads
	inFlight    []*model.Call
}

func (p *process) remember(c *model.Call) {
	p.latestCall = c.Start
	if c.Kind == model.InFlight {
		p.inFlight = append(p.inFlight, c.Clone())
	}
	if c.Kind == model.InFlight || p.mayHaveDied {
		p.threads.add(c)
	}
}

// checkFork takes a process's first call.
func (p *process) checkFork(c *model.Call) {
	if p.Parent == nil {
		return
	}
	severity := finding.Warning
	if c.Kind == model.InFlight {
		severity = finding.Error
	}
	if f, isNew := p.findings.About(c, "used-after-fork", severity, ""); isNew {
		f.Headline(c.Origin(), "is called in a forked child of a process that had used OpenCL")
		f.Say("Process %d was forked from %d. It has none of the driver's threads, so calls may hang, fail or crash.", p.PID, p.Parent.PID)
		f.Fix = `fork before the first OpenCL call, or exec in the child; in Python, use multiprocessing.set_start_method("spawn")`
	}
}

// Signals by their numbers on Linux, which is where cleat trace runs.
var (
	faultSignals = map[int]string{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
	stopSignals  = map[int]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM"}
)

const sigkill = 9

// death says how a run ended, if that was by a signal.
func death(run *model.Run) (how, severity string) {
	switch {
	case run == nil:
	case faultSignals[run.Status-128] != "": // a shell passes on its child's fault in this way too
		return "died of " + faultSignals[run.Status-128], finding.Error
	case run.Signal == sigkill:
		return "died of SIGKILL", finding.Error
	case stopSignals[run.Signal] != "":
		return "was stopped by " + stopSignals[run.Signal], finding.Warning
	case run.Signal != 0:
		return fmt.Sprintf("died of signal %d", run.Signal), finding.Error
	}
	return "", ""
}

// concludeRuns blames a run's signal on its processes that were in a call, or else on the one that called last.
func (a *Analysis) concludeRuns() {
	blamed := map[*model.Run]*process{}
	for _, p := range a.processes {
		other := blamed[p.Run()]
		if other == nil || other.inFlight == nil && (p.inFlight != nil || p.latestCall > other.latestCall) {
			blamed[p.Run()] = p
		}
	}
	for _, p := range a.processes {
		run := p.Run()
		how, severity := death(run)
		inMainThread := slices.ContainsFunc(p.inFlight, func(c *model.Call) bool { return c.TID == p.PID })
		switch {
		case how != "" && (p.inFlight != nil || blamed[run] == p):
			p.crash(how, severity)
		case p.inFlight != nil && run != nil && run.Status != 0:
			p.crash(fmt.Sprintf("ended with status %d", run.Status), finding.Error)
		case p.inFlight != nil && (run == nil || inMainThread):
			p.crash("ended, or still is,", finding.Warning)
		}
	}
}

func (p *process) crash(how, severity string) {
	p.died = true
	var at model.Origin
	where := "outside any OpenCL call"
	if p.inFlight != nil {
		c := p.inFlight[len(p.inFlight)-1]
		at = c.Origin()
		where = "in " + at.String()
		if c.Platform() != nil {
			where += fmt.Sprintf(", on %q", c.Platform().Name)
		}
	}
	f, isNew := p.findings.At(at, "crash", severity, how)
	if !isNew {
		return
	}
	f.Say("the program %s %s", how, where)
	launching := false
	for _, c := range slices.Backward(p.inFlight) {
		if c.Is(api.Launches) {
			launching = true
			for _, line := range describeLaunch(c) {
				f.Say("%s", line)
			}
			break
		}
	}
	p.threads.sayLastCalls(f)
	f.SayList("Launches that were not seen to finish:", p.unfinishedLaunches())
	for _, platform := range p.Platforms {
		f.Say("Loaded: %s", describeDriver(platform))
	}
	f.Fix = p.adviseOnCrash(launching || len(p.BusyQueues()) > 0)
}

func describeDriver(platform *model.Platform) string {
	version := platform.Version
	if len(platform.Devices) > 0 {
		version += ", driver " + platform.Devices[0].DriverVersion
	}
	return fmt.Sprintf("%q (%s), %s", platform.Name, version, platform.Library)
}

func (p *process) adviseOnCrash(launched bool) string {
	if p.findings.Any(func(f *draft.Finding) bool { return f.Severity == finding.Error && f.Kind != "crash" }) {
		return "mend the errors above first\nTo have calls refused that would crash: " + p.rerun("trace", "--check")
	}
	advice := "have calls refused that would crash: " + p.rerun("trace", "--check")
	if launched {
		advice += "\nTo pin it on one launch: " + p.rerun("trace", "--sync") +
			"\nTo find a bad access by its source line, install Oclgrind: " + p.rerun("run", "--platform", "oclgrind")
	}
	for _, platform := range p.Platforms {
		if len(p.Platforms) > 1 {
			advice += "\nTo run with no other driver loaded: " + p.rerun("trace", "--platform", platform.Name)
		}
	}
	return advice
}
