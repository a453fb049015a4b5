package explain

import (
	"cmp"
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/evidence"
)

var handleRules = []rule{
	{name: check.NullHandle.Rule(), condition: "an object that the call needs is NULL", on: everyFunction, check: nullHandle},
	{name: "wrong-object-kind", condition: "a handle is of another kind of object than its parameter", on: everyFunction, check: wrongObjectKind},
	{name: check.UnknownHandle.Rule(), condition: "a handle is none that OpenCL has returned", on: everyFunction, check: unknownHandle, trustsStatus: true},
	{name: "wrong-memory-type", condition: "a buffer is given for an image, or an image for a buffer",
		on: taking(typedMemory...), statuses: status(api.CL_INVALID_MEM_OBJECT), check: wrongMemoryType, accepted: dataAtRisk},
	{name: "context-mismatch", condition: "the objects in the call belong to different contexts",
		on: mixesObjects, statuses: status(api.CL_INVALID_CONTEXT), check: contextMismatch, accepted: failsElsewhere},
	{name: "wait-list-count", condition: "event_wait_list and its count disagree",
		on: func(id api.ID) bool { return api.Funcs[id].Index("event_wait_list") != api.None }, statuses: status(api.CL_INVALID_EVENT_WAIT_LIST),
		check: func(c *call) *breach { return c.countAgrees("event_wait_list") }, accepted: failsElsewhere},
}

// handle is an object in a call's arguments.
type handle struct {
	value          uint64
	param, element int
	*api.Param
}

func (h handle) String() string {
	if h.Shape == api.Array {
		return fmt.Sprintf("%s[%d]", h.Name, h.element)
	}
	return h.Name
}

// handles lists the objects that the call is given, other than platforms.
func (c *call) handles() (list []handle) {
	for i := range c.f.Params {
		p := &c.f.Params[i]
		switch {
		case p.Object <= api.Platform || c.f.Outputs&(1<<i) != 0:
		case p.Shape == api.Value:
			list = append(list, handle{c.Args[i], i, 0, p})
		case p.Shape == api.Array && c.Args[i] != 0:
			data, _ := c.Input(i)
			for j, value := range words(data) {
				list = append(list, handle{value, i, j, p})
			}
		}
	}
	return list
}

func (c *call) blames(h handle) bool {
	return c.returned(h.Invalid) || h.Object == api.Event && c.returned(api.CL_INVALID_EVENT, api.CL_INVALID_EVENT_WAIT_LIST)
}

// ownRefusal words a breach as cleat does when it refuses such a call itself.
func (c *call) ownRefusal(v check.Verdict) *breach {
	var args api.Args
	for i, arg := range c.Args {
		args[i] = uintptr(arg)
	}
	var cause bare.Line
	v.Cause(&cause, c.ID, &args, nil)
	return &breach{cause: cause.String(), fix: v.Fault.Fix()}
}

// ownConditions has the conditions of the rules that only package check applies.
var ownConditions = map[check.Fault]string{
	check.NullPlatform:     "the platform is NULL",
	check.ForeignHandle:    "the objects in the call belong to different drivers",
	check.MissingEntry:     "the platform lacks the function",
	check.ForeignFunction:  "an extension's function was fetched for another platform",
	check.Released:         "an object has been released",
	check.ReleasedArgument: "an argument of the kernel has been released",
	check.BadHostRange:     "the host's memory is not all mapped",
}

// refusedByCleat explains a refusal that the other rules cannot see, because the trace lacks an input or an object.
func (c *call) refusedByCleat() Explanation {
	v := c.Refusal
	e := Explanation{Rule: v.Fault.Rule(), Cause: ownConditions[v.Fault], Fix: cmp.Or(v.Fault.Fix(), "check the platform before the call")}
	if e.Cause == "" && v.Param >= 0 && int(v.Param) < len(c.f.Params) {
		v.Object = c.f.Params[v.Param].Object
		e.Cause, e.Missing = c.ownRefusal(v).cause, v.Object
	}
	return e
}

func nullHandle(c *call) *breach {
	for _, h := range c.handles() {
		if h.value == 0 && !h.Optional && c.blames(h) {
			b := c.ownRefusal(check.Verdict{Fault: check.NullHandle, Object: h.Object, Param: int8(h.param), Element: uintptr(h.element)})
			b.Missing = h.Object
			return b
		}
	}
	return nil
}

func wrongObjectKind(c *call) *breach {
	for _, h := range c.handles() {
		if o, ok := c.object(h.value); ok && o.Kind != h.Object && (c.blames(h) || c.History.Complete()) {
			return broken("%s is %s, and must be %s", h, aKind(o.Kind), aKind(h.Object)).
				fixBy("pass %s there: check the order of the arguments, and any casts", aKind(h.Object))
		}
	}
	return nil
}

func unknownHandle(c *call) *breach {
	if c.History == nil || !c.History.Complete() || c.explained {
		return nil
	}
	for _, h := range c.handles() {
		if _, known := c.object(h.value); !known && h.value != 0 && c.blames(h) {
			b := broken("%s (%#x) is no live %s that any call has returned", h, h.value, h.Object).fixBy("%s", check.UnknownHandle.Fix())
			b.Missing = h.Object
			return b
		}
	}
	return nil
}

// suspectHandles returns the causes "not a valid object" that fit the status, and that the history does not rule out.
func (c *call) suspectHandles() (causes []string) {
	c.anyStatus = false
	last := -1
	for _, h := range c.handles() {
		if _, live := c.object(h.value); !live && h.value != 0 && c.blames(h) && h.param != last {
			causes, last = append(causes, fmt.Sprintf("%s is no valid %s, or has been released", h.Name, h.Object)), h.param
		}
	}
	for set := c.f.Lists; set != 0; set = set.Rest() {
		h := handle{Param: &c.f.Params[set.First()]}
		if _, known := c.Input(set.First()); !known && c.Args[set.First()] != 0 && h.Shape == api.Array && c.blames(h) {
			causes = append(causes, fmt.Sprintf("%s holds something that is no valid %s", h.Name, h.Object))
		}
	}
	return causes
}

var (
	bufferParams = []string{"buffer", "src_buffer", "dst_buffer"}
	imageParams  = []string{"image", "src_image", "dst_image"}
	typedMemory  = []string{"buffer", "src_buffer", "dst_buffer", "image", "src_image", "dst_image", "pipe"}
)

// among returns those of some parameters that the function has.
func (c *call) among(names []string) (present []string) {
	for _, name := range names {
		if c.has(name) {
			present = append(present, name)
		}
	}
	return present
}

func memoryClass(kind uint64) string {
	switch kind {
	case api.CL_MEM_OBJECT_BUFFER:
		return "a buffer"
	case api.CL_MEM_OBJECT_PIPE:
		return "a pipe"
	}
	return "an image"
}

func wrongMemoryType(c *call) *breach {
	return firstBreach(c, c.among(typedMemory), func(param string) *breach {
		wanted := "an image"
		switch param {
		case "buffer", "src_buffer", "dst_buffer":
			wanted = "a buffer"
		case "pipe":
			wanted = "a pipe"
		}
		if actual := memoryClass(c.info(c.arg(param), api.CL_MEM_TYPE)); actual != wanted {
			return broken("%s is %s, and must be %s", param, actual, wanted).fixBy("pass %s, or call the function for %s", wanted, actual)
		}
		return nil
	})
}

// mixesObjects selects the functions that can be given two objects which have contexts.
func mixesObjects(id api.ID) bool {
	f, count := &api.Funcs[id], 0
	for i := range f.Params {
		p := &f.Params[i]
		if f.Outputs&(1<<i) != 0 || p.Object != api.Context && evidence.ContextQuery(p.Object) == 0 {
			continue
		}
		switch p.Shape {
		case api.Value:
			count++
		case api.Array:
			count += 2
		}
	}
	return count > 1 && f.Since != 0
}

func contextMismatch(c *call) *breach {
	var objects []handle
	for _, h := range c.handles() {
		if h.value != 0 && (h.Object == api.Context || evidence.ContextQuery(h.Object) != 0) {
			objects = append(objects, h)
		}
	}
	if len(objects) < 2 {
		return nil
	}
	first := objects[0]
	context := c.contextOf(first.Object, first.value)
	return firstBreach(c, objects[1:], func(h handle) *breach {
		other := c.contextOf(h.Object, h.value)
		if other == context {
			return nil
		}
		b := c.twoContexts(first.String(), context, h.String(), other)
		if h.Shape == api.Array {
			b.with(c.origin(h.String(), h.value)...)
		}
		if h.Object == api.Event {
			return b.fixBy("wait for that event on the host, in a clWaitForEvents of its own, or use one context for both")
		}
		return b.fixBy("make the %s in the context of %s", h.Object, first)
	})
}

func (c *call) twoContexts(first string, context uint64, second string, other uint64) *breach {
	return broken("%s belongs to the context %#x, but %s to the context %#x", first, context, second, other).
		with(c.origin(fmt.Sprintf("the context %#x", context), context)...).with(c.origin(fmt.Sprintf("the context %#x", other), other)...)
}
