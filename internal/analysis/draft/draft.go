// Package draft collects the findings of several analyses while they read a trace, and folds repeats into one.
package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// maxPerKind is how many findings of one kind are told apart. Further ones are only counted.
const maxPerKind = 50

// Finding is a finding that an analysis may still change.
type Finding struct {
	finding.Finding
	// NeedsWholeTrace drops the finding if calls are missing from the trace, because that could have misled it.
	NeedsWholeTrace bool
	// Calls, unless 0, becomes the Count. It is for a finding that sums up many calls, and is no repeat of itself.
	Calls int

	leftOut int // findings of its kind beyond maxPerKind
}

// Headline begins the message as a compiler would, with the place and the function.
func (f *Finding) Headline(at model.Origin, format string, args ...any) {
	headline := at.Func.Name + " " + fmt.Sprintf(format, args...)
	f.Site = at.Place()
	if f.Site != "" {
		headline = f.Site + ": " + headline
	}
	f.Say("%s", headline)
}

// Say adds a line to the message.
func (f *Finding) Say(format string, args ...any) {
	if f.Message != "" {
		f.Message += "\n"
	}
	f.Message += fmt.Sprintf(format, args...)
}

// SayList adds a heading and indented lines under it, unless there are no lines.
func (f *Finding) SayList(heading string, lines []string) {
	if len(lines) > 0 {
		f.Say("%s\n  %s", heading, strings.Join(lines, "\n  "))
	}
}

// SayOutcome adds a line that tells how a call ended.
func (f *Finding) SayOutcome(c *model.Call) {
	switch {
	case c.Kind != model.Returned:
		f.Say("The call never returned.")
	case c.Refused():
		f.Say("cleat refused the call with %s.", c.Status.Error())
	case c.Succeeded():
		f.Say("The driver accepted the call, but what follows is undefined.")
	default:
		f.Say("The call returned %s.", c.Status.Error())
	}
}

// subject is what makes two findings the same, even in different processes.
type subject struct {
	kind, detail string
	function     *api.Func
	site         model.Site
}

// List holds findings in the order in which they were first made. The zero value is ready to use.
type List struct {
	// IsDeaf is set while the analyses read calls that the user has not asked about. Findings are then never shown.
	IsDeaf bool
	// BlamesRoutine is set once there is a finding about a launch, or about the setting of an argument: the calls that the model may take for routine.
	BlamesRoutine bool

	all       []*Finding
	bySubject map[subject]*Finding
	byKind    map[string][]*Finding
}

// About is At for a call, which it marks as reported.
func (l *List) About(c *model.Call, kind, severity, detail string) (f *Finding, isNew bool) {
	c.Reported = true
	return l.At(c.Origin(), kind, severity, detail)
}

// At counts a finding. Those with the same origin, kind and detail fold into one, which is an error if any of them is.
// The caller writes the message and the fix if the finding is new. Past maxPerKind, the caller gets a finding that is never shown.
func (l *List) At(at model.Origin, kind, severity, detail string) (f *Finding, isNew bool) {
	if l.IsDeaf {
		return &Finding{Finding: finding.Finding{Kind: kind, Severity: severity}}, false
	}
	l.BlamesRoutine = l.BlamesRoutine || at.Func != nil && at.Func.Traits&(api.SetsArgument|api.Launches) != 0
	s := subject{kind: kind, detail: detail, function: at.Func}
	if site := at.Site(); site != nil {
		s.site = *site
	}
	if known := l.bySubject[s]; known != nil {
		known.Count++
		if severity == finding.Error {
			known.Severity = severity
		}
		return known, false
	}
	f = &Finding{Finding: finding.Finding{Kind: kind, Severity: severity, Site: at.Place(), Count: 1}}
	if l.bySubject == nil {
		l.bySubject, l.byKind = map[subject]*Finding{}, map[string][]*Finding{}
	}
	// Notes have a limit of their own, so that a program that probes a lot cannot hide its errors.
	group := kind
	if severity == finding.Note {
		group += " note"
	}
	if len(l.byKind[group]) == maxPerKind {
		l.byKind[group][maxPerKind-1].leftOut++
		return f, false
	}
	for _, frame := range at.Callers() {
		f.Stack = append(f.Stack, frame.AsFrame())
	}
	l.bySubject[s], l.byKind[group], l.all = f, append(l.byKind[group], f), append(l.all, f)
	return f, true
}

// Any reports whether some finding so far meets a condition.
func (l *List) Any(condition func(*Finding) bool) bool { return slices.ContainsFunc(l.all, condition) }

// Final returns the findings as users see them.
func (l *List) Final(traceIsWhole bool) (final []finding.Finding) {
	for _, original := range l.all {
		f := *original
		if f.NeedsWholeTrace && !traceIsWhole {
			continue
		}
		if f.Count > 1 {
			headline, _, _ := strings.Cut(f.Message, "\n")
			f.Message = fmt.Sprintf("%s (%d times)%s", headline, f.Count, f.Message[len(headline):])
		}
		f.Count = cmp.Or(f.Calls, f.Count)
		if f.leftOut > 0 {
			f.Say("%d more of this kind, at other places, are left out.", f.leftOut)
		}
		final = append(final, f.Finding)
	}
	return final
}
