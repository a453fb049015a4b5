package mistakes

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
)

func (p *process) checkHostRange(c *call) {
	words := c.refusal()
	if check.Fault(words[0]) != check.BadHostRange || words[1] >= uint64(len(c.f.Params)) {
		return
	}
	if f := p.find("bad-host-pointer", isError, c.origin(), ""); f != nil {
		access := map[bool]string{true: "writable", false: "mapped"}[c.f.Moves.Direction == api.Read]
		f.headline(c.origin(), "is given host memory that is not all %s", access)
		f.say("%s should lead to %d bytes at %#x, but only the first %d are %s.", c.f.Params[words[1]].Name, words[4], words[2], words[3], access)
		f.say("%s", c.outcome())
		f.fix = "check that the size is in bytes, that the allocation is as large, and that it has not been freed"
	}
}
