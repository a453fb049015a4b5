package model

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// Use is an object in a call's arguments.
type Use struct {
	*Object
	Param   *api.Param
	Element int32 // within an array
	// AfterRelease is set if the driver was free to delete the object before the call began,
	// or if the call releases an object to which the program held no reference.
	AfterRelease bool
}

// Parameter names the place of the object in the call, such as "event_wait_list[2]".
func (u Use) Parameter() string {
	switch u.Param.Shape {
	case api.Array:
		return fmt.Sprintf("%s[%d]", u.Param.Name, u.Element)
	case api.Properties:
		return "CL_CONTEXT_PLATFORM"
	case api.One:
		return u.Param.Name + "->buffer"
	}
	return u.Param.Name
}

// findUses looks up the handles in a call's arguments.
func (p *Process) findUses(c *Call, params api.ParamSet) {
	for ; params != 0; params = params.Rest() {
		i := params.First()
		switch param := &c.Func.Params[i]; {
		case c.Raw.Args[i] == 0:
		case param.Shape == api.Value:
			p.addUse(c, param, 0, c.Raw.Args[i])
		case param.Shape == api.Array:
			for element, handle := range c.Words(i) {
				p.addUse(c, param, element, handle)
			}
		case param.Shape == api.Properties:
			p.addUse(c, param, 0, c.Property(i, api.CL_CONTEXT_PLATFORM))
		case param.Shape == api.One:
			p.addEmbeddedUse(c, param, uint64(c.imageDesc(i).Buffer))
		case c.Raw.Args[param.Count] == 8: // a kernel argument of the size of a handle
			word, _ := c.Raw.Word(record.Item(i))
			p.addEmbeddedUse(c, param, word)
		}
	}
}

func (p *Process) addUse(c *Call, param *api.Param, element int, handle uint64) {
	o := p.Object(handle)
	if o == nil && param.Object <= api.Device {
		o = p.objectOrRoot(handle)
	}
	if o == nil || o.Unseen {
		return
	}
	afterRelease := false
	if o.References == 0 && !o.Root {
		afterRelease = o.DeletedBefore(c.Start) || c.Is(api.Releases) && o.changedAt < c.Start
	}
	c.Uses = append(c.Uses, Use{o, param, int32(element), afterRelease})
}

// addEmbeddedUse takes eight bytes of a kernel argument or of an image's description. They count as a use only if
// they equal the handle of a memory object, a sampler or a queue.
func (p *Process) addEmbeddedUse(c *Call, param *api.Param, word uint64) {
	if o := p.Object(word); o != nil && o.Kind.Tracked() {
		p.addUse(c, param, 0, word)
	}
}

// subject returns the object that a call acts on or creates from, or nil.
func (c *Call) subject() *Object {
	if len(c.Uses) > 0 && (c.Uses[0].Param == &c.Func.Params[c.Func.Route] || c.ID == api.CreateContext) {
		return c.Uses[0].Object
	}
	return nil
}
