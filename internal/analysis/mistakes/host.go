package mistakes

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// checkHostRange explains a transfer that --check refused because of its host pointer.
func (p *process) checkHostRange(c *model.Call) {
	refusal := c.Refusal()
	if refusal.Fault != check.BadHostRange || refusal.Param >= uint64(len(c.Func.Params)) {
		return
	}
	f, isNew := p.findings.About(c, "bad-host-pointer", finding.Error, "")
	if !isNew {
		return
	}
	f.Rule = check.BadHostRange.Rule()
	access := "mapped"
	if c.Func.Moves.Direction == api.Read {
		access = "writable"
	}
	f.Headline(c.Origin(), "is given host memory that is not all %s", access)
	f.Say("%s should lead to %d bytes at %#x, but only the first %d are %s.",
		c.Func.Params[refusal.Param].Name, refusal.Size, refusal.Handle, refusal.Element, access)
	f.SayOutcome(c)
	f.Fix = "check that the size is in bytes, that the allocation is as large, and that it has not been freed"
}
