package cl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// Scope returns a context that stands for this one, but whose Close closes only what was made in it:
//
//	s := c.Scope()
//	defer s.Close()
//	in, err := cl.NewBufferFrom(s, pixels)
//
// Its objects mix freely with the context's. What is derived from one, such as a sub-buffer or a kernel, is in the scope too. Scopes nest.
func (c *Context) Scope() *Context {
	if c == nil || c.handle == 0 {
		return nil
	}
	s := &Context{contextState: c.contextState, children: map[*object]uint64{}}
	root := c.context
	isOpen := root.acquire() == nil
	s.free = func() error {
		if isOpen {
			defer root.release()
		}
		children, gates := s.takeChildren()
		return errors.Join(failGates(gates), closeAll(children))
	}
	_, _ = own(c, s, api.Context, c.handle) // if c is closed then so is s, which its first use reports
	return s
}

// takeChildren returns the objects, newest first, and the gates that were made in the context. No more can be made then.
// It returns nil for the objects if they have been taken before.
func (c *Context) takeChildren() (children []*object, gates []*Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.children == nil {
		return nil, nil
	}
	children = slices.AppendSeq([]*object{}, maps.Keys(c.children))
	slices.SortFunc(children, func(a, b *object) int { return cmp.Compare(c.children[b], c.children[a]) })
	c.children = nil
	for e, scope := range c.gates {
		if scope == c || c.scope == nil {
			gates = append(gates, e)
		}
	}
	return children, gates
}

func failGates(gates []*Event) (err error) {
	for _, e := range gates {
		err = errors.Join(err, e.abandon(fmt.Errorf("cl: the user event's context is %w", ErrClosed)))
	}
	return err
}

func closeAll(objects []*object) error {
	var errs []error
	for _, o := range objects {
		errs = append(errs, o.close())
	}
	return errors.Join(errs...)
}

// Close fails the user events that are still open, waits for all commands, and releases
// the context with everything that was made from it. A second Close does nothing.
// For a scope it closes the scope's objects, and waits only as their own Close does.
func (c *Context) Close() error { return c.CloseContext(context.Background()) }

// CloseContext is Close, except that it returns the cause as soon as ctx ends. Closing then goes on by itself.
func (c *Context) CloseContext(ctx context.Context) error {
	if c == nil || c.handle == 0 {
		return nil
	} else if c.scope != nil {
		return c.closeContext(ctx)
	}
	children, gates := c.takeChildren()
	if children == nil {
		return nil
	}
	return untilDone(ctx, func() error {
		err := failGates(gates)
		for _, q := range c.openQueues() {
			q.drain()
		}
		err = errors.Join(err, c.late.wait())
		for _, o := range children {
			if o.kind != api.Context && o.state.Load()&closed == 0 {
				invoke.MarkLeftOver(o.handle)
			}
		}
		return c.explain(errors.Join(err, closeAll(children), c.close()))
	})
}
