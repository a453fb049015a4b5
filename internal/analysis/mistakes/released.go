package mistakes

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// checkLifetimes reports whether a call uses only objects that are alive.
func (p *process) checkLifetimes(c *model.Call) bool {
	certain := true
	if c.ID == api.SetKernelArg && len(c.Uses) > 1 && (c.Uses[1].AfterRelease || c.Uses[1].Platform != c.Uses[0].Platform) {
		var isNumber bool
		if isNumber, certain = p.takesNumber(c, int(c.Number("arg_index"))); isNumber {
			c.Uses = c.Uses[:1] // for the other checks too
		}
	}
	for i := range c.Uses {
		if u := &c.Uses[i]; u.AfterRelease && !p.mayBeNewObject(c) {
			p.usedAfterRelease(c, u.Object, u.Parameter(), certain || i == 0)
			return false
		}
	}
	if len(c.Pointers) > 0 && !p.checkPointers(c) {
		return false
	}
	if !c.Is(api.Launches) || c.Kernel == nil {
		return true
	}
	for i := range c.Kernel.Arguments {
		arg := &c.Kernel.Arguments[i]
		if arg.Object == nil || !arg.Object.DeletedBefore(c.Start) || p.mayBeNewObject(c) {
			continue
		}
		if arg.Form == model.PointerArgument {
			if p.AllocationAt(arg.Word) != nil { // another has taken its address
				continue
			}
			p.usedAfterFree(c, arg.Object, fmt.Sprintf("argument %d of %q, set by %s,", i, c.Kernel.Name, arg.Set), true)
			return false
		}
		if isNumber, certain := p.takesNumber(c, i); !isNumber {
			p.usedAfterRelease(c, arg.Object, fmt.Sprintf("argument %d of %q, set by %s,", i, c.Kernel.Name, arg.Set), certain)
			return false
		}
	}
	return true
}

// checkPointers reports whether a call uses only shared and unified memory that is alive.
func (p *process) checkPointers(c *model.Call) bool {
	for i, pointer := range c.Pointers {
		if !pointer.DeletedBefore(c.Start) || slices.Contains(c.Ended, pointer.Object) || p.MayHaveMissedObjects && c.Succeeded() {
			continue
		}
		// One side of a copy may be any memory of the host's, and malloc may have been given the address since.
		mayBeHosts := c.CopiesPointers() && c.Succeeded() && len(c.Pointers) == 2 && !c.Pointers[1-i].Ended()
		if mayBeHosts && (pointer.Address != pointer.Handle || c.Number("size") > pointer.Size) {
			continue
		}
		p.usedAfterFree(c, pointer.Object, pointer.Param.Name, !mayBeHosts)
		return false
	}
	return true
}

func (p *process) usedAfterFree(c *model.Call, o *model.Object, place string, certain bool) {
	f, isNew := p.findings.About(c, "use-after-release", finding.Error, fmt.Sprint(o.Kind, certain))
	if !isNew {
		return
	}
	verb := "uses"
	if f.NeedsWholeTrace, f.Fix = true, "free it after its last use"; c.Is(api.Frees) {
		verb, f.Fix = "frees", "free it only once"
	}
	f.Headline(c.Origin(), "%s memory that was already freed", verb)
	f.Say("%s points into %s", place, o)
	f.Say("It was freed by %s.", o.Released)
	if f.SayOutcome(c); !certain {
		p.doubtful = append(p.doubtful, doubt{f, "If malloc has since been given that address, nothing is wrong."})
	}
}

// doubt is a finding about a released object, and the words for why it may be no mistake.
type doubt struct {
	*draft.Finding
	words string
}

// takesNumber reports whether a parameter of a call's kernel is a number such as a ulong, which may equal a handle
// without being one. It also reports whether that is certain.
func (p *process) takesNumber(c *model.Call, index int) (isNumber, certain bool) {
	switch {
	case c.Refused() || c.Kernel == nil:
		return false, true
	case c.Succeeded() && p.Uses("--check"): // it has asked the driver
		return true, true
	}
	isNumber, certain = p.rules.TakesNumber(p.Process, c.Kernel, index)
	return isNumber, certain || !c.Succeeded()
}

// concludeLifetimes spares a program that has only perhaps passed a released object, if nothing went wrong afterwards.
func (p *process) concludeLifetimes() {
	for _, f := range p.doubtful {
		f.Say("%s", f.words)
		if !p.died && (p.Run() == nil || p.endedWell()) {
			f.Severity = finding.Note
		}
	}
}

// mayBeNewObject reports whether a released handle in a call may stand for a new object that the trace has not shown.
func (p *process) mayBeNewObject(c *model.Call) bool {
	// The callback of clLinkProgram can ask about the new program before the link has returned it.
	mayPrecedeLink := c.ID == api.GetProgramBuildInfo || c.ID == api.GetProgramInfo
	return c.Succeeded() && (p.MayHaveMissedObjects || mayPrecedeLink)
}

// usedAfterRelease takes the object, words for its place in the call, and whether the call certainly takes an object there.
func (p *process) usedAfterRelease(c *model.Call, o *model.Object, place string, certain bool) {
	f, isNew := p.findings.About(c, "use-after-release", finding.Error, fmt.Sprint(o.Kind, certain))
	if !isNew {
		return
	}
	f.NeedsWholeTrace, f.Rule = !c.Refused(), check.Released.Rule()
	if !certain {
		p.doubtful = append(p.doubtful, doubt{f, "The trace does not show the type of that parameter. If it is a number, such as a ulong, nothing is wrong."})
	}
	switch {
	case c.Is(api.Releases):
		f.Headline(c.Origin(), "releases %s that was already released", o.Noun())
		f.Fix = "release it once for its creation, and once for each retain"
	case c.Is(api.Launches) && o.Kind.Tracked() && o.Kind != api.Queue:
		f.Headline(c.Origin(), "launches a kernel whose argument was released")
		f.Rule = check.ReleasedArgument.Rule()
		f.Fix = "a kernel does not retain its arguments: release this one after the last launch, or set another"
	default:
		f.Headline(c.Origin(), "uses %s that was released", o.Noun())
		f.Fix = "release it after its last use, or retain it for as long as it is used"
	}
	f.Say("%s is %s", place, o)
	f.Say("It was released by %s.", o.Released)
	f.SayOutcome(c)
}
