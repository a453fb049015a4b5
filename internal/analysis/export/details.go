package export

import (
	"bytes"
	"fmt"

	"github.com/cleat-cl/cleat/internal/analysis/arguments"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// describer writes what only a click on the timeline shows.
type describer struct {
	arguments arguments.Describer
	events    model.Attachment[eventSource]
}

// eventSource is the call that made an event.
type eventSource struct {
	name string
	span int // its number plus one, or 0 if it has no span of its own
}

// add takes every call, before it is described.
func (d *describer) add(c *model.Call) {
	d.arguments.Add(c)
	if event := eventOf(c); event != nil {
		name := c.Func.Name
		if direction, size := c.Transfer(); c.Launch != 0 {
			name = text.Safe(c.LaunchName())
		} else if direction != "" {
			name = direction + " of " + text.Bytes(size)
		}
		d.events.Of(event).name = name
	}
}

func eventOf(c *model.Call) *model.Object {
	if c.Kind == model.Returned && len(c.Made) > 0 && c.Made[0].Kind == api.Event {
		return c.Made[0]
	}
	return nil
}

// describe writes the line of a span: name=value with tabs between, and an empty field before the call's arguments.
// None of it holds a tab or a line end.
func (d *describer) describe(w *bytes.Buffer, c *model.Call, span int) {
	if direction, size := c.Transfer(); direction != "" {
		fmt.Fprintf(w, "bytes=%d\t", size)
	}
	if x := c.Execution(); c.Kind == model.Executed {
		fmt.Fprintf(w, "queued=%d\tsubmitted=%d\tevery=%d\t", x.Started-x.Queued, x.Started-x.Submitted, x.Every)
	} else if result, ok := c.Result(); ok {
		fmt.Fprintf(w, "result=%s\t", result.Labelled(c.Touches()))
	}
	if c.Kind != model.Executed { // the page takes these from a command's enqueue
		d.describeWork(w, c)
	} else if c.Launch != 0 {
		fmt.Fprintf(w, "launch=%s\t", text.Safe(c.LaunchName()))
	}
	if event := eventOf(c); event != nil {
		d.events.Of(event).span = span + 1
	}
	w.WriteByte('\t')
	w.WriteString(argumentsOf(c, c.Touches(), "\t"))
}

func (d *describer) describeWork(w *bytes.Buffer, c *model.Call) {
	for _, l := range c.Launches() {
		fmt.Fprintf(w, "launch=%s\t", text.Safe(l.Name().String()))
		for _, a := range d.arguments.Of(&l) {
			fmt.Fprintf(w, "argument=%s\t", a)
		}
	}
	for _, u := range c.Uses {
		if u.Kind == api.Event && u.Param.Shape == api.Array {
			if source := d.events.Of(u.Object); source.name != "" {
				fmt.Fprintf(w, "waits=%d=%s (%s)\t", source.span-1, source.name, u.Label())
			}
		}
	}
}
