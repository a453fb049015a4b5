package mistakes

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// checkLifetimes reports whether a call uses only objects that are alive.
func (p *process) checkLifetimes(c *model.Call) bool {
	for i := range c.Uses {
		if u := &c.Uses[i]; u.AfterRelease && !p.mayBeNewObject(c) {
			p.usedAfterRelease(c, u.Object, u.Parameter())
			return false
		}
	}
	if !c.Is(api.Launches) || c.Kernel == nil {
		return true
	}
	for i := range c.Kernel.Arguments {
		if arg := &c.Kernel.Arguments[i]; arg.Object != nil && arg.Object.DeletedBefore(c.Start) {
			p.usedAfterRelease(c, arg.Object, fmt.Sprintf("argument %d of %q, set by %s,", i, c.Kernel.Name, arg.Set))
			return false
		}
	}
	return true
}

// mayBeNewObject reports whether a released handle in a call may stand for a new object that the trace has not shown.
func (p *process) mayBeNewObject(c *model.Call) bool {
	// The callback of clLinkProgram can ask about the new program before the link has returned it.
	mayPrecedeLink := c.ID == api.GetProgramBuildInfo || c.ID == api.GetProgramInfo
	return c.Succeeded() && (p.MayHaveMissedObjects || mayPrecedeLink)
}

// usedAfterRelease takes the object, and words for its place in the call.
func (p *process) usedAfterRelease(c *model.Call, o *model.Object, place string) {
	f, isNew := p.findings.About(c, "use-after-release", finding.Error, o.Kind.String())
	if !isNew {
		return
	}
	f.NeedsWholeTrace = !c.Refused()
	switch {
	case c.Is(api.Releases):
		f.Headline(c.Origin(), "releases %s that was already released", o.Noun())
		f.Fix = "release it once for its creation, and once for each retain"
	case c.Is(api.Launches) && o.Kind.Tracked() && o.Kind != api.Queue:
		f.Headline(c.Origin(), "launches a kernel whose argument was released")
		f.Fix = "a kernel does not retain its arguments: release this one after the last launch, or set another"
	default:
		f.Headline(c.Origin(), "uses %s that was released", o.Noun())
		f.Fix = "release it after its last use, or retain it for as long as it is used"
	}
	f.Say("%s is %s", place, o)
	f.Say("It was released by %s.", o.Released)
	f.SayOutcome(c)
}
