package explain

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/evidence"
)

// History is what a trace knows about a process at the time of a call.
type History interface {
	// Object returns the live object that has a handle.
	Object(handle uint64) (Object, bool)
	// Live lists the handles of the live objects of one kind. It may be slow, or give up.
	Live(kind api.Object) ([]uint64, bool)
	// Arguments returns what a kernel's arguments were last set to, up to the last that is set.
	Arguments(kernel uint64) ([]Argument, bool)
	// Source returns the source of a program, or "".
	Source(program uint64) string
	// Allocation returns the shared memory that holds an address, or a size of 0. It may give up.
	Allocation(address uint64) (start, size uint64, ok bool)
	// Allocated returns the bytes that a context's memory objects and shared memory take together.
	Allocated(context uint64) uint64
	// Complete reports whether every call of the process so far is known.
	Complete() bool
}

// Object is an OpenCL object in a History.
type Object struct {
	Kind    api.Object
	Name    string       // of a device, a kernel, or the kernel whose launch an event stands for
	MadeBy  api.ID       // 0 if the trace lacks its creation
	Origin  fmt.Stringer // that call and its site, or nil
	Parent  uint64       // a kernel's program, an event's queue, a sub-device's device
	Context uint64
	Notes   *Notes // kept by the History for as long as the object lives; it may be nil for an event
}

// Argument is the value of a kernel's parameter.
type Argument struct {
	Set    bool
	Null   bool // it was given no value: it is local memory, or a NULL buffer
	Size   uint64
	Object uint64 // the handle that it holds, if any
}

// Notes are what [Learn] has found out about an object.
type Notes struct {
	answers []answer // without their Handle

	build     buildOutcome
	options   string
	statusSet bool      // of a user event
	mappings  []mapping // of a memory object

	kernels    map[string][]string // of a program, once it is needed: see declarations
	types      definitions         // likewise
	typesFound bool
}

// mapping is a range of a memory object that is mapped into the host's memory.
type mapping struct {
	address, offset, size uint64
	writes                bool
}

// maxMappings bounds the memory for a program that never unmaps.
const maxMappings = 256

type buildOutcome uint8

const (
	neverBuilt buildOutcome = iota
	buildFailed
	compiled // or linked into a library
	built
	buildUnknown // it runs in the background
)

func (c *call) object(handle uint64) (Object, bool) {
	if c.History == nil || handle == 0 {
		return Object{}, false
	}
	return c.History.Object(handle)
}

func (c *call) live(kind api.Object) []uint64 {
	handles, ok := c.History.Live(kind)
	c.unknown = c.unknown || !ok
	return handles
}

func (c *call) allocation(address uint64) (start, size uint64) {
	ok := false
	if c.History != nil {
		start, size, ok = c.History.Allocation(address)
	}
	c.unknown = c.unknown || !ok
	return start, size
}

// made returns an object whose creation is in the history.
func (c *call) made(handle uint64) Object {
	o, _ := c.object(handle)
	c.unknown = c.unknown || o.MadeBy == 0
	return o
}

// notes returns an object's notes, which are empty if it is not known.
func (c *call) notes(handle uint64) *Notes {
	if o, _ := c.object(handle); o.Notes != nil {
		return o.Notes
	}
	return new(Notes)
}

// whole returns the notes of an object whose every call is in the history.
func (c *call) whole(handle uint64) *Notes {
	c.made(handle)
	c.unknown = c.unknown || c.History == nil || !c.History.Complete()
	return c.notes(handle)
}

func (n *Notes) note(query uint32, value uint64) {
	n.keep(0, query, binary.LittleEndian.AppendUint64(nil, value))
}

func (n *Notes) keep(detail uint64, query uint32, data []byte) {
	q := evidence.Question{Detail: detail, Query: query}
	n.answers = append(slices.DeleteFunc(n.answers, func(a answer) bool { return a.Question == q }), answer{q, data})
}

// Teaches reports whether [Learn] needs to see the calls of a function.
func Teaches(id api.ID) bool {
	f := &api.Funcs[id]
	return f.Creates != api.NoObject && f.Creates != api.Event || f.Traits&api.Builds != 0 || evidence.Describes(id) ||
		f.Moves.Direction == api.Map || id == api.EnqueueUnmapMemObject || id == api.SetUserEventStatus || id == api.SetCommandQueueProperty
}

// Learn adds what a call shows to the Notes of its objects. The History must hold the objects that the call has made.
func Learn(given *Call) {
	c := newCall(given)
	if c.f.Traits&api.Builds != 0 {
		c.learnBuild()
	}
	if !c.accepted() {
		return
	}
	for _, a := range c.answers {
		c.notes(a.Handle).keep(a.Detail, a.Query, slices.Clone(a.data))
	}
	switch n := c.notes(c.Result); {
	case c.f.Creates == api.Queue:
		n.note(api.CL_QUEUE_DEVICE, c.arg("device"))
		if properties := c.queueProperties(); !c.unknown {
			n.note(api.CL_QUEUE_PROPERTIES, properties)
		}
	case c.f.Creates == api.Mem:
		c.learnMemory(n)
	case c.ID == api.CloneKernel:
		n.answers = slices.Clone(c.notes(c.Args[0]).answers)
	case c.f.Moves.Direction == api.Map && (c.has("buffer") || c.has("image")):
		n = c.notes(c.Args[1])
		if len(n.mappings) < maxMappings {
			n.mappings = append(n.mappings, mapping{c.Result, c.arg("offset"), c.arg("size"), c.arg("map_flags")&mapWrites != 0})
		}
	case c.ID == api.EnqueueUnmapMemObject:
		n = c.notes(c.arg("memobj"))
		if i := n.mappingAt(c.arg("mapped_ptr")); i >= 0 && len(n.mappings) < maxMappings {
			n.mappings = slices.Delete(n.mappings, i, i+1)
		}
	case c.ID == api.SetUserEventStatus:
		n = c.notes(c.arg("event"))
		n.statusSet = true
		n.note(api.CL_EVENT_COMMAND_EXECUTION_STATUS, c.arg("execution_status"))
	case c.ID == api.SetCommandQueueProperty:
		n = c.notes(c.Args[0])
		n.answers = slices.DeleteFunc(n.answers, func(a answer) bool { return a.Query == api.CL_QUEUE_PROPERTIES })
	}
}

func (n *Notes) mappingAt(address uint64) int {
	return slices.IndexFunc(n.mappings, func(m mapping) bool { return m.address == address })
}

func (c *call) learnBuild() {
	n := c.notes(c.Args[0])
	if c.ID == api.LinkProgram {
		n = c.notes(c.Result)
	}
	switch {
	case slices.Contains(buildFailures, c.Status):
		n.build = buildFailed
	case !c.accepted():
		return
	case c.arg("pfn_notify") != 0:
		n.build = buildUnknown
	case c.ID == api.CompileProgram || slices.Contains(c.optionWords(), "-create-library"):
		n.build = compiled
	default:
		n.build = built
	}
	n.options, n.typesFound = c.options(), false
}

func (c *call) learnMemory(n *Notes) {
	flags, parent := c.arg("flags"), uint64(0)
	switch {
	case c.ID == api.CreateSubBuffer:
		origin, size := c.subBufferRegion()
		parent = c.arg("buffer")
		n.noteBuffer(size, parent, origin)
	case createsBuffer(c.ID):
		n.noteBuffer(c.arg("size"), 0, 0)
	case c.ID == api.CreatePipe:
		n.note(api.CL_MEM_TYPE, api.CL_MEM_OBJECT_PIPE)
	case createsImage(c.ID):
		image := c.newImage()
		parent = image.memory
		n.noteImage(image, c.newFormat())
	default:
		return
	}
	if parent != 0 {
		inherited := c.info(parent, api.CL_MEM_FLAGS)
		for _, group := range []uint64{kernelAccess, hostAccess} {
			if flags&group == 0 {
				flags |= inherited & group
			}
		}
	}
	n.note(api.CL_MEM_FLAGS, flags)
	if c.unknown {
		n.answers = nil
	}
}

func (n *Notes) noteBuffer(size, parent, offset uint64) {
	n.note(api.CL_MEM_TYPE, api.CL_MEM_OBJECT_BUFFER)
	n.note(api.CL_MEM_SIZE, size)
	n.note(api.CL_MEM_ASSOCIATED_MEMOBJECT, parent)
	n.note(api.CL_MEM_OFFSET, offset)
}

func (n *Notes) noteImage(i image, f format) {
	n.note(api.CL_MEM_TYPE, i.kind)
	n.note(api.CL_MEM_ASSOCIATED_MEMOBJECT, i.memory)
	n.note(api.CL_IMAGE_FORMAT, f.order|f.channel<<32)
	if size := f.pixelSize(); size != 0 {
		n.note(api.CL_IMAGE_ELEMENT_SIZE, size)
	}
	if i.mipLevels > 1 { // its origins have a further coordinate, which the rules do not know
		return
	}
	n.note(api.CL_IMAGE_WIDTH, i.width)
	n.note(api.CL_IMAGE_HEIGHT, i.height)
	n.note(api.CL_IMAGE_DEPTH, i.depth)
	n.note(api.CL_IMAGE_ARRAY_SIZE, i.layers)
}
