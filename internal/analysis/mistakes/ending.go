package mistakes

import (
	"fmt"
	"slices"
	"time"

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
	poll        poll
}

func (p *process) remember(c *model.Call) {
	p.latestCall = c.Start
	if c.Kind == model.InFlight {
		p.inFlight = append(p.inFlight, c.Clone())
	}
	if c.Kind == model.InFlight || p.mayHaveDied {
		p.threads.add(c)
	}
	if c.ID == api.GetEventInfo || p.poll.count > 0 {
		p.poll.add(c)
	}
}

// checkFork takes a call of a forked child. Platforms can be listed without the driver's threads, so those calls are spared.
func (p *process) checkFork(c *model.Call) {
	severity := finding.Warning
	switch {
	case c.Kind == model.InFlight:
		severity = finding.Error
	case c.Func.Creates == api.NoObject && (c.Func.Route == api.None || c.Func.Params[c.Func.Route].Object == api.Platform):
		return
	}
	p.forkIsReported = true
	if f, isNew := p.findings.About(c, "used-after-fork", severity, ""); isNew {
		f.Headline(c.Origin(), "is called in a forked child of a process that had used OpenCL")
		f.Say("Process %d was forked from %d. It has none of the driver's threads, so calls may hang, fail or crash.", p.PID, p.Parent.PID)
		f.Fix = `fork before the first OpenCL call, or exec in the child; in Python, use multiprocessing.set_start_method("spawn")`
	}
}

// Signals by their numbers on Linux, which is where cleat trace runs.
var (
	faultSignals = map[int]string{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}
	stopSignals  = map[int]string{1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM", 24: "SIGXCPU"}
)

const (
	sigkill = 9
	// A shell exits with this plus the signal that ended its child.
	signalStatus = 128
	// The program timeout exits with this when it has stopped its child.
	timeoutStatus = 124
)

// fate is how a run ended.
type fate struct {
	kind     fateKind
	words    string // that follow "the program"
	severity string // of a crash
	bySignal bool   // so some process is to blame, even if none was in a call
}

type fateKind uint8

const (
	unknownFate fateKind = iota // the trace has no run, or the run has not ended
	exited                      // with 0
	failed                      // with another status
	stopped                     // on request
	killed
	faulted
)

func fateOf(run *model.Run) fate {
	if run == nil {
		return fate{unknownFate, "ended, or still is,", finding.Warning, false}
	}
	withStatus := fmt.Sprint("ended with status ", run.Status)
	switch signal := run.Status - signalStatus; {
	case faultSignals[signal] != "":
		return fate{faulted, "died of " + faultSignals[signal], finding.Error, true}
	case run.Signal == sigkill:
		return fate{killed, "died of SIGKILL", finding.Error, true}
	case stopSignals[run.Signal] != "":
		return fate{stopped, "was stopped by " + stopSignals[run.Signal], finding.Warning, true}
	case run.Signal != 0:
		return fate{killed, fmt.Sprint("died of signal ", run.Signal), finding.Error, true}
	case signal == sigkill:
		return fate{killed, withStatus, finding.Error, false}
	case stopSignals[signal] != "" || run.Status == timeoutStatus:
		return fate{stopped, withStatus, finding.Warning, false}
	case run.Status != 0:
		return fate{failed, withStatus, finding.Error, false}
	}
	return fate{exited, "ended, or still is,", finding.Warning, false}
}

// concludeRuns explains how each process has ended. A trace does not say which process got a run's signal,
// so it is taken to be those that were in a call, or else the one that called last.
func (a *Analysis) concludeRuns() {
	blamed := map[*model.Run]*process{}
	for _, p := range a.processes {
		other := blamed[p.Run()]
		if other == nil || other.inFlight == nil && (p.inFlight != nil || p.latestCall > other.latestCall) {
			blamed[p.Run()] = p
		}
	}
	for _, p := range a.processes {
		end := fateOf(p.Run())
		switch {
		case p.concludeWaits(end):
		case end.kind == exited:
			// Other threads may be anywhere when a program exits. A callback may exit, or leave its call by an exception.
			if !p.HasCallbacks && slices.ContainsFunc(p.inFlight, p.isOnMainThread) {
				p.crash(end)
			}
		case p.inFlight != nil || end.bySignal && blamed[p.Run()] == p:
			p.crash(end)
		}
	}
}

func (p *process) isOnMainThread(c *model.Call) bool { return c.TID == p.PID }
