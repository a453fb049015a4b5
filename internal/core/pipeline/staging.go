package pipeline

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/staging"
)

// Request returns the call as package staging takes it.
func (c *Call) Request(t *Thread) staging.Request {
	return staging.Request{Ask: t.Staging.Ask, Platform: c.Platform, ID: c.ID, Args: &c.Sent}
}

// AnswerAsStaged ends a call whose transfer package staging has done.
func (c *Call) AnswerAsStaged(t *Thread) {
	if c.answer(api.CL_SUCCESS); c.owed&Record != 0 {
		t.Lane.RemarkWord(c.ID, record.StagedItem, 1, t.Lane.Now())
	}
}

//go:noinline
func (p *Pipeline) stagingBefore(t *Thread, c *Call) (isDone bool) {
	r := c.Request(t)
	if isDone = p.Watcher.Before(&t.Staging, &r, c.Nested); isDone {
		c.AnswerAsStaged(t)
	}
	return isDone
}

//go:noinline
func (p *Pipeline) stagingAfter(t *Thread, c *Call) {
	r := c.Request(t)
	p.Watcher.After(&r, c.Status, c.Result)
}
