package mistakes

import (
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/hang"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// longWait is how long a wait for a device must have lasted to be suspect. A correct program is in a shorter one most of the time.
const longWait = time.Second

// poll is a loop that asks for the status of one event, and has not seen it finish.
type poll struct {
	first model.Call
	count int
	last  time.Duration
}

func (l *poll) add(c *model.Call) {
	status, polled := c.EventStatus()
	continues := l.count > 0 && c.TID == l.first.TID
	switch {
	case !polled:
		if continues && c.ID != api.Flush && c.ID != api.GetEventInfo {
			l.count = 0
		}
	case status <= api.CL_COMPLETE:
		l.count = 0
	case continues && c.First(api.Event) == l.first.First(api.Event):
		l.count, l.last = l.count+1, c.Start
	default:
		c.CopyTo(&l.first)
		l.count, l.last = 1, c.Start
	}
}

// lastedUntil reports whether the loop was long, and still going on at some time.
func (l *poll) lastedUntil(end time.Duration) bool {
	return l.count > 2 && end-l.first.Start >= longWait && end-l.last < longWait
}

// concludeWaits explains the waits within which a process has ended. It reports whether they account for that end.
func (p *process) concludeWaits(end fate) (explained bool) {
	calls := p.inFlight
	if p.poll.lastedUntil(p.End()) {
		calls = append(slices.Clip(calls), &p.poll.first)
	}
	for _, c := range calls {
		wait := hang.Of(c)
		if wait == nil || c.Kind != model.InFlight && len(c.Awaits()) == 0 {
			continue
		}
		lasted := max(p.End()-c.Start, 0)
		severity := p.judgeWait(wait, lasted, end.kind)
		if severity == "" {
			continue
		}
		p.reportWait(wait, lasted, severity, end)
		if end.kind != faulted && (end.kind != exited || p.isOnMainThread(c)) {
			explained, p.died = true, true
		}
	}
	// A program that has ended by itself may have crashed in another thread's call.
	mayHaveCrashed := end.kind == failed || end.kind == unknownFate
	return explained && (!mayHaveCrashed || !slices.ContainsFunc(p.inFlight, func(c *model.Call) bool { return hang.Of(c) == nil }))
}

// judgeWait returns the severity of a wait, or "" if the program's end is more likely a crash of the driver.
func (p *process) judgeWait(wait *hang.Wait, lasted time.Duration, end fateKind) string {
	blocked, long := wait.Cause == hang.UserEvent, lasted >= longWait
	switch {
	case end == faulted && blocked && long: // a watchdog may have aborted, or another thread has crashed
		return finding.Note
	case end == faulted:
		return ""
	case end == exited && !p.isOnMainThread(wait.Call): // a program need not stop its workers before it exits
		return finding.Note
	case blocked || long || end == killed:
		return finding.Warning
	case end == stopped || end == exited:
		return finding.Note
	}
	return ""
}

func (p *process) reportWait(wait *hang.Wait, lasted time.Duration, severity string, end fate) {
	f, isNew := p.findings.At(wait.Call.Origin(), hang.Kind, severity, fmt.Sprint(severity, wait.Cause))
	if !isNew {
		return
	}
	words := text.Duration(lasted)
	if run := p.Run(); run == nil {
		words = "at least " + words
	} else if !slices.Equal(run.Command, p.Command) { // a child may have ended before the run did
		words = "up to " + words
	}
	f.Finding = wait.Finding(words)
	f.Severity = severity
	switch end.kind {
	case unknownFate:
		f.Say("The trace ends there: the program has ended, or is still waiting.")
	case exited:
		f.Say("The program exited with 0 while thread %d was waiting.", wait.Call.TID)
	default:
		f.Say("The program %s while thread %d was waiting.", end.words, wait.Call.TID)
	}
	if wait.Cause == hang.Device && (end.kind == failed || end.kind == unknownFate) {
		f.Say("A kernel that faults on a CPU can end a program in this way too.")
	}
	if wait.Cause == hang.Device && wait.Call.Is(api.Waits|api.Enqueues) && len(p.unfinishedLaunches()) > 1 {
		f.Fix += p.suggest("To see which launch it is", "--sync")
	}
}
