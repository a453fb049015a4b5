package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// This file says what is missing from traces. All of it is known only once they have been read.

// Loss is calls that were not recorded, and why.
type Loss struct {
	Cause  string `json:"cause"`
	Reason string `json:"reason"` // a clause that can follow "because"
	Calls  uint64 `json:"calls,omitempty"`
	// Function is set, in place of Calls, if all calls of a function were passed on unseen.
	Function string `json:"function,omitempty"`
}

func (l Loss) String() string {
	if l.Function != "" {
		return fmt.Sprintf("the trace lacks any calls of %s, because %s", l.Function, l.Reason)
	}
	return fmt.Sprintf("the trace lacks %s, because %s", text.Count(l.Calls, "call"), l.Reason)
}

func (s *Source) losses() []Loss {
	list := []Loss{}
	for _, in := range s.inputs {
		add := func(cause record.Cause, calls uint64, function string) {
			name, reason := tracefile.Explain(cause)
			if slices.Contains(in.Flags, "--max-size") {
				reason = strings.TrimSuffix(reason, ", or use --max-size")
			}
			if i := slices.IndexFunc(list, func(l Loss) bool { return l.Cause == name && l.Function == function }); i >= 0 {
				list[i].Calls += calls
			} else if len(list) < maxGroups {
				list = append(list, Loss{name, reason, calls, function})
			}
		}
		for _, loss := range in.File.Losses() {
			add(loss.Cause, loss.Calls, "")
		}
		for _, p := range in.Processes {
			for _, n := range p.Notes {
				if n.Kind == record.UnrecordedNote {
					add(record.Cause(n.Number(record.CauseField)), 0, n.Text(record.NameField))
				}
			}
		}
	}
	return list
}

// CutArgument is an argument that pointed at more than a trace keeps.
type CutArgument struct {
	Parameter string `json:"parameter"`
	Bytes     uint64 `json:"bytes,omitempty"` // that it had, if that is known
	Kept      uint64 `json:"kept"`            // bytes from its start
}

func (a CutArgument) String() string {
	of := when(a.Bytes > 0, fmt.Sprint(" of ", a.Bytes))
	if a.Kept == 0 {
		return a.Parameter + of + when(a.Bytes > 0, " bytes") + " is left out"
	}
	return fmt.Sprintf("%s is cut to %d%s bytes", a.Parameter, a.Kept, of)
}

// CutArguments returns those of a call.
func CutArguments(c *model.Call) (list []CutArgument) {
	if !c.Raw.HasCuts {
		return nil
	}
	for _, cut := range c.Raw.Cuts() {
		name := "an argument"
		if cut.Param < uint64(len(c.Func.Params)) {
			name = c.Func.Params[cut.Param].Name
		}
		list = append(list, CutArgument{name, cut.Bytes, cut.Kept})
	}
	return list
}

// Cut totals the calls from one site that had the same argument cut. Its sizes are those of the largest.
type Cut struct {
	Function string `json:"function"`
	Site     string `json:"site,omitempty"`
	Calls    uint64 `json:"calls"`
	CutArgument
}

func (c Cut) String() string {
	return fmt.Sprintf("in %s of %s%s, %s, because it is larger than a trace keeps", text.Count(c.Calls, "call"), c.Function, at(c.Site), c.CutArgument)
}

type cutKey struct{ Function, Site, Parameter string }

func (k cutKey) coarser() cutKey { return cutKey{Function: k.Function, Parameter: k.Parameter} }

type cutTally struct{ Calls, Bytes, Kept uint64 }

func (t *cutTally) merge(other *cutTally) {
	if t.Calls == 0 || other.Bytes > t.Bytes {
		t.Bytes, t.Kept = other.Bytes, other.Kept
	}
	t.Calls += other.Calls
}

func (s *Source) countCuts(c *model.Call) {
	if c.Kind == model.Executed {
		return
	}
	for _, cut := range CutArguments(c) {
		s.cuts.at(cutKey{c.Func.Name, c.Origin().Place(), cut.Parameter}).merge(&cutTally{1, cut.Bytes, cut.Kept})
	}
}

func (s *Source) listCuts() []Cut {
	list := []Cut{}
	for k, t := range s.cuts.all {
		list = append(list, Cut{cmp.Or(k.Function, others), k.Site, t.Calls, CutArgument{k.Parameter, t.Bytes, t.Kept}})
	}
	return list
}

// Warnings says which traces are cut short or damaged.
func (s *Source) Warnings() []string {
	warnings := []string{}
	for _, in := range s.inputs {
		for _, warning := range in.File.Warnings() {
			warnings = append(warnings, in.path+": "+warning)
		}
		if in.badTotals {
			warnings = append(warnings, in.path+": the totals in the trace are damaged, and were left out")
		}
	}
	return warnings
}

// Whole reports whether no call is missing from the traces.
func (s *Source) Whole() bool {
	return s.trimmed() == 0 && len(s.losses()) == 0 && len(s.Warnings()) == 0
}

// Dropped returns the number of calls that were lost or trimmed away.
func (s *Source) Dropped() (n uint64) {
	for _, in := range s.inputs {
		n += in.File.Dropped()
	}
	return n
}

func (s *Source) trimmed() (n uint64) {
	for _, in := range s.inputs {
		n += in.File.Trimmed()
	}
	return n
}

// Gaps returns a sentence for each thing that a log or an export of the traces lacks, apart from the Warnings.
func (s *Source) Gaps() (notices []string) {
	for _, in := range s.inputs {
		if in.File.HasTotals() {
			notices = append(notices, in.path+" has totals but no calls, because of --summary-only")
		}
	}
	return append(notices, gaps(s.trimmed(), s.losses(), s.listCuts())...)
}

// Gaps returns a sentence for each thing that the totals lack, apart from the Warnings.
func (s *Summary) Gaps() []string { return gaps(s.Trimmed, s.Losses, s.Cuts) }

func gaps(trimmed uint64, losses []Loss, cuts []Cut) (notices []string) {
	if trimmed > 0 {
		notices = append(notices, text.Count(trimmed, "earlier call")+" made way for these, because of --max-size")
	}
	return slices.Concat(notices, firstFew(losses, "loss"), firstFew(cuts, "cut"))
}

func firstFew[T fmt.Stringer](items []T, noun string) (lines []string) {
	const shown = 20
	for _, item := range items[:min(len(items), shown)] {
		lines = append(lines, item.String())
	}
	if len(items) > shown {
		lines = append(lines, "cleat report --json lists "+text.Count(len(items)-shown, "more "+noun))
	}
	return lines
}
