package model

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
)

// add makes an object the one that its handle stands for.
//
// Calls come in the order in which they returned, so another thread can get a handle before the release that freed it
// has come. The old object then ends here, and the new one takes over its references for that release to drop.
func (p *Process) add(o *Object, now time.Duration) {
	if old := p.Object(o.Handle); old != nil && !old.Root {
		o.References += old.References
		old.References = 0
		old.changedAt = max(old.changedAt, now)
		if old.Unseen {
			p.uncount(old)
		}
		p.retireIfEnded(old)
	}
	p.objects.put(o)
	p.count(o)
}

// count counts an object against the limit. Past the limit it goes into the history, and so is forgotten in time.
func (p *Process) count(o *Object) {
	if p.model.live[o.Kind] < MaxObjects {
		p.model.live[o.Kind]++
		o.counted = true
	} else {
		o.Uncounted = true
		p.model.remember(p, o)
	}
}

func (p *Process) uncount(o *Object) {
	if o.counted {
		p.model.live[o.Kind]--
		o.counted = false
	}
}

// AtLimit reports whether MaxObjects objects of a kind are alive, so that further ones are not counted.
func (p *Process) AtLimit(kind api.Object) bool { return p.model.live[kind] >= MaxObjects }

func (p *Process) retain(c *Call) {
	o := p.Object(c.Raw.Args[0])
	if o == nil || o.Root || o.Unseen {
		return
	}
	if o.Ended() {
		p.count(o)
	}
	o.References++
}

func (p *Process) release(c *Call) {
	o := p.Object(c.Raw.Args[0])
	if o == nil || o.References == 0 {
		return
	}
	if o.Kind == api.Queue && o.Queue != nil {
		o.Queue.flush()
	}
	o.References--
	o.changedAt = max(o.changedAt, c.End())
	if o.References == 0 {
		o.Released = c.Origin()
		p.retireIfEnded(o)
	}
}

// retireIfEnded drops an ended object's hold on its parent. That may end the parent too, and so on upwards.
func (p *Process) retireIfEnded(o *Object) {
	for o.Ended() {
		if o.counted {
			p.uncount(o)
			p.model.remember(p, o)
		}
		p.model.arguments -= len(o.Arguments)
		o.Arguments = nil
		if o.retired { // the program has retained it after its end
			return
		}
		p.retire(o)
		parent := o.Parent
		if parent == nil {
			return
		}
		parent.children--
		parent.changedAt = max(parent.changedAt, o.changedAt)
		parent.lent = parent.lent || o.lent // the trace does not show when the driver deletes a lent object
		o = parent
	}
}

func (p *Process) retire(o *Object) {
	if o.retired = true; o.Kind == api.CommandBuffer {
		p.dropBatch(o)
	}
	if o.Context != nil && o.Context != o {
		o.Context.BytesInUse -= o.BytesInUse
	}
	p.trace.call.Ended = append(p.trace.call.Ended, o)
}

// free ends the shared or unified memory that a call frees, now or in a command.
func (p *Process) free(c *Call) {
	param := int(c.Func.Freed)
	if c.Func.Params[param].Shape == api.Value {
		p.freeAt(c, c.Raw.Args[param])
		return
	}
	for _, address := range c.Words(param) {
		p.freeAt(c, address)
	}
	p.lendToCallback(c)
}

func (p *Process) freeAt(c *Call, address uint64) {
	if o := p.allocations[address]; o != nil {
		o.References--
		if o.References == 0 {
			o.Released, o.changedAt = c.Origin(), c.End()
			// A callback that is to free the memory gets it after this call.
			o.lent = c.Number("pfn_free_func") != 0
			p.endAllocation(o)
			p.rememberFreed(o)
		}
	}
}

func (p *Process) endAllocation(o *Object) {
	o.References = 0
	p.retire(o)
	delete(p.allocations, o.Handle)
	p.addresses.remove(o)
	p.model.allocations--
}
