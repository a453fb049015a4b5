package invoke

import (
	"sync"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

var (
	rules check.Checker
	pipe  = pipeline.Pipeline{Checker: &rules}
	// steps is what pipe has been planned with. It changes under the lock changes.
	steps pipeline.Steps
)

// recordingSteps are added while a recording is in progress.
const recordingSteps = pipeline.Record | pipeline.DescribeUsed

func init() {
	// A layer may call while the drivers are being opened, so its calls must not wait for that.
	pipe.Defaults = func(t *pipeline.Thread) []*dispatch.Platform { return Defaults(t.Omit != belowLayers) }
	pipe.Unwind = stackOf
	replan(pipeline.DefaultPlatform|pipeline.Owners|pipeline.CountObjects, 0)
}

// replan adds steps to the plan, and removes others. The caller holds the lock changes.
func replan(add, remove pipeline.Steps) {
	steps = steps&^remove | add
	pipe.Plan(steps)
}

// passage is a Go program's call on its way through the pipeline. It is pooled, because C writes into it
// and a callback can move a goroutine's stack.
type passage struct {
	pipeline.Call
	recorded   *thread // nil unless the call is recorded
	unrecorded pipeline.Thread
}

var passages = sync.Pool{New: func() any { return &passage{unrecorded: pipeline.Thread{Ask: newAsker()}} }}

func newPassage(id api.ID, args *api.Args) *passage {
	c := passages.Get().(*passage)
	c.ID, c.Given, c.Sent = id, *args, *args
	c.Target, c.Platform, c.Nested, c.Recorded = 0, nil, false, pipeline.NothingRecorded
	c.recorded, c.unrecorded.Omit = nil, 0
	return c
}

func (c *passage) free() {
	if c.recorded != nil {
		c.recorded.giveBack()
	}
	passages.Put(c)
}

// record has the call recorded, unless r is nil.
func (c *passage) record(r *recorder) {
	if r != nil {
		c.recorded = r.borrow()
		c.Site, c.Nested = c.recorded.siteOf(c.ID), c.recorded.depth > 1
	}
}

// continueRecord takes over a call from beginRecord.
func (c *passage) continueRecord(t *thread, p *dispatch.Platform) {
	c.recorded, c.Nested, c.Recorded = t, t.depth > 1, pipeline.ProgressAfterEnter(p)
}

func (c *passage) thread() *pipeline.Thread {
	if c.recorded != nil {
		return &c.recorded.Thread
	}
	return &c.unrecorded
}

func (c *passage) before() (send bool) { return pipe.Before(c.thread(), &c.Call) }

func (c *passage) after() {
	now := uint64(0)
	if c.recorded != nil {
		now = c.recorded.lane.Now()
	}
	pipe.After(c.thread(), &c.Call, now)
}

func (c *passage) send() {
	if api.Funcs[c.ID].Traits&api.Signals != 0 {
		c.crossKeepingSignals()
	} else {
		c.cross()
	}
}

// crossKeepingSignals is for a call in which a driver may start, and replace Go's signal handlers.
func (c *passage) crossKeepingSignals() {
	defer ccall.SaveSignals().Repair()
	c.cross()
}

// cross calls the outermost layer that takes the function, or else the driver.
func (c *passage) cross() {
	f, frame := &api.Funcs[c.ID], ccall.Frame{Target: c.Target, Args: c.Sent}
	if layer := layerFor(c.ID); layer != 0 {
		frame.Target = layer
	}
	if f.Returns == api.ReturnsStatus {
		c.Status, c.Result = frame.Status(len(f.Params)), 0
	} else {
		c.Status = frame.Value(int(f.Errcode))
		c.Result = frame.Result
	}
}
