package refusals

import (
	"cmp"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// object is what the analysis attaches to one of the model's objects.
type object struct {
	notes  explain.Notes
	source string // of a live program
	// failures has a program's failed build at index 0, or the failure to set each argument of a kernel.
	failures map[uint64]*failure
}

// maxSourceBytes bounds the sources that are kept. They name kernels' arguments where a driver will not.
const maxSourceBytes = 64 << 20

// given returns a call as package explain takes it.
func (p *process) given(c *model.Call, status api.Status) *explain.Call {
	call := &explain.Call{ID: c.ID, Args: c.Raw.Args, Status: status, Result: c.ResultHandle(), History: history{p}}
	call.Input = func(param int) ([]byte, bool) { return c.Raw.Captured(record.Item(param)) }
	call.Evidence, _ = c.Raw.Captured(record.EvidenceItem)
	call.Log, _ = c.Raw.Captured(record.LogItem)
	if c.Failed() {
		r := c.Refusal()
		call.Refusal = check.Verdict{Fault: r.Fault, Param: int8(r.Param), Handle: uintptr(r.Handle), Element: uintptr(r.Element)}
	}
	if platform := c.Platform(); platform != nil {
		call.Version = platform.APIVersion
	}
	return call
}

// learn notes what a call shows about its objects.
func (p *process) learn(c *model.Call) {
	explain.Learn(p.given(c, c.Status))
	switch {
	case c.Failed():
	case c.Is(api.Builds):
		p.noteBuild(c)
	case len(c.Made) == 0:
	case c.Func.Creates == api.Mem:
		p.noteAllocation(c)
	case c.ID == api.CreateProgramWithSource:
		if source, _ := c.Raw.Captured(record.Item(c.Func.Index("strings"))); p.sourceBytes+len(source) <= maxSourceBytes {
			p.objects.Of(c.Made[0]).source = string(source)
			p.sourceBytes += len(source)
		}
	}
}

func (p *process) dropSource(program *model.Object) {
	o := p.objects.Of(program)
	p.sourceBytes -= len(o.source)
	o.source, o.notes = "", explain.Notes{}
}

// history shows package explain the objects of a process.
type history struct{ p *process }

var functionIDs = func() map[*api.Func]api.ID {
	ids := map[*api.Func]api.ID{}
	for id := range model.Unknown {
		ids[&api.Funcs[id]] = id
	}
	return ids
}()

// live returns nil for a handle whose object has ended, or is of an unknown kind.
func (h history) live(handle uint64) *model.Object {
	o := h.p.Object(handle)
	if o == nil {
		h.p.DeviceOf(handle) // which makes the object for a platform or a root device
		o = h.p.Object(handle)
	}
	if o == nil || o.Ended() || o.Kind == api.NoObject {
		return nil
	}
	return o
}

func (h history) Object(handle uint64) (explain.Object, bool) {
	o := h.live(handle)
	if o == nil {
		return explain.Object{}, false
	}
	shown := explain.Object{Kind: o.Kind, Name: o.Name, Notes: &h.p.objects.Of(o).notes}
	if o.Made.Func != nil {
		shown.MadeBy, shown.Origin = functionIDs[o.Made.Func], &o.Made
	}
	if o.Kind == api.Device && o.Device != nil {
		shown.Name = o.Device.Name
	}
	if o.Parent != nil {
		shown.Parent = o.Parent.Handle
	}
	if o.Context != nil {
		shown.Context = o.Context.Handle
	}
	return shown, true
}

// hasScannedEnough keeps reading linear, however often a program with many objects fails.
func (h history) hasScannedEnough() bool { return h.p.scanned > 4*model.MaxObjects+16*int(h.p.Calls) }

func (h history) Live(kind api.Object) (handles []uint64, ok bool) {
	if h.hasScannedEnough() {
		return nil, false
	}
	var live []*model.Object
	for o := range h.p.Objects() {
		if h.p.scanned++; o.Kind == kind && !o.Ended() {
			live = append(live, o)
		}
	}
	slices.SortFunc(live, func(a, b *model.Object) int { return cmp.Compare(a.ID, b.ID) })
	for _, o := range live {
		handles = append(handles, o.Handle)
	}
	return handles, true
}

func (h history) Arguments(kernel uint64) (list []explain.Argument, ok bool) {
	o := h.live(kernel)
	if o == nil || !h.p.KnowsArguments(o) {
		return nil, false
	}
	list = make([]explain.Argument, len(o.Arguments))
	for i, a := range o.Arguments {
		list[i] = explain.Argument{Set: a.Form != model.UnsetArgument, Null: a.Form == model.LocalArgument, Size: a.Size}
		if a.Form == model.ObjectArgument && !a.Object.Ended() {
			list[i].Object = a.Object.Handle
		}
	}
	return list, true
}

func (h history) Source(program uint64) string {
	if o := h.live(program); o != nil {
		return h.p.objects.Of(o).source
	}
	return ""
}

func (h history) Allocation(address uint64) (start, size uint64, ok bool) {
	if o := h.p.AllocationAt(address); o != nil {
		return o.Handle, o.Size, true
	}
	return 0, 0, true
}

func (h history) Allocated(context uint64) uint64 {
	if o := h.live(context); o != nil {
		return o.BytesInUse
	}
	return 0
}

func (h history) Complete() bool {
	return !h.p.startsWithObjects && !h.p.MayHaveMissedObjects && h.p.source.Dropped() == 0
}
