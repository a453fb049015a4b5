package mistakes

import (
	"encoding/binary"
	"fmt"
	"iter"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/tracer"
)

// object is a handle from its creation until its address is used again, or it drops out of the history.
type object struct {
	handle   uint64
	platform *tracer.Platform
	device   *tracer.Device
	parent   *object // which it keeps alive
	made     origin
	released origin        // by the call that took the program's last reference
	since    time.Duration // when that call returned, or if later, the one that ended it
	born     uint64        // after how many calls
	size     uint64        // of a buffer; of an event, its queue's launches so far
	kernel   *kernel
	queue    *queue

	references, holders int32
	kind                api.Object
	lent                bool // see check.Lends
	root                bool // a platform or a root device
	uncertain           bool // the trace does not tell whether the driver made it
}

func (o *object) ended() bool { return o.references == 0 && o.holders == 0 && !o.lent && !o.root }

// String says what the object is, whose, and where it came from.
func (o *object) String() string {
	what := fmt.Sprintf("%s%s (%#x)", check.Article(o.kind), o.kind, o.handle)
	switch {
	case o.kind == api.Platform:
		what = fmt.Sprintf("the platform %q", o.platform.Name)
	case o.kind == api.Device && o.device != nil:
		what = fmt.Sprintf("the %s %q", o.device.Type, o.device.Name)
	case o.kernel != nil && o.kernel.name != "":
		what = fmt.Sprintf("the kernel %q", o.kernel.name)
	case o.kind == api.Mem && o.size > 0:
		what = fmt.Sprintf("a buffer of %s (%#x)", text.Bytes(o.size), o.handle)
	}
	if o.device != nil && o.kind != api.Device {
		what += fmt.Sprintf(" on %q", o.device.Name)
	}
	if o.platform != nil && o.kind != api.Platform {
		what += fmt.Sprintf(" of %q", o.platform.Name)
	}
	if o.root && o.made.site == nil {
		return what
	}
	return what + ", from " + o.made.String()
}

// use is an object in a call's arguments.
type use struct {
	*object
	param   *api.Param
	element int
}

func (u use) name() string {
	switch u.param.Shape {
	case api.Array:
		return fmt.Sprintf("%s[%d]", u.param.Name, u.element)
	case api.Properties:
		return "CL_CONTEXT_PLATFORM"
	case api.One:
		return u.param.Name + "->buffer"
	}
	return u.param.Name
}

// words yields a captured array.
func (c *call) words(param int) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		data, _ := c.raw.Captured(record.Item(param))
		for i := 0; 8*i+8 <= len(data) && yield(i, binary.LittleEndian.Uint64(data[8*i:])); i++ {
		}
	}
}

// property returns the value of a key in a captured list, or 0.
func (c *call) property(param int, key uint64) uint64 {
	found := false
	for i, word := range c.words(param) {
		if found {
			return word
		}
		found = i%2 == 0 && word == key
	}
	return 0
}

// uses lists the known objects that a call is given, in the order of its parameters. The list lasts until the next call.
func (p *process) uses(c *call) []use {
	p.scratch = p.scratch[:0]
	if c.f.Route == api.None {
		return nil
	}
	for set := c.f.Peers | c.f.Lists | 1<<c.f.Route; set != 0; set = set.Rest() {
		i := set.First()
		switch param := &c.f.Params[i]; {
		case c.raw.Args[i] == 0:
		case param.Shape == api.Value:
			p.use(param, 0, c.raw.Args[i])
		case param.Shape == api.Array:
			for j, handle := range c.words(i) {
				p.use(param, j, handle)
			}
		case param.Shape == api.Properties:
			p.use(param, 0, c.property(i, api.CL_CONTEXT_PLATFORM))
		case param.Shape == api.One:
			for j, word := range c.words(i) {
				if 8*uintptr(j) == unsafe.Offsetof(api.ImageDesc{}.Buffer) {
					p.useEmbedded(param, word)
				}
			}
		case c.raw.Args[param.Count] == 8:
			word, _ := c.raw.Word(record.Item(i))
			p.useEmbedded(param, word)
		}
	}
	return p.scratch
}

func (p *process) use(param *api.Param, element int, handle uint64) {
	o := p.lookUp(handle)
	if o == nil && param.Object <= api.Device {
		o = p.rootObject(handle)
	}
	if o != nil {
		p.scratch = append(p.scratch, use{o, param, element})
	}
}

// useEmbedded takes bytes that may as well be a number.
func (p *process) useEmbedded(param *api.Param, word uint64) {
	if o := p.lookUp(word); o != nil && o.kind.Tracked() {
		p.scratch = append(p.scratch, use{o, param, 0})
	}
}

func (p *process) lookUp(handle uint64) *object {
	cached := p.cached(handle)
	if *cached == nil || (*cached).handle != handle {
		o := p.byHandle[handle]
		if o == nil {
			return nil
		}
		*cached = o
	}
	return *cached
}

func (p *process) cached(handle uint64) **object { return &p.cache[handle*0x9E3779B97F4A7C15>>58] }

// rootObject returns the platform or the device that has a handle, or nil.
func (p *process) rootObject(handle uint64) *object {
	o := p.byHandle[handle]
	for _, platform := range p.Platforms {
		if o == nil && platform.Handle == handle {
			o = &object{handle: handle, kind: api.Platform, platform: platform, root: true}
		}
		for _, d := range platform.Devices {
			if o == nil && d.Handle == handle {
				o = &object{handle: handle, kind: api.Device, platform: platform, device: d, root: true}
			}
		}
	}
	if o != nil {
		p.byHandle[handle] = o
	}
	return o
}

// first returns the first of the uses that has a kind, or nil.
func first(uses []use, kind api.Object) *object {
	for _, u := range uses {
		if u.kind == kind {
			return u.object
		}
	}
	return nil
}
