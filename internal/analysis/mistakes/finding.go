package mistakes

import (
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/tracer"
)

// maxPerKind is how many findings of one kind are told apart. Any further ones count as repeats of the last.
const maxPerKind = 50

// subject is what makes two findings the same, even in different processes.
type subject struct {
	kind, detail string
	id           api.ID
	site         tracer.Site
}

type draft struct {
	kind, severity string
	lines          []string
	fix            string
	times, others  int
	// needsWhole says that calls which are missing from the trace could have misled it.
	needsWhole bool
}

// find counts a finding about a call. It returns the finding to be filled in if it is the first of its subject, and otherwise nil.
func (a *Analysis) find(kind, severity string, at origin, detail string) *draft {
	s := subject{kind: kind, detail: detail, id: at.id}
	if at.site != nil {
		s.site = *at.site
	}
	if f := a.folded[s]; f != nil {
		if f.times++; severity == isError {
			f.severity = severity
		}
		return nil
	}
	if a.perKind[kind] == maxPerKind {
		a.folded[subject{kind: kind}].others++
		return nil
	}
	f := &draft{kind: kind, severity: severity, times: 1}
	a.folded[s], a.findings = f, append(a.findings, f)
	if a.perKind[kind]++; a.perKind[kind] == maxPerKind {
		a.folded[subject{kind: kind}] = f
	}
	return f
}

// headline begins a finding as a compiler would, with its place and the function.
func (f *draft) headline(at origin, format string, args ...any) {
	place := ""
	if at.site != nil {
		place = at.site.String() + ": "
	}
	f.say("%s%s %s", place, api.Funcs[at.id].Name, fmt.Sprintf(format, args...))
}

func (f *draft) say(format string, args ...any) {
	f.lines = append(f.lines, fmt.Sprintf(format, args...))
}

func (f *draft) final() finding.Finding {
	if f.times > 1 {
		f.lines[0] += fmt.Sprintf(" (%d times)", f.times)
	}
	if f.others > 0 {
		f.say("%d more of this kind, at other places, are left out.", f.others)
	}
	return finding.Finding{Kind: f.kind, Severity: f.severity, Message: strings.Join(f.lines, "\n"), Fix: f.fix}
}
