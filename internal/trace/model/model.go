// Package model reads a trace as calls on objects. Everything that reads a trace builds on it.
//
// Drivers reuse handles, so a handle does not identify an object. The model follows each object from its
// creation to its end, and gives every [Call] the [Object] that each handle stood for at that time.
//
// Its memory does not grow with the number of calls. It holds the objects that are alive, up to [MaxObjects]
// of each kind, and the last [MaxHistory] that have ended.
//
// It also follows commands. Each [Queue] holds those that no wait has proved finished, and [Call.Awaits] says
// which of them hold up a call.
package model

import "github.com/cleat-cl/cleat/internal/api"

const (
	// MaxObjects is how many live objects of one kind are followed, in all processes. Only a leak comes near it.
	// Further ones are [Object.Uncounted].
	MaxObjects = 1 << 18
	// MaxHistory is how many ended objects can still be found by their handles.
	MaxHistory = 1 << 15
	// maxArguments is how many arguments are kept, for all live kernels together.
	maxArguments = 1 << 19
	// maxValueBytes is the most that devices take for all of a kernel's arguments.
	maxValueBytes = 4 << 10
)

// Analysis learns from the calls of some traces.
type Analysis interface {
	// Add takes the next call, which is valid until Add returns. The model has already applied it.
	Add(*Call)
	// Finish follows the last call.
	Finish()
}

// Model holds what the traces that are read together share: the numbering of objects, and the limits on memory.
// The zero value is ready to use.
type Model struct {
	// NamesOnly makes reading faster for those who only print calls. A Call then has its Queue, its Kernel and its
	// sizes, but its lists of objects may be empty. Events, kernel arguments and the progress of queues are not followed.
	NamesOnly bool
	// Symbols may be nil. A call site that its trace does not name is then known only by its module and offset.
	Symbols Symbols
	// KeepsValues is for those who show arguments of more than eight bytes.
	KeepsValues bool
	// Routine, unless nil, gets the routine calls in the place of Next: see routine.go. Such a Call has no objects, apart from a launch's Queue and Kernel.
	// A thread's last calls never count as routine, since they may have to explain its end.
	Routine func(*Call)
	// PhaseEnded, unless nil, is told of each phase when it has ended, or the trace has.
	PhaseEnded func(*Phase)

	batches       Attachment[batch]
	lastID        uint64
	live          [kinds]int
	allocations   int
	arguments     int
	lostArguments bool          // maxArguments has been reached
	history       []endedObject // a ring, once it is full
	oldest        int           // in history
}

const kinds = api.Accelerator + 1

// endedObject is an entry of the history. It has no pointer to the object, so that the object can be
// garbage-collected as soon as a new one takes over its handle.
type endedObject struct {
	process    *Process
	handle, id uint64
}

// remember puts an object into the history. A full history forgets its oldest object, unless that is alive again.
func (m *Model) remember(p *Process, o *Object) {
	entry := endedObject{p, o.Handle, o.ID}
	if len(m.history) < MaxHistory {
		m.history = append(m.history, entry)
		return
	}
	oldest := m.history[m.oldest]
	if old := oldest.process.Object(oldest.handle); old != nil && old.ID == oldest.id && !old.counted {
		oldest.process.objects.remove(old.Handle)
	}
	m.history[m.oldest] = entry
	m.oldest = (m.oldest + 1) % MaxHistory
}
