package explain

import (
	"encoding/binary"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/evidence"
)

// call is what a rule's check reads. A method that cannot find a fact returns zero and sets unknown,
// which makes the check undecided. So a check may be written as if it knew everything.
type call struct {
	*Call
	f       *api.Func
	answers []answer
	fetched Notes // on the program whose source KernelSource has fetched

	unknown    bool
	anyStatus  bool // the check should ignore the status
	unfinished bool // the call never returned
	explained  bool // an earlier rule is broken
}

// answer is a fact about an object, as a clGet*Info query would give it.
type answer struct {
	evidence.Question
	data []byte
}

func newCall(given *Call) *call {
	c := &call{Call: given, f: &api.Funcs[given.ID]}
	for rest := given.Evidence; ; {
		question, data, after, ok := evidence.Next(rest)
		if !ok {
			return c
		}
		c.answers, rest = append(c.answers, answer{question, data}), after
	}
}

// undecided ends a check that lacks what it needs.
func (c *call) undecided() *breach {
	c.unknown = true
	return nil
}

// optionally reads facts that a check can do without, such as those for a better fix. It reports whether all were known.
func (c *call) optionally(read func()) bool {
	before := c.unknown
	c.unknown = false
	read()
	known := !c.unknown
	c.unknown = before
	return known
}

func (c *call) accepted() bool { return c.Status == api.CL_SUCCESS }

// returned reports whether the call's status is one of some, or does not matter.
func (c *call) returned(statuses ...api.Status) bool {
	return c.anyStatus || slices.Contains(statuses, c.Status)
}

func (c *call) has(param string) bool { return c.f.Index(param) != api.None }

// arg returns an argument, or 0 if the function has no such parameter.
func (c *call) arg(param string) uint64 {
	if i := c.f.Index(param); i != api.None {
		return c.Args[i]
	}
	return 0
}

// pointee returns the bytes that a parameter points at, which must be at least size.
func (c *call) pointee(param string, size int) []byte {
	if i := c.f.Index(param); i != api.None && c.Args[i] != 0 {
		if data, ok := c.Input(i); ok && len(data) >= size {
			return data
		}
	}
	c.unknown = true
	return make([]byte, size)
}

// list returns the sizes or handles that a parameter points at. It is empty for NULL.
func (c *call) list(param string) []uint64 {
	if c.arg(param) == 0 {
		return nil
	}
	return words(c.pointee(param, 0))
}

// triple returns an origin or a region.
func (c *call) triple(param string) [3]uint64 { return [3]uint64(words(c.pointee(param, 3*8))) }

func words(data []byte) []uint64 {
	list := make([]uint64, len(data)/8)
	for i := range list {
		list[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return list
}

func number(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func find(answers []answer, q evidence.Question) ([]byte, bool) {
	for i := range answers {
		if answers[i].Question == q {
			return answers[i].data, true
		}
	}
	return nil, false
}

// asked returns what the driver answered after the failure, or else what the history has noted.
func (c *call) asked(handle, detail uint64, query uint32) []byte {
	if data, ok := find(c.answers, evidence.Question{Handle: handle, Detail: detail, Query: query}); ok {
		return data
	}
	return c.noted(handle, detail, query)
}

// noted returns what was known about an object when it was made.
func (c *call) noted(handle, detail uint64, query uint32) []byte {
	data, ok := find(c.notes(handle).answers, evidence.Question{Detail: detail, Query: query})
	c.unknown = c.unknown || !ok
	return data
}

// info returns a number or a handle that describes an object.
func (c *call) info(handle uint64, query uint32) uint64 { return number(c.asked(handle, 0, query)) }

func (c *call) infoText(handle uint64, query uint32) string {
	return text.BeforeNUL(c.asked(handle, 0, query))
}

// nameOf returns the name of a kernel or a device, or "".
func (c *call) nameOf(handle uint64, query uint32) (name string) {
	c.optionally(func() { name = c.infoText(handle, query) })
	if o, ok := c.object(handle); ok && name == "" {
		return o.Name
	}
	return name
}

// contextOf returns the context of an object of some kind.
func (c *call) contextOf(kind api.Object, handle uint64) uint64 {
	if kind == api.Context {
		return handle
	}
	if data, ok := find(c.answers, evidence.Question{Handle: handle, Query: evidence.ContextQuery(kind)}); ok {
		return number(data)
	}
	o, _ := c.object(handle)
	c.unknown = c.unknown || o.Context == 0
	return o.Context
}

// device returns the device of the call's queue.
func (c *call) device() uint64 { return c.info(c.arg("command_queue"), api.CL_QUEUE_DEVICE) }

// devices returns the devices that the call is for: those of its queue, or of its first object's context.
func (c *call) devices() (list []uint64) {
	if c.f.Route != api.None && c.f.Params[c.f.Route].Shape == api.Value {
		switch kind, handle := c.f.Params[c.f.Route].Object, c.Args[c.f.Route]; {
		case kind == api.Device:
			list = []uint64{handle}
		case kind == api.Queue:
			list = []uint64{c.device()}
		case kind == api.Program && c.optionally(func() { list = words(c.asked(handle, 0, api.CL_PROGRAM_DEVICES)) }):
		default:
			list = words(c.asked(c.contextOf(kind, handle), 0, api.CL_CONTEXT_DEVICES))
		}
	}
	c.unknown = c.unknown || len(list) == 0
	return list
}

// best returns the largest answer to a query among the call's devices, and the device that gives it.
// Most limits on a context's objects are broken only if no device meets them.
func (c *call) best(query uint32) (value, device uint64) {
	for _, d := range c.devices() {
		if v := c.info(d, query); v > value || device == 0 {
			value, device = v, d
		}
	}
	return value, device
}
