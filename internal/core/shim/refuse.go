//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
)

func (t *thread) refuse(c *call, verdict *check.Verdict) outcome {
	if t.recording {
		words := verdict.Words()
		t.lane.Remark(c.id, record.RefusedItem, record.Bytes(&words), t.lane.Now())
	}
	if line := t.explainOnce(c.id, verdict.Fault); line != nil {
		verdict.Explain(line.Add(" was refused with ", api.StatusName(verdict.Status), ": "), c.id, &c.args, c.platform)
		say(line)
	}
	return outcome{0, api.Funcs[c.id].Fail(&c.args, verdict.Status)}
}

// explained has a bit for each fault of each entry point that the user has been told about.
var explained [api.NumFuncs]uint32

// explainOnce begins a message with a function's name, or returns nil if it has been given before.
func (t *thread) explainOnce(id api.ID, fault check.Fault) *bare.Line {
	changing.Lock()
	before := explained[id]
	explained[id] |= 1 << fault
	changing.Unlock()
	if before&(1<<fault) != 0 {
		return nil
	}
	t.line = bare.Line{}
	return t.line.Add("cleat: ", api.Funcs[id].Name)
}
