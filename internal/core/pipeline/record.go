package pipeline

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/evidence"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Progress says how much of a call's entry is in the trace.
type Progress uint8

// An entry is written in two parts, so that the call is on record before cleat follows any of its pointers.
const (
	NothingRecorded   Progress = iota
	ArgumentsRecorded          // the raw arguments
	EntryRecorded              // also the platform, and what the pointers lead to
)

// ProgressAfterEnter tells from the result of record.Lane.Enter how far it has got.
func ProgressAfterEnter(p *dispatch.Platform) Progress {
	if p == nil {
		return ArgumentsRecorded
	}
	return EntryRecorded
}

func (t *Thread) recordArguments(c *Call) {
	if c.Recorded == NothingRecorded {
		for lane := t.Lane; lane != nil; lane = lane.Twin {
			lane.Thread = t.Lane.Thread
			lane.Enter(c.ID, &c.Given, c.Site, lane.Now(), nil)
		}
		c.Recorded = ArgumentsRecorded
	}
	t.EntryOpen = c.Recorded == ArgumentsRecorded
}

// noInputs is a function whose pointers are not followed.
var noInputs api.Func

func (p *Pipeline) recordInputs(t *Thread, c *Call) {
	if c.Recorded == ArgumentsRecorded {
		f, platform := &api.Funcs[c.ID], uint32(0)
		if p.WildPointers && c.Verdict.Fault == check.NullHandle && f.Params[c.Verdict.Param].Shape != api.Array {
			f = &noInputs
		}
		if c.Platform != nil {
			platform = c.Platform.Number
		}
		t.Lane.Inputs(f, &c.Given, platform)
		c.Recorded, t.EntryOpen = EntryRecorded, false
	}
	if c.Provider != nil && c.Platform != nil && c.Provider.Driver != c.Platform.Driver {
		t.Lane.RemarkWord(c.ID, record.ProviderItem, uint64(c.Provider.Number), t.Lane.Now())
	}
}

// recordReturn first records what a reader will need to know about the call's outcome, and cannot learn from the calls.
func (p *Pipeline) recordReturn(t *Thread, c *Call, now uint64) {
	f := &api.Funcs[c.ID]
	if c.Status != api.CL_SUCCESS && c.owed&Stack == 0 && p.Unwind != nil {
		t.Lane.RemarkWord(c.ID, record.StackItem, p.Unwind(t, c), now)
	}
	if t.Region != 0 {
		t.Lane.RemarkWord(c.ID, record.RegionItem, t.Region, now)
	}
	switch {
	case c.Refused():
		words := c.Verdict.Words()
		t.Lane.Remark(c.ID, record.RefusedItem, record.Bytes(&words), now)
	case c.Platform == nil:
	case c.Status != api.CL_SUCCESS:
		t.Lane.RemarkBuildLog(t.Ask, c.Platform, c.ID, &c.Given, c.Status, c.Result, now)
		t.recordEvidence(c, now)
	case !ReturnIsEnough(c.ID):
		if f.Traits&api.Describe != 0 {
			t.Lane.DescribeCreated(t.Ask, &c.Platform.Entries, f, &c.Given, c.Result)
		}
		t.recordEvidence(c, now)
	case c.owed&DescribeUsed != 0 && !t.HasDescribed(c.ID, &c.Given):
		kind, param := usedObject(c.ID)
		*t.describedSlot(c.Given[param]) = c.Given[param]
		t.Lane.Describe(t.Ask, &c.Platform.Entries, kind, c.Given[param])
	}
	t.Lane.Return(c.ID, &c.Given, c.Status, c.Result, now)
}

// ReturnIsEnough reports whether a successful call needs nothing recorded but its return, so that a shortcut may do that.
// A host that plans DescribeUsed also asks [Thread.HasDescribed].
func ReturnIsEnough(id api.ID) bool {
	return api.Funcs[id].Traits&api.Describe == 0 && !evidence.Describes(id)
}

// recordEvidence asks the driver for the numbers that will explain a failed call, or the limits of a new object.
func (t *Thread) recordEvidence(c *Call, now uint64) {
	if data := evidence.Gather(t.Ask, c.Platform, c.ID, &c.Given, c.Status, c.Result); len(data) > 0 {
		t.Lane.Remark(c.ID, record.EvidenceItem, data, now)
	}
}

// usedObject returns the kind of object, and its parameter, without whose description a reader could not total a call.
func usedObject(id api.ID) (kind api.Object, param int8) {
	switch f := &api.Funcs[id]; {
	case id == api.SetKernelArg:
		return api.Kernel, 0
	case f.Traits&api.Launches != 0:
		return api.Kernel, 1
	case f.Moves.Image != api.None:
		return api.Mem, f.Moves.Image
	}
	return api.NoObject, 0
}

// HasDescribed reports whether the DescribeUsed step has nothing to do for a call.
func (t *Thread) HasDescribed(id api.ID, args *api.Args) bool {
	kind, param := usedObject(id)
	return kind == api.NoObject || *t.describedSlot(args[param]) == args[param]
}

func (t *Thread) describedSlot(handle uintptr) *uintptr {
	const goldenRatio = 0x9E3779B97F4A7C15 // multiplying by it spreads addresses over the top bits
	return &t.described[handle*goldenRatio>>57]
}
