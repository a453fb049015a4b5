package report

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/text"
	"github.com/cleat-cl/cleat/tracer"
)

// Call is a call as JSON shows it. One that is in flight has no duration and no status.
type Call struct {
	Function   string         `json:"function"`
	PID        int            `json:"pid"`
	TID        int            `json:"tid"`
	StartNS    time.Duration  `json:"start_ns"`
	DurationNS *time.Duration `json:"duration_ns"`
	Status     *string        `json:"status"`
	Platform   *string        `json:"platform"`
	Args       tracer.Values  `json:"args"`
	Result     *tracer.Value  `json:"result,omitempty"`
	Kernel     string         `json:"kernel,omitempty"`
	Direction  string         `json:"direction,omitempty"`
	Bytes      uint64         `json:"bytes,omitempty"`
	Site       *tracer.Site   `json:"site,omitempty"`
	InFlight   bool           `json:"in_flight,omitempty"`
}

// NewCall decodes an event.
func NewCall(e *tracer.Event) Call {
	c := Call{Function: e.Function, PID: e.Process.PID, TID: e.TID, StartNS: e.Start, Args: e.Args(),
		Kernel: e.Kernel(), Site: e.Site(), InFlight: e.Kind == tracer.InFlight}
	if !c.InFlight {
		c.DurationNS, c.Status = new(e.Duration), new(e.Status.String())
	}
	if p := e.Platform(); p != nil {
		c.Platform = &p.Name
	}
	if result, ok := e.Result(); ok {
		c.Result = &result
	}
	c.Direction, c.Bytes = e.Transfer()
	return c
}

// String returns the call as one line, in the manner of strace.
func (c Call) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%.6f [%d/%d] %s(", c.StartNS.Seconds(), c.PID, c.TID, c.Function)
	for i, arg := range c.Args {
		if i > 0 {
			line.WriteString(", ")
		}
		line.WriteString(arg.Name + "=" + arg.String())
	}
	switch {
	case c.InFlight:
		line.WriteString(") = ? <in flight>")
	case c.Result == nil:
		fmt.Fprintf(&line, ") = %s <%s>", *c.Status, text.Duration(*c.DurationNS))
	case *c.Status == "CL_SUCCESS":
		fmt.Fprintf(&line, ") = %s <%s>", c.Result, text.Duration(*c.DurationNS))
	default:
		fmt.Fprintf(&line, ") = %s, %s <%s>", c.Result, *c.Status, text.Duration(*c.DurationNS))
	}
	if c.Kernel != "" {
		line.WriteString(" kernel " + text.Safe(c.Kernel))
	}
	if c.Direction != "" {
		line.WriteString(" " + c.Direction + " " + text.Bytes(c.Bytes))
	}
	if c.Platform != nil {
		line.WriteString(" on " + text.Safe(*c.Platform))
	}
	if c.Site != nil {
		line.WriteString(" at " + text.Safe(c.Site.String()))
	}
	return line.String()
}

// Log writes a line for each call.
func Log(w io.Writer, s *Source, asJSON bool) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	err := s.Each(func(e *tracer.Event) error {
		if asJSON {
			return encoder.Encode(NewCall(e))
		}
		_, err := fmt.Fprintln(out, NewCall(e))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

// Follow writes a line for each call in a trace as it happens, until stop is called.
func Follow(w io.Writer, path string) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	r, err := tracer.Follow(ctx, path)
	if err != nil {
		cancel()
		return nil, err
	}
	done := make(chan error)
	go func() {
		s := &Source{inputs: []*input{{Reader: r, path: path}}}
		done <- s.Each(func(e *tracer.Event) error {
			_, err := fmt.Fprintln(w, NewCall(e))
			return err
		})
	}()
	return func() error {
		cancel()
		return errors.Join(<-done, r.Close())
	}, nil
}
