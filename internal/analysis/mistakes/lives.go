package mistakes

import (
	"fmt"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
)

const (
	// maxHistory is how many ended objects are remembered.
	maxHistory = 1 << 15
	// maxObjects is how many live objects are followed, in all processes. Only a leak comes near it.
	maxObjects   = 1 << 18
	maxArguments = 1 << 19
)

// lives follows a process's objects.
type lives struct {
	byHandle map[uint64]*object
	cache    [64]*object
	scratch  []use
	blind    bool // see check.MayCreate
}

// grave outlasts its object, whose memory an event at the same address takes over.
type grave struct {
	of     *process
	object *object
	born   uint64
}

// checkLives reports whether a call uses only objects that are alive. Calls that overlap in time prove nothing.
func (p *process) checkLives(c *call, uses []use) bool {
	for i, u := range uses {
		again := i == 0 && c.f.Traits&api.Releases != 0
		if u.references == 0 && (u.ended() || again && !u.root) && u.since < c.Start && (!p.blind && !c.mayPrecedeLink() || !c.succeeded()) {
			p.usedAfterRelease(c, u.object, u.name(), again)
			return false
		}
	}
	if c.f.Traits&api.Launches == 0 {
		return true
	}
	if k := first(uses, api.Kernel); k != nil && k.kernel != nil {
		for i, arg := range k.kernel.args {
			if arg.object != nil && arg.object.ended() && arg.object.since < c.Start {
				p.usedAfterRelease(c, arg.object, fmt.Sprintf("argument %d of %q, set by %s,", i, k.kernel.name, arg.set), false)
				return false
			}
		}
	}
	return true
}

// mayPrecedeLink reports whether this may be the callback of a link, which can get the new program before the caller does.
func (c *call) mayPrecedeLink() bool {
	return c.id == api.GetProgramBuildInfo || c.id == api.GetProgramInfo
}

func (p *process) usedAfterRelease(c *call, o *object, name string, again bool) {
	f := p.find("use-after-release", isError, c.origin(), o.kind.String())
	if f == nil {
		return
	}
	f.needsWhole = !c.refused()
	switch {
	case again:
		f.headline(c.origin(), "releases %s%s that was already released", check.Article(o.kind), o.kind)
		f.fix = "release it once for its creation, and once for each retain"
	case c.f.Traits&api.Launches != 0 && o.kind.Tracked() && o.kind != api.Queue:
		f.headline(c.origin(), "launches a kernel whose argument was released")
		f.fix = "a kernel does not retain its arguments: release this one after the last launch, or set another"
	default:
		f.headline(c.origin(), "uses %s%s that was released", check.Article(o.kind), o.kind)
		f.fix = "release it after its last use, or retain it for as long as it is used"
	}
	f.say("%s is %s", name, o)
	f.say("It was released by %s.", o.released)
	f.say("%s", c.outcome())
}

// noteLives learns from a call that has succeeded.
func (p *process) noteLives(c *call, uses []use) {
	var subject *object
	if len(uses) > 0 && uses[0].param == &c.f.Params[max(c.f.Route, 0)] || c.id == api.CreateContext && len(uses) > 0 {
		subject = uses[0].object
	}
	switch {
	case c.f.Creates != api.NoObject:
		result, _ := c.raw.Word(record.ResultItem)
		if o := p.create(c, result, c.f.Creates, subject); o != nil {
			p.describe(c, o, uses)
		}
	case c.id == api.GetExtensionFunctionAddress || c.id == api.GetExtensionFunctionAddressForPlatform:
		name, _ := c.raw.Captured(record.Item(len(c.f.Params) - 1))
		result, _ := c.raw.Word(record.ResultItem)
		_, known := api.Find(string(name))
		p.blind = p.blind || result != 0 && !known && check.MayCreate(string(name))
	case subject == nil || subject.root:
	case c.f.Traits&api.Retains != 0:
		p.change(subject, 1, 0, 0)
	case c.f.Traits&api.Releases != 0 && subject.references > 0:
		subject.released = c.origin()
		p.change(subject, -1, 0, c.Start+c.Duration)
	case c.f.Traits&api.SetsArgument != 0:
		p.setArgument(c, subject.kernel, uses[1:])
	case c.f.Traits&api.Signals != 0 || c.id == api.SetEventCallback:
		var args api.Args
		for i, arg := range c.raw.Args {
			args[i] = uintptr(arg)
		}
		subject.lent = subject.lent || check.Lends(c.id, &args)
		p.noteBuild(c)
	}
	for set := c.f.Outputs; set != 0; set = set.Rest() {
		if i := set.First(); c.raw.Args[i] != 0 && c.f.Params[i].Object != api.NoObject {
			p.noteOutputs(c, i, subject)
		}
	}
}

func (p *process) noteOutputs(c *call, i int, subject *object) {
	param := &c.f.Params[i]
	// Without a count, the rest of the caller's array comes too.
	uncertain := param.Other != api.None && c.raw.Args[param.Other] == 0
	for _, handle := range c.words(i) {
		if !param.New {
			if o := p.rootObject(handle); o != nil && o.root {
				o.made = c.origin()
			}
		} else if old := p.lookUp(handle); !uncertain || old == nil || old.ended() {
			if o := p.create(c, handle, param.Object, subject); o != nil {
				o.uncertain = uncertain
			}
		}
	}
}

// create takes over the references of an object that seems to be at the address still: its release has yet to return.
func (p *process) create(c *call, handle uint64, kind api.Object, parent *object) *object {
	o, references := p.lookUp(handle), int32(1)
	if o != nil && !o.ended() && !o.root {
		references += o.references
		o.references, o.lent = o.references+1, false
		p.change(o, -o.references, 0, c.Start)
	}
	if handle == 0 || p.objects >= maxObjects {
		p.forget(o)
		return nil
	}
	if o == nil || o.kind != api.Event || !o.ended() {
		o = new(object)
		p.byHandle[handle], *p.cached(handle) = o, o
	}
	*o = object{handle: handle, kind: kind, platform: c.Platform(), made: c.origin(), born: p.calls, references: references}
	p.objects++
	if parent != nil {
		if o.platform, o.device = parent.platform, parent.device; !parent.root && !parent.ended() {
			o.parent = parent
			parent.holders++
		}
		if parent.queue != nil && kind == api.Event {
			o.queue, o.size = parent.queue, parent.queue.launches
		}
	}
	if kind == api.Kernel {
		o.kernel = new(kernel)
	}
	return o
}

// describe fills in what the call that made an object tells about it.
func (p *process) describe(c *call, o *object, uses []use) {
	for _, u := range uses {
		if u.kind == api.Device && (o.device == nil || o.kind == api.Queue) {
			o.device = u.device
		}
		// It may hold these too.
		u.lent = u.lent || !u.root && !u.ended() && u.param.Shape != api.Value
	}
	switch o.kind {
	case api.Context:
		p.noteContext(c, o, uses)
	case api.Queue:
		o.queue = &queue{device: o.device, platform: o.platform}
	case api.Kernel:
		if c.id == api.CreateKernel {
			o.kernel.name = c.Arg("kernel_name").Text()
		} else if source := first(uses, api.Kernel); source != nil && source.kernel != nil {
			if o.kernel.name = source.kernel.name; p.growArguments(o.kernel, len(source.kernel.args)) {
				copy(o.kernel.args, source.kernel.args)
			}
		}
	case api.Mem:
		if i := c.f.Index("size"); i != api.None {
			o.size = c.raw.Args[i]
		} else if c.id == api.CreateSubBuffer {
			o.size = c.Arg("buffer_create_info").Field("size").Uint()
		}
	}
}

// change counts references and holders. An object that ends lets go of its parent.
func (p *process) change(o *object, references, holders int32, now time.Duration) {
	wasEnded := o.ended()
	o.references, o.holders, o.since = o.references+references, o.holders+holders, max(o.since, now)
	switch {
	case wasEnded && !o.ended():
		p.objects++
	case !wasEnded && o.references == 0 && o.holders == 0:
		if p.objects--; o.kernel != nil {
			p.arguments, o.kernel.args = p.arguments-len(o.kernel.args), nil
		}
		if !o.lent {
			p.bury(o)
		} else if p.forget(o); o.parent != nil { // nothing tells when it ends, or lets go
			o.parent.lent = true
		}
		if parent := o.parent; parent != nil {
			o.parent = nil
			p.change(parent, 0, -1, now)
		}
	}
}

func (p *process) bury(o *object) {
	if len(p.history) < maxHistory {
		p.history = append(p.history, grave{p, o, o.born})
		return
	}
	if old := p.history[p.oldest]; old.object.born == old.born && old.object.ended() {
		old.of.forget(old.object)
	}
	p.history[p.oldest], p.oldest = grave{p, o, o.born}, (p.oldest+1)%maxHistory
}

func (p *process) forget(o *object) {
	if o != nil && p.byHandle[o.handle] == o {
		delete(p.byHandle, o.handle)
		*p.cached(o.handle) = nil
	}
}
