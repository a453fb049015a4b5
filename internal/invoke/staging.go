package invoke

import (
	"runtime"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/staging"
)

var engine staging.Engine

func init() {
	start := time.Now()
	engine.Now = func() uint64 { return uint64(time.Since(start)) + 1 }
	engine.Wake = func() bool {
		go engine.Work()
		return true
	}
}

// CallStaged is Call for a transfer of ordinary memory, which it stages if that is faster, or with always if that is possible.
// A trace has the one call, and not its chunks. No user event may be open.
func CallStaged(id api.ID, frame *ccall.Frame, always bool) error {
	c := newPassage(id, &frame.Args)
	defer c.free()
	if c.record(current.Load()); c.before() {
		r := c.Request(c.thread())
		if r.Ask, r.Cores, r.Always = c.thread().Ask, runtime.GOMAXPROCS(0), always; engine.Move(&r) {
			c.AnswerAsStaged(c.thread())
		} else {
			c.send()
		}
	}
	return c.conclude(frame)
}

// DropRings releases the pinned memory that staging holds in a context.
func DropRings(context uintptr) { Ask(func(ask *dispatch.Asker) { engine.Drop(ask, context) }) }

// Widen is staging.Spans.Widen.
func Widen(event, query uintptr, end uint64, answer *uint64) {
	engine.Spans.Widen(event, query, end, answer)
}
