package cl

import (
	"sync"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// transfer is what an event knows about the host memory that its command reads or writes.
type transfer struct {
	held   bool    // the memory is in its queue's heldSlices
	large  bool    // it is worth a sweep, to free earlier slices
	pinned *object // the Pinned that contains it, if any, which is acquired
}

const largeTransfer = 1 << 20

// heldSlices keeps the slices of a queue's asynchronous transfers from the garbage collector, which does not
// see the driver's pointers to them. It refers to no Queue or Event, so it can outlive a queue that is dropped unclosed.
type heldSlices struct {
	queue    loader.CommandQueue
	canFlush bool // from any thread

	mu      sync.Mutex
	byEvent map[loader.Event]unsafe.Pointer
}

// hold keeps the memory of a transfer that has just been enqueued alive. It takes over the reference to pinned.
func (e *Event) hold(host unsafe.Pointer, bytes int, pinned *object) {
	e.transfer = transfer{held: true, large: bytes >= largeTransfer, pinned: pinned}
	h := e.queue.slices
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byEvent[e.raw] = host
}

// letGo undoes hold, if there was one.
func (e *Event) letGo() {
	if !e.transfer.held {
		return
	}
	h := e.queue.slices
	h.mu.Lock()
	delete(h.byEvent, e.raw)
	h.mu.Unlock()
	if e.transfer.pinned != nil {
		e.transfer.pinned.release()
	}
}

// outliveQueue runs when the queue is garbage. Transfers may still be under way, so it keeps their slices until they are over.
func (h *heldSlices) outliveQueue() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.byEvent) > 0 && h.canFlush {
		_ = loader.Flush(h.queue) // nobody is left to tell
	}
	for event := range h.byEvent {
		for interval := time.Millisecond; isUnderWay(event); interval = min(2*interval, time.Minute) {
			time.Sleep(interval)
		}
		delete(h.byEvent, event)
	}
}

func isUnderWay(event loader.Event) bool {
	status, err := queryValue[api.Status](ask(api.Event, uintptr(event), loader.CL_EVENT_COMMAND_EXECUTION_STATUS).optional())
	return err == nil && status > loader.CL_COMPLETE
}
