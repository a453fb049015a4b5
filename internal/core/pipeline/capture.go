package pipeline

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/capture"
)

// These are not inlined, so that a call which is not captured needs no room on its stack for them.

//go:noinline
func (t *Thread) captureBefore(c *Call) api.Status {
	call := t.forCapture(c)
	return t.Capturer.Before(&call)
}

//go:noinline
func (t *Thread) captureAfter(c *Call, now uint64) {
	call := t.forCapture(c)
	t.Capturer.After(&call, c.Status, c.Result, now)
}

func (t *Thread) forCapture(c *Call) capture.Call {
	return capture.Call{ID: c.ID, Platform: c.Platform, Given: &c.Given, Sent: &c.Sent, Thread: &t.Capture, Stack: c.Stack, Nested: c.Nested, State: &c.captured}
}
