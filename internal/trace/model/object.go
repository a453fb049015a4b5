package model

import (
	"fmt"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/check"
)

// Object is an OpenCL object, or an allocation of shared or unified memory. When a driver reuses a handle,
// the model makes a new Object, so one that an analysis keeps goes on describing the same thing.
type Object struct {
	ID     uint64 // counts up in order of creation, and is never reused
	Number uint64 // counts those of its kind in its trace: see Label
	Handle uint64 // for an allocation, its address
	Name   string // of a kernel, or of the kernel whose launch an event stands for

	Platform *Platform
	Device   *Device // the root device of a sub-device or a queue; for other objects, the first of their context
	Context  *Object // for a context, the context itself
	// Parent is the object that this one keeps alive: the context of a buffer, the buffer of a sub-buffer or of
	// an image that was made from one, the program of a kernel, the queue of an event.
	Parent *Object

	Made     Origin
	Released Origin // the call that took the program's last reference
	// MadeAtCall is its process's count of calls when it was made.
	MadeAtCall uint64

	Size  uint64 // in bytes, of a buffer, a sub-buffer or an allocation
	Flags uint64 // the flags of a memory object or an allocation, or the properties of a queue
	// BytesInUse is the device memory that a memory object or an allocation takes.
	// For a context it is the sum over those that are alive.
	BytesInUse uint64

	Layout   *Layout  // of a buffer, an image or an allocation whose creation is in the trace
	Program  *Program // of a program, or of the one that a kernel was made from; nil if its creation is not in the trace
	launches *uint64  // of a kernel: its trace's count of launches with its name, once it has been launched
	launched uint64   // of a kernel: how often this very object has been

	Arguments []Argument // of a live kernel, up to the last that has been set
	Queue     *Queue     // of a queue, or of the command that an event stands for
	event     eventState

	PixelSize  uint32 // of an image, in bytes
	References int32  // that the program holds
	children   int32  // live objects whose Parent it is

	Kind  api.Object // NoObject for an allocation
	label api.Object // the index in Labels
	// Root is set for a platform or a root device. Those have no lifetime.
	Root bool
	// Unseen is set if the object is older than the trace, or its creation was trimmed away. Its lifetime is not known.
	Unseen bool
	// Uncounted is set if the object cannot be called a leak: the trace does not tell whether the driver
	// really made it, or it came after the first MaxObjects.
	Uncounted bool
	// IsLeftOver is set if a Go program has left the object to Context.Close.
	IsLeftOver bool
	// lent is set if a driver may hold the object in a way that the trace does not show: see check.Lends.
	lent bool
	// counted is set while the object counts against MaxObjects.
	counted bool
	// retired is set once it has ended, and no longer counts towards its parent's children and its context's bytes.
	retired bool

	changedAt time.Duration // when it last lost a reference or a child
	attached  *attached
}

// Ended reports whether the program has released the object, and no other object keeps it alive.
func (o *Object) Ended() bool { return o.References == 0 && o.children == 0 && !o.Root && !o.Unseen }

// DeletedBefore reports whether the driver was free to delete the object before some time.
// A release that overlaps a call proves nothing about that call, so pass the call's start.
func (o *Object) DeletedBefore(t time.Duration) bool { return o.Ended() && !o.lent && o.changedAt < t }

// Noun returns the object's kind with an article, such as "an event".
func (o *Object) Noun() string {
	if o.Kind == api.NoObject {
		return "an allocation"
	}
	return check.Article(o.Kind) + o.Kind.String()
}

// String says what the object is, on which device and platform, and where it came from.
func (o *Object) String() string {
	what := fmt.Sprintf("%s (%#x)", o.Noun(), o.Handle)
	switch {
	case o.Kind == api.Platform:
		what = fmt.Sprintf("the platform %q", o.Platform.Name)
	case o.Kind == api.Device && o.Device != nil:
		what = fmt.Sprintf("the %s %q", o.Device.Type, o.Device.Name)
	case o.Kind == api.Kernel && o.Name != "":
		what = fmt.Sprintf("the kernel %q", o.Name)
	case o.Kind == api.Mem && o.Size > 0:
		what = fmt.Sprintf("a buffer of %s (%#x)", text.Bytes(o.Size), o.Handle)
	case o.Kind == api.NoObject:
		what = fmt.Sprintf("an allocation of %s (%#x)", text.Bytes(o.Size), o.Handle)
	}
	if o.Device != nil && o.Kind != api.Device {
		what += fmt.Sprintf(" on %q", o.Device.Name)
	}
	if o.Platform != nil && o.Kind != api.Platform {
		what += fmt.Sprintf(" of %q", o.Platform.Name)
	}
	if o.Root && o.Made.site == nil {
		return what
	}
	return what + ", from " + o.Made.String()
}
