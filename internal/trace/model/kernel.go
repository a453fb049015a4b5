package model

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// Argument is the last value that a kernel was given for one of its parameters.
type Argument struct {
	Form   Form
	Thread uint32  // that set it, or 0 if the kernel has it from the one that it is a clone of
	Size   uint64  // in bytes, of a value or of local memory
	Word   uint64  // the first eight bytes of a value, or a pointer
	Object *Object // with the form ObjectArgument, or the allocation that a pointer led into
	Set    Origin
	Value  string // all the bytes of a longer value, if the model KeepsValues

	launched uint64 // its kernel's count when it was set
}

// Form says how an argument was given.
type Form uint8

// The forms of argument.
const (
	UnsetArgument   Form = iota
	ValueArgument        // bytes that are no known handle
	ObjectArgument       // bytes that equal the handle of a memory object, a sampler or a queue
	LocalArgument        // a size without bytes: local memory, or a NULL buffer
	PointerArgument      // shared or unified memory
)

// String describes the argument for a finding.
func (a Argument) String() string {
	switch {
	case a.Form == UnsetArgument:
		return "not set"
	case a.Form == ObjectArgument && a.Object.Size > 0:
		return fmt.Sprintf("a buffer of %d bytes, from %s", a.Object.Size, a.Object.Made)
	case a.Form == ObjectArgument:
		return fmt.Sprintf("%s, from %s", a.Object.Noun(), a.Object.Made)
	case a.Form == PointerArgument && a.Object != nil:
		return fmt.Sprintf("the pointer %#x, into %d bytes from %s", a.Word, a.Object.Size, a.Object.Made)
	case a.Form == PointerArgument:
		return fmt.Sprintf("the pointer %#x", a.Word)
	case a.Form == LocalArgument:
		return fmt.Sprintf("%d bytes of local memory, or NULL", a.Size)
	case a.Size > 8:
		return fmt.Sprintf("%d bytes", a.Size)
	}
	return fmt.Sprintf("%d (%#x, in %d bytes)", a.Word, a.Word, a.Size)
}

func (p *Process) describeKernel(c *Call, kernel *Object) {
	if c.ID == api.CreateKernel {
		name, _ := c.Raw.Captured(1)
		kernel.Name = string(name)
	} else if original := c.Kernel; original != nil {
		if kernel.Name == "" {
			kernel.Name = original.Name
		}
		if p.growArguments(kernel, len(original.Arguments)) {
			for i, a := range original.Arguments {
				a.Thread = 0
				kernel.Arguments[i] = a
			}
		}
	}
}

// growArguments makes room for n arguments, and reports whether the limits allow that.
func (p *Process) growArguments(kernel *Object, n int) bool {
	more := n - len(kernel.Arguments)
	if more <= 0 {
		return true
	}
	if p.model.arguments+more > maxArguments || !kernel.counted || kernel.Unseen {
		p.model.lostArguments = p.model.lostArguments || kernel.counted && !kernel.Unseen
		return false
	}
	p.model.arguments += more
	kernel.Arguments = append(kernel.Arguments, make([]Argument, more)...)
	return true
}

// The parameters of clSetKernelArg. The functions for pointers have the pointer in place of the size.
const indexParam, sizeParam, valueParam = 1, 2, 3

func (p *Process) setArgument(c *Call) {
	index := c.Raw.Args[indexParam]
	if c.Kernel == nil || index >= check.MaxArguments || !p.growArguments(c.Kernel, int(index)+1) {
		return
	}
	a := &c.Kernel.Arguments[index]
	if a.Thread != c.Raw.Thread && a.Thread != 0 && a.launched == c.Kernel.launched {
		c.Overwritten = new(*a)
	}
	a.Size, a.Word, a.Object, a.Value = c.Raw.Args[sizeParam], 0, nil, ""
	a.Set, a.Thread, a.launched = c.Origin(), c.Raw.Thread, c.Kernel.launched
	switch {
	case c.ID != api.SetKernelArg:
		a.Form, a.Size, a.Word = PointerArgument, 0, c.Raw.Args[sizeParam]
		if len(c.Pointers) > 0 && !c.Pointers[0].Ended() {
			a.Object = c.Pointers[0].Object
		}
	case len(c.Uses) > 1:
		a.Form, a.Word, a.Object = ObjectArgument, c.Uses[1].Handle, c.Uses[1].Object
	case c.Raw.Args[valueParam] == 0:
		a.Form = LocalArgument
	default:
		a.Form = ValueArgument
		a.Word, _ = c.Raw.Word(valueParam)
		if a.Size > 8 && a.Size <= maxValueBytes && p.model.KeepsValues {
			value, _ := c.Raw.Captured(valueParam)
			a.Value = string(value)
		}
	}
}

// KnowsArguments reports whether a kernel's Arguments hold all that the trace shows. Past the model's limits they may not.
func (p *Process) KnowsArguments(kernel *Object) bool {
	return kernel.counted && !kernel.Unseen && !p.model.lostArguments
}

func (p *Process) nextLaunch(k *Object) (number uint64) {
	if k.launches == nil {
		if k.launches = p.trace.launches[k.Name]; k.launches == nil {
			k.launches = new(uint64)
			p.trace.launches[k.Name] = k.launches
		}
	}
	k.launched++
	*k.launches++
	return *k.launches
}
