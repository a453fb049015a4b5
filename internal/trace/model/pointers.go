package model

import (
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
)

// Pointer is an argument that points into shared or unified memory.
type Pointer struct {
	*Object // which may have been freed
	Param   *api.Param
	Address uint64
}

// pointerParams returns the parameters of a function that may point into such memory.
func pointerParams(f *api.Func) (set api.ParamSet) {
	if !strings.Contains(f.Name, "SVM") && f.Extension != "cl_intel_unified_shared_memory" || strings.HasPrefix(f.Name, "clGet") {
		return 0
	}
	for i, p := range f.Params {
		if p.Shape == api.Value && slices.Contains([]string{"ptr", "svm_ptr", "src_ptr", "dst_ptr", "svm_pointer", "arg_value"}, p.Name) {
			set |= 1 << i
		}
	}
	return set
}

func (p *Process) findPointers(c *Call, params api.ParamSet) {
	for ; params != 0; params = params.Rest() {
		address := c.Raw.Args[params.First()]
		o := p.AllocationAt(address)
		if o == nil {
			o = p.freed.at(address)
		}
		if o != nil {
			c.Pointers = append(c.Pointers, Pointer{o, &c.Func.Params[params.First()], address})
		}
	}
}

// CopiesPointers reports whether the call copies between two addresses, each of which may be the host's or the device's.
func (c *Call) CopiesPointers() bool {
	return c.Func.Moves.Direction == api.Copy && roles[c.ID].pointers != 0
}

// directionOfCopy is for such a call.
func (c *Call) directionOfCopy() api.Direction {
	onDevice := func(name string) bool {
		return slices.ContainsFunc(c.Pointers, func(p Pointer) bool {
			return p.Param.Name == name && !p.Ended() && p.Made.Func != &api.Funcs[api.HostMemAllocINTEL]
		})
	}
	switch from, to := onDevice("src_ptr"), onDevice("dst_ptr"); {
	case to && !from:
		return api.Write
	case from && !to:
		return api.Read
	}
	return api.Copy
}

// HostAddress returns the host's memory that a transfer reads or writes, or 0.
func (c *Call) HostAddress() uint64 {
	switch direction, _ := c.Transfer(); {
	case !c.CopiesPointers():
		return c.NumberAt(c.Func.Host)
	case direction == api.Write.String():
		return c.Number("src_ptr")
	case direction == api.Read.String():
		return c.Number("dst_ptr")
	}
	return 0
}

// maxFreed is how many allocations are remembered after their end.
const maxFreed = 1 << 10

// rememberFreed keeps an allocation until a new one overlaps it.
func (p *Process) rememberFreed(o *Object) {
	if len(p.freedInOrder) == maxFreed {
		p.freed.remove(p.freedInOrder[0])
		p.freedInOrder = p.freedInOrder[1:]
	}
	p.freed.add(o)
	p.freedInOrder = append(p.freedInOrder, o)
}

func (p *Process) forgetFreedUnder(made *Object) {
	p.freedInOrder = slices.DeleteFunc(p.freedInOrder, func(o *Object) bool {
		overlaps := o.Handle < made.Handle+made.Size && made.Handle < o.Handle+o.Size
		if overlaps {
			p.freed.remove(o)
		}
		return overlaps
	})
}
