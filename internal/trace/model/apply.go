package model

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// role is what the model has to do for the calls of one function. It is derived from the API table.
type role struct {
	// effect applies a call that has succeeded, apart from its outputs and its command. It may be nil.
	effect   func(*Process, *Call)
	uses     api.ParamSet // the parameters that may hold handles
	outputs  api.ParamSet // those that receive handles
	pointers api.ParamSet // see pointerParams
	kernel   int8         // the parameter that is a kernel, or api.None
	image    int8         // the parameter that is an image whose pixels are counted, or api.None
	onQueue  bool         // the first parameter is a queue
	// affectsNames is set if the call makes or ends an object other than an event.
	affectsNames bool
}

var roles [Unknown + 1]role

func init() {
	roles[Unknown] = role{kernel: api.None, image: api.None}
	for id := range Unknown {
		f := &api.Funcs[id]
		r := role{effect: effectOf(id), image: f.Moves.Image, pointers: pointerParams(f)}
		r.kernel = int8(slices.IndexFunc(f.Params, func(p api.Param) bool { return p.Object == api.Kernel && p.Shape == api.Value }))
		r.onQueue = len(f.Params) > 0 && f.Params[0].Object == api.Queue
		r.affectsNames = f.Creates != api.NoObject && f.Creates != api.Event || f.Traits&(api.Retains|api.Releases) != 0 && f.Params[0].Object != api.Event
		r.affectsNames = r.affectsNames || f.Traits&(api.Allocates|api.Frees) != 0
		if f.Route != api.None {
			r.uses = f.Peers | f.Lists | 1<<f.Route
		}
		for i, p := range f.Params {
			if f.Outputs&(1<<i) != 0 && p.Object != api.NoObject {
				r.outputs |= 1 << i
				r.affectsNames = r.affectsNames || p.New && p.Object != api.Event
			}
		}
		roles[id] = r
	}
}

func effectOf(id api.ID) func(*Process, *Call) {
	switch f := &api.Funcs[id]; {
	case f.Creates != api.NoObject:
		return (*Process).createResult
	case f.Traits&api.Builds != 0:
		return (*Process).build
	case f.Traits&api.Retains != 0:
		return (*Process).retain
	case f.Traits&api.Releases != 0:
		return (*Process).release
	case f.Traits&api.SetsArgument != 0:
		return (*Process).setArgument
	case f.Traits&api.Allocates != 0:
		return (*Process).allocate
	case f.Traits&api.Frees != 0:
		return (*Process).free
	case id == api.GetExtensionFunctionAddress || id == api.GetExtensionFunctionAddressForPlatform:
		return (*Process).fetchFunction
	case strings.HasPrefix(f.Name, "clCommand") && f.Traits&api.Marker == 0:
		return (*Process).recordCommand
	case id == api.EnqueueCommandBufferKHR:
		return (*Process).enqueueBatch
	case slices.ContainsFunc(f.Params, isCallback):
		return (*Process).lendToCallback
	}
	return progressEffectOf(id)
}

func isCallback(p api.Param) bool { return strings.HasPrefix(p.Name, "pfn_") }

// begin counts a call, and clears what the Call holds about the one before.
func (p *Process) begin(c *Call) {
	p.Calls++
	c.Uses, c.Made, c.Pointers, c.direction = c.Uses[:0], c.Made[:0], c.Pointers[:0], c.Func.Moves.Direction
	c.Queue, c.Kernel, c.image, c.Launch, c.Batch, c.BatchCommands, c.Phase, c.Overwritten = nil, nil, nil, 0, nil, 0, nil, nil
}

// apply finds the objects of a call, and then changes them as the call did.
func (p *Process) apply(c *Call) {
	r := &roles[c.ID]
	p.begin(c)
	if len(p.phases) > 0 {
		id, _ := c.Raw.Word(record.RegionItem)
		c.Phase = p.phases[id]
	}
	if r.pointers != 0 {
		if p.findPointers(c, r.pointers); c.CopiesPointers() {
			c.direction = c.directionOfCopy()
		}
	}
	if r.onQueue {
		c.Queue = p.queueOf(c)
	}
	if c.Is(api.Builds) && c.ID != api.LinkProgram && c.Raw.Args[0] != 0 && p.Object(c.Raw.Args[0]) == nil {
		p.addUnseen(c.Raw.Args[0], api.Program) // so that its builds can be told from those of others
	}
	if r.kernel != api.None {
		c.Kernel = p.objectOfKind(c.Raw.Args[r.kernel], api.Kernel)
		if c.Is(api.Launches) && c.Kernel != nil && !c.Failed() && c == &p.trace.call { // and not one that will come again
			c.Launch = p.nextLaunch(c.Kernel)
		}
	}
	if r.image != api.None {
		c.image = p.Object(c.Raw.Args[r.image])
	}
	if !p.model.NamesOnly || r.affectsNames {
		p.findUses(c, r.uses)
		if c.Succeeded() || c.Kind == Returned && c.Func.Yields(c.Status, uintptr(c.ResultHandle())) {
			p.applyEffects(c, r)
		} else if c.Kind != Returned {
			p.applyUnreturned(c)
		}
	}
	if c.Is(api.Enqueues) && c.Succeeded() {
		p.executions.await(c)
	}
}

func (p *Process) applyEffects(c *Call, r *role) {
	if r.effect != nil {
		r.effect(p, c)
	}
	for set := r.outputs; set != 0; set = set.Rest() {
		if param := set.First(); c.Raw.Args[param] != 0 {
			p.applyOutput(c, param)
		}
	}
	if c.Is(api.Enqueues) {
		p.enqueue(c)
	}
}

// applyUnreturned takes a call that is in flight or was abandoned. It may have had its effect, so nothing
// that would follow from the lack of that effect can be held against the program.
func (p *Process) applyUnreturned(c *Call) {
	switch subject := c.subject(); {
	case c.ID == api.SetUserEventStatus:
		p.setUserEvent(c)
	case c.Is(api.Waits) || c.Blocks() || c.ID == api.Flush || c.ID == api.ReleaseCommandQueue || c.Is(api.Enqueues) && p.Uses("--sync"):
		c.flushQueues()
	case c.Is(api.Releases) && subject != nil:
		subject.Uncounted = true
	case c.Func.Creates != api.NoObject && c.Kind == Abandoned: // its callback may have been given the object
		p.MayHaveMissedObjects = true
	}
	if c.ID != Unknown {
		p.lendToCallback(c)
	}
}

func (p *Process) fetchFunction(c *Call) {
	name, _ := c.Raw.Captured(record.Item(len(c.Func.Params) - 1))
	_, known := api.Find(string(name))
	if c.ResultHandle() != 0 && !known && check.MayCreate(string(name)) {
		p.MayHaveMissedObjects = true
	}
}

// lendToCallback takes a call that may register a callback. The driver can pass an object to that callback
// after the program has released it, so later uses of the object are no mistake.
func (p *Process) lendToCallback(c *Call) {
	var args api.Args
	for i, arg := range c.Raw.Args {
		args[i] = uintptr(arg)
		p.HasCallbacks = p.HasCallbacks || arg != 0 && isCallback(c.Func.Params[i]) && c.Func.Creates != api.Context
	}
	if subject := c.subject(); subject != nil && check.Lends(c.ID, &args) {
		subject.lent = true
	}
}
