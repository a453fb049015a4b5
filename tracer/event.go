package tracer

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Kind says what an event is. Later releases may add kinds, so skip those that you do not know.
type Kind uint8

// The kinds of event.
const (
	Returned Kind = iota + 1 // a call that returned
	InFlight                 // a call that had not returned when the recording ended
	Executed                 // a command that a device has run: the call that enqueued it comes again, with an [Event.Execution]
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
	Duration time.Duration // 0 if in flight
	Status   Status        // 0 if in flight

	holder
	execution Execution // counted from Start, so that it moves with that
	// What a command refers to may have been released by the time that it has run.
	kernel string
	bytes  uint64
	device *Device

	call          *tracefile.Call
	files         *symbol.Files
	function      *api.Func
	processNumber uint32
}

type holder = tracefile.Holder

// CopyTo makes a copy that outlasts the next call of [Reader.Next]. It reuses the memory of an earlier copy.
func (e *Event) CopyTo(to *Event) {
	call := to.call
	if call == nil {
		call = new(tracefile.Call)
	}
	e.call.CopyTo(call)
	*to = *e
	to.call, to.holder = call, tracefile.Hold(call)
}

// Platform returns the platform that the call was for, or nil.
func (e *Event) Platform() *Platform { return e.Process.numbered[e.call.Platform] }

// Kernel returns the name of the kernel that the call launches, changes or asks about, or "".
func (e *Event) Kernel() string {
	if e.Kind == Executed {
		return e.kernel
	}
	for i := range e.function.Params {
		if p := &e.function.Params[i]; p.Object == api.Kernel && p.Shape == api.Value {
			return e.Process.kernelName(e.call.Args[i])
		}
	}
	return ""
}

// Launches reports whether the call is one that launches a kernel.
func (e *Event) Launches() bool { return e.function.Traits&api.Launches != 0 }

// Transfer returns how many bytes the call asks to move, and which way: "write" (to the device),
// "read", "copy", "fill" or "map". The direction is "" if the call is no transfer.
// Creating a memory object with CL_MEM_COPY_HOST_PTR is a write.
func (e *Event) Transfer() (direction string, bytes uint64) {
	switch direction := e.function.Moves.Direction; {
	case direction == api.NoTransfer, e.function.Creates != api.NoObject && e.raw("flags")&api.CL_MEM_COPY_HOST_PTR == 0:
		return "", 0
	case e.Kind == Executed:
		return direction.String(), e.bytes
	default:
		return direction.String(), e.extent()
	}
}

// Allocation returns the bytes of the buffer, image, pipe or shared memory that the call asks for, or 0.
// A sub-buffer, or an image on another object's memory, takes none.
func (e *Event) Allocation() uint64 {
	switch f := e.function; {
	case f.Returns != api.ReturnsValue || f.Moves.Direction == api.Map:
		return 0
	case f.Moves.Direction == api.NoTransfer:
		return e.raw("size") + e.raw("pipe_packet_size")*e.raw("pipe_max_packets")
	case e.Arg("image_desc").Field("buffer").Uint() != 0:
		return 0
	}
	return e.extent()
}

func (e *Event) extent() uint64 {
	moves, args := e.function.Moves, e.call.Args
	bytes := args[moves.Extent]
	switch shape := e.function.Params[moves.Extent].Shape; {
	case shape == api.Array:
		sides, _ := e.call.Captured(record.Item(moves.Extent))
		for bytes = min(uint64(len(sides)), 1); len(sides) > 0; sides = sides[min(8, len(sides)):] {
			bytes *= tracefile.Number(sides)
		}
	case shape == api.One:
		var d api.ImageDesc
		data, _ := e.call.Captured(record.Item(moves.Extent))
		copy(record.Bytes(&d), data)
		rows, slices := d.RowsAndSlices()
		bytes = uint64(d.Width * rows * slices)
	case e.function.Traits&api.Describe != 0:
		bytes *= max(e.raw("image_height"), 1) * max(e.raw("image_depth"), 1)
	}
	switch {
	case moves.Image != api.None:
		bytes *= e.Process.pixelSizes[args[moves.Image]]
	case e.function.Traits&api.Describe != 0:
		bytes *= e.Process.pixelSizes[capturedWord(e.call, record.ResultItem)]
	}
	return bytes
}

func (e *Event) raw(name string) uint64 {
	if i := e.function.Index(name); i != api.None {
		return e.call.Args[i]
	}
	return 0
}

// Args returns the arguments, under their C names, except for errcode_ret. A pointer comes as what
// it led to: on entry, or after a successful call if the driver writes there. They outlast the event.
func (e *Event) Args() Values {
	args := make(Values, 0, len(e.call.Args))
	for i := range e.call.Args {
		if i != int(e.function.Errcode) {
			args = append(args, e.arg(i))
		}
	}
	return args
}

// Arg returns the argument with a C name, or the zero Value.
func (e *Event) Arg(name string) Value {
	if i := e.function.Index(name); i != api.None {
		return e.arg(i)
	}
	return Value{}
}

// Result returns the handle or the pointer that the call returned, if it is such a call and has returned.
func (e *Event) Result() (Value, bool) {
	data, ok := e.call.Captured(record.ResultItem)
	return scalar(api.T_void_pointer, tracefile.Number(data)), ok
}
