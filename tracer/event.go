package tracer

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Kind says what an event is. Later releases may add kinds, so skip those that you do not know.
type Kind uint8

// The kinds of event.
const (
	Returned = Kind(model.Returned) // a call that returned
	InFlight = Kind(model.InFlight) // a call that had not returned when the recording ended
	Executed = Kind(model.Executed) // a command that a device has run: its enqueue comes again, with an [Event.Execution]
	// Abandoned is a call that an exception or a longjmp left, out of a callback. It has no status and no results.
	Abandoned = Kind(model.Abandoned)
)

// Status is the same type as loader.Status.
type Status = api.Status

// Event is a call. Its methods decode on demand.
type Event struct {
	Kind     Kind
	Function string // the C name
	Process  *Process
	TID      int
	Start    time.Duration // since the recording began
	Duration time.Duration // 0 if in flight or abandoned
	Status   Status        // 0 if in flight or abandoned

	call *model.Call
}

// CopyTo makes a copy that outlasts the next call of [Reader.Next]. It reuses the memory of an earlier copy.
// The copy keeps its kernel, its device and its sizes, even after the driver has given their handles to other objects.
func (e *Event) CopyTo(to *Event) {
	call := to.call
	if call == nil {
		call = new(model.Call)
	}
	e.call.CopyTo(call)
	*to = *e
	to.call = call
}

// Platform returns the platform that the call was for, or nil.
func (e *Event) Platform() *Platform { return e.Process.platforms[e.call.Platform()] }

// Kernel returns the name of the kernel that the call launches, changes or asks about, or "".
func (e *Event) Kernel() string { return e.call.KernelName() }

// Queue returns the handle of the queue that the call is about, or 0.
func (e *Event) Queue() uint64 { return e.call.QueueHandle() }

// Device returns the device of that queue, or nil. For a sub-device it is the root device.
func (e *Event) Device() *Device { return (*Device)(e.call.Device()) }

// Launches reports whether the call is one that launches a kernel.
func (e *Event) Launches() bool { return e.call.Is(api.Launches) }

// Transfer returns how many bytes the call asks to move, and which way: "write" (to the device),
// "read", "copy", "fill" or "map". The direction is "" if the call is no transfer.
// Creating a memory object with CL_MEM_COPY_HOST_PTR is a write.
func (e *Event) Transfer() (direction string, bytes uint64) { return e.call.Transfer() }

// Allocation returns the bytes of the buffer, image, pipe or shared memory that the call asks for, or 0.
// A sub-buffer, or an image on another object's memory, takes none.
func (e *Event) Allocation() uint64 { return e.call.Allocation() }

// Args returns the arguments, under their C names, except for errcode_ret. A pointer comes as what
// it led to: on entry, or after a successful call if the driver writes there. They outlast the event.
func (e *Event) Args() Values { return publicValues(e.call.Args()) }

// Arg returns the argument with a C name, or the zero Value.
func (e *Event) Arg(name string) Value { return Value(e.call.Arg(name)) }

// Result returns the handle or the pointer that the call returned, if it is such a call and has returned.
func (e *Event) Result() (Value, bool) {
	result, ok := e.call.Result()
	return Value(result), ok
}

// Site is the place in a program that made a call. What is not known is empty.
type Site struct {
	Module   string `json:"module"` // the program or the library
	Function string `json:"function,omitempty"`
	Offset   uint64 `json:"offset"` // in the function, or without one, in the module
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// String gives the file and the line, or else the function or the module and an offset.
func (s *Site) String() string { return (*model.Site)(s).String() }

// Site returns the place that made the call, or nil if that was not recorded. It outlasts the event.
func (e *Event) Site() *Site { return (*Site)(e.call.Site()) }

// Execution is when a device dealt with a command. The times are aligned with the host's, and count
// from when the recording began. Their differences are exactly those that the driver reported.
type Execution struct {
	Queued, Submitted, Started, Ended time.Duration
	// Every is N if one command in N was timed, among those that are alike, and 1 if all were.
	Every int
}

// Execution returns the times of an [Executed] event. For other kinds it is zero.
func (e *Event) Execution() Execution {
	if e.Kind != Executed {
		return Execution{}
	}
	x, shift := e.call.Execution(), e.Start-e.call.Start // a caller that merges traces may have moved Start
	return Execution{x.Queued + shift, x.Submitted + shift, x.Started + shift, x.Ended + shift, x.Every}
}
