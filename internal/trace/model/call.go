package model

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Kind says whether and how a call has ended.
type Kind uint8

// The kinds of call. Package tracer publishes their numbers.
const (
	Returned  Kind = iota + 1
	InFlight       // it had not returned when the recording ended
	Executed       // a device has run its command: the enqueue comes a second time, with an Execution
	Abandoned      // an exception or a longjmp out of a callback left it, so it has no status and no results
)

// Unknown is the ID of a function that a later cleat has recorded. Its Func has only a name.
const Unknown = api.ID(api.NumFuncs)

// Call is a call with the objects that its handles stood for. Its methods decode on demand.
type Call struct {
	Kind Kind
	// Reported is set when an analysis has made a finding about this call, so that later analyses can leave it alone.
	Reported bool
	// IsOutside is set by a reader that is limited to a part of the trace.
	IsOutside bool
	ID        api.ID
	Status    api.Status // 0 if in flight or abandoned
	Func      *api.Func
	Raw       *tracefile.Call
	Process   *Process
	TID       int
	Start     time.Duration // since the recording began
	Duration  time.Duration // 0 if in flight or abandoned

	// Queue and Kernel are those that the call is about, or nil. They may be [Object.Unseen].
	Queue, Kernel *Object
	// Uses has the objects in the arguments, in the order of the parameters. A handle that is NULL,
	// or whose creation is not in the trace, has no entry.
	Uses []Use
	// Made has the objects that the call created, and Ended those that ceased to exist because of it.
	Made, Ended []*Object

	// Launch is N for the Nth launch of a kernel with this name in its trace. It is 0 for a call that is no launch, or has failed.
	Launch uint64
	// Global and Local are valid only for a launch. Local is zero if the driver chooses.
	Global, Local WorkSize
	// Batch has the launches in a command buffer that the call has enqueued. BatchCommands also counts its other commands.
	Batch         []Launch
	BatchCommands int
	// Overwritten is the argument that the call has replaced, if another thread had set that and no launch has used it. Otherwise it is nil.
	Overwritten *Argument
	// Pointers has the arguments that point into shared or unified memory.
	Pointers []Pointer
	// Phase is the innermost one in which the call was made, or nil.
	Phase *Phase

	platforms *[256]*Platform // by their numbers in the call's records
	image     *Object         // whose pixels the call counts
	direction api.Direction
	site      *site // nil until it is needed
	execution Execution
}

// CopyTo makes a copy that outlasts the call. It reuses the memory of an earlier copy.
func (c *Call) CopyTo(to *Call) {
	raw := to.Raw
	if raw == nil {
		raw = new(tracefile.Call)
	}
	c.Raw.CopyTo(raw)
	c.Origin() // another library may be loaded at the address later
	uses, made, ended := append(to.Uses[:0], c.Uses...), append(to.Made[:0], c.Made...), append(to.Ended[:0], c.Ended...)
	pointers := append(to.Pointers[:0], c.Pointers...)
	*to = *c
	to.Raw, to.Uses, to.Made, to.Ended, to.Pointers = raw, uses, made, ended, pointers
}

// Clone returns a new copy that outlasts the call.
func (c *Call) Clone() *Call {
	clone := new(Call)
	c.CopyTo(clone)
	return clone
}

// End returns when the call returned, or its start if it is in flight.
func (c *Call) End() time.Duration { return c.Start + c.Duration }

// Succeeded reports whether the call returned CL_SUCCESS.
func (c *Call) Succeeded() bool {
	return c.Status == api.CL_SUCCESS && (c.Kind == Returned || c.Kind == Executed)
}

// Failed reports whether the call returned an error.
func (c *Call) Failed() bool { return c.Status != api.CL_SUCCESS }

// Is reports whether the function has any of some traits.
func (c *Call) Is(traits api.Traits) bool { return c.Func.Traits&traits != 0 }

// Origin returns the function and the place of the call.
func (c *Call) Origin() Origin {
	if c.site == nil {
		if c.site = c.Process.siteAt(c.Raw.Site); c.Process.stacks != nil {
			c.site = c.Process.siteWithStack(c, c.site)
		}
	}
	return Origin{c.Func, c.site}
}

// Site returns the place that made the call, or nil if that was not recorded. It outlasts the call.
func (c *Call) Site() *Site { return c.Origin().Site() }

// Platform returns the platform that the call was for, or nil.
func (c *Call) Platform() *Platform { return c.platforms[uint8(c.Raw.Platform)] }

// Provider returns the platform that received the call, if that does not follow from its handles, and otherwise nil.
// Such a call has a NULL platform, or goes through a function pointer that was fetched for a certain platform.
func (c *Call) Provider() *Platform {
	number, _ := c.Raw.Word(record.ProviderItem)
	return c.platforms[uint8(number)]
}

// KernelName returns the name of the kernel that the call launches, changes or asks about, or "".
func (c *Call) KernelName() string {
	if c.Kernel == nil {
		return ""
	}
	return c.Kernel.Name
}

// LaunchName returns words such as "blur:3" for a call whose Launch is not 0.
func (c *Call) LaunchName() string { return LaunchName{c.KernelName(), c.Launch}.String() }

// QueueHandle returns the handle of the call's queue, or 0.
func (c *Call) QueueHandle() uint64 {
	if c.Queue != nil {
		return c.Queue.Handle
	} else if roles[c.ID].onQueue {
		return c.Raw.Args[0]
	}
	return 0
}

// Device returns the device of the call's queue, or nil. For a sub-device it is the root device.
func (c *Call) Device() *Device {
	if c.Queue == nil {
		return nil
	}
	return c.Queue.Device
}

// First returns the first object of a kind among the Uses, or nil.
func (c *Call) First(kind api.Object) *Object {
	for _, u := range c.Uses {
		if u.Kind == kind {
			return u.Object
		}
	}
	return nil
}

// Program returns the program that the call has made, or else the one in its first argument, or nil.
func (c *Call) Program() *Object {
	switch {
	case c.Func.Creates != api.Program:
		return c.Process.objectOfKind(c.Raw.Args[0], api.Program)
	case len(c.Made) > 0:
		return c.Made[0]
	}
	return nil
}

// WasStaged reports whether cleat has done a transfer through pinned memory.
func (c *Call) WasStaged() bool {
	_, staged := c.Raw.Word(record.StagedItem)
	return staged
}

// Refusal is why cleat did not send a call to the driver. It has the fields of check.Verdict that a trace keeps.
type Refusal struct {
	Fault                        check.Fault // NoFault if the call was sent
	Param, Handle, Element, Size uint64
}

// Refusal returns why cleat refused the call, if it did.
func (c *Call) Refusal() Refusal {
	var words [5]uint64
	data, _ := c.Raw.Captured(record.RefusedItem)
	copy(record.Bytes(&words), data)
	return Refusal{check.Fault(words[0]), words[1], words[2], words[3], words[4]}
}

// Refused reports whether cleat, and not a driver, made the call fail.
func (c *Call) Refused() bool { return c.Refusal().Fault != check.NoFault }

// Number returns the raw value of the argument with a C name, or 0 if the function has none.
func (c *Call) Number(name string) uint64 { return c.NumberAt(int8(c.Func.Index(name))) }

// NumberAt returns the raw value of an argument, or 0 for api.None.
func (c *Call) NumberAt(param int8) uint64 {
	if param == api.None {
		return 0
	}
	return c.Raw.Args[param]
}

// Words yields the array of handles or sizes that a parameter pointed to.
func (c *Call) Words(param int) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		data, _ := c.Raw.Captured(record.Item(param))
		for i := range len(data) / 8 {
			if !yield(i, binary.LittleEndian.Uint64(data[8*i:])) {
				return
			}
		}
	}
}

// Property returns the value of a key in the property list that a parameter pointed to, or 0.
func (c *Call) Property(param int, key uint64) uint64 {
	found := false
	for i, word := range c.Words(param) {
		if found {
			return word
		}
		found = i%2 == 0 && word == key
	}
	return 0
}

// ResultHandle returns the handle or the pointer that the call returned, or 0.
func (c *Call) ResultHandle() uint64 {
	handle, _ := c.Raw.Word(record.ResultItem)
	return handle
}

// Result is ResultHandle as a Value. It also reports whether the call has such a result.
func (c *Call) Result() (Value, bool) {
	handle, ok := c.Raw.Word(record.ResultItem)
	return scalar(api.T_void_pointer, handle), ok
}

// Args returns the arguments under their C names, except for errcode_ret. A pointer comes as what
// it led to: on entry, or after a successful call if the driver writes there. They outlast the call.
func (c *Call) Args() Values {
	args := make(Values, 0, len(c.Raw.Args))
	for i := range c.Raw.Args {
		if i != int(c.Func.Errcode) {
			args = append(args, c.arg(i))
		}
	}
	return args
}

// Arg returns the argument with a C name, or the zero Value.
func (c *Call) Arg(name string) Value {
	if i := c.Func.Index(name); i != api.None {
		return c.arg(i)
	}
	return Value{}
}
