// Package hang says what a call is waiting for. Reports use it for a program that has ended within a wait,
// and [Watch] for one that is still waiting.
package hang

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Kind is that of the findings.
const Kind = "hang"

// Cause is what holds a wait up, as far as the trace shows.
type Cause uint8

// The causes.
const (
	Device    Cause = iota // nothing in the program: the device or the driver has not finished
	Unflushed              // a command in a queue that nobody has flushed
	UserEvent              // a user event that nobody has set
)

// Wait is a call that is waiting for commands or events.
type Wait struct {
	Call  *model.Call
	Cause Cause

	awaited []*model.Awaited
	culprit *model.Awaited // unless the cause is Device
}

// Of returns the wait of a call that has not returned, or of a query that has found an event unfinished.
// It returns nil if the call is no wait.
func Of(c *model.Call) *Wait {
	waits := c.Is(api.Waits) || c.Blocks() || c.ID == api.GetEventInfo && c.Kind == model.Returned || c.Is(api.Enqueues) && c.Process.Uses("--sync")
	mayWait := c.ID == api.ReleaseCommandQueue // some drivers finish the queue first
	if !waits && !mayWait {
		return nil
	}
	w := &Wait{Call: c, awaited: c.Awaits()}
	if i := slices.IndexFunc(w.awaited, func(a *model.Awaited) bool { return a.UserEvent != nil }); i >= 0 {
		w.Cause, w.culprit = UserEvent, w.awaited[i]
	} else if !waits {
		return nil
	} else if i := slices.IndexFunc(w.awaited, func(a *model.Awaited) bool { return a.Unflushed }); i >= 0 {
		w.Cause, w.culprit = Unflushed, w.awaited[i]
	}
	return w
}

// Finding explains the wait, as a warning. It is given words for how long the wait has lasted, such as "at least 1.50 s".
func (w *Wait) Finding(lasted string) finding.Finding {
	f := finding.Finding{Kind: Kind, Severity: finding.Warning, Site: w.Call.Origin().Place(), Count: 1}
	var subject string
	var lines []string
	switch w.Cause {
	case UserEvent:
		subject, lines = "a user event that nobody has set", w.chain()
		f.Fix = "call clSetUserEventStatus on that event before the wait, or from another thread; where the work is given up, set a negative status"
	case Unflushed:
		subject = "a command in a queue that nobody has flushed"
		lines = append(w.chain(), fmt.Sprintf("Its queue is from %s. A driver need not start a command before a flush; if this one has, the command is still running.",
			w.culprit.Queue.Object.Made))
		f.Fix = "call clFlush on that queue after the enqueue, before another queue or a loop of queries waits for the event"
	default:
		subject, lines, f.Fix = w.explainDevice()
	}
	if w.Call.Process.MayLackCalls() {
		lines = append(lines, "Calls are missing from the trace, and one of them may have set an event or flushed a queue.")
	}
	verb := "waited"
	if w.Call.ID == api.GetEventInfo {
		verb = "polled"
	}
	headline := fmt.Sprintf("%s has %s %s for %s", w.Call.Func.Name, verb, lasted, subject)
	if f.Site != "" {
		headline = f.Site + ": " + headline
	}
	f.Message = strings.Join(slices.Insert(lines, 0, headline), "\n")
	return f
}

// shownLinks is how many links of a chain are shown at each of its ends.
const shownLinks = 5

// chain returns a line for each link from the call to the culprit.
func (w *Wait) chain() (lines []string) {
	for a := w.culprit; a != nil; a = a.By {
		start := "which waits for"
		if a.By == nil {
			start = "It waits for"
		} else if a.ByOrder {
			start = "which is queued behind"
		}
		var what string
		if a.UserEvent != nil {
			what = fmt.Sprintf("the user event (%#x) from %s", a.UserEvent.Handle, a.UserEvent.Made)
		} else {
			what = a.Command.String()
		}
		lines = append(lines, start+" "+what+",")
	}
	lines[0] = strings.TrimSuffix(lines[0], ",") + "."
	slices.Reverse(lines)
	if hidden := len(lines) - 2*shownLinks; hidden > 1 {
		lines = slices.Replace(lines, shownLinks, shownLinks+hidden, "which leads through "+text.Count(hidden, "more command")+" to one")
	}
	return lines
}

// explainDevice takes a wait that nothing in the program is known to hold up.
func (w *Wait) explainDevice() (subject string, lines []string, fix string) {
	var commands []model.Command
	for _, a := range w.awaited {
		commands = append(commands, *a.Command)
	}
	if w.Call.Is(api.Enqueues) {
		commands = append(commands, w.Call.Command())
	}
	var kernels []string
	for i := range commands {
		if k := commands[i].Kernel; k != nil && !slices.Contains(kernels, k.Name) {
			kernels = append(kernels, k.Name)
		}
	}
	const driverFix = "check that no callback blocks or calls a wait, since drivers finish commands on the thread that runs callbacks; else try another driver"
	if len(commands) == 0 {
		return "the driver", []string{"The trace shows no unfinished command that it waits for."}, driverFix
	}
	lines = []string{"These commands were not seen to finish:"}
	for _, line := range model.DescribeCommands(commands, "command") {
		lines = append(lines, "  "+line)
	}
	lines = append(lines, "No user event and no missing flush is seen to hold them back, so one is still running, or the driver is stuck.")
	switch len(kernels) {
	case 0:
		return "the device to finish its commands", lines, driverFix
	case 1:
		subject = fmt.Sprintf("the kernel %q to finish", kernels[0])
	default:
		subject = fmt.Sprintf("the launches of %d kernels to finish", len(kernels))
	}
	return subject, lines, "if it should not take so long, look in the kernel for a loop that does not end, " +
		"a barrier that only some work-items reach, or a spin on another work-group's result"
}
