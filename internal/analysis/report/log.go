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

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Call is a call as JSON shows it. One that is in flight or was abandoned has no duration and no status.
type Call struct {
	Function   string            `json:"function"`
	PID        int               `json:"pid"`
	TID        int               `json:"tid"`
	StartNS    time.Duration     `json:"start_ns"`
	DurationNS *time.Duration    `json:"duration_ns"`
	Status     *string           `json:"status"`
	Platform   *string           `json:"platform"`
	Args       model.Values      `json:"args"`
	Result     *model.Value      `json:"result,omitempty"`
	Kernel     string            `json:"kernel,omitempty"`
	Launch     uint64            `json:"launch,omitempty"`
	Direction  string            `json:"direction,omitempty"`
	Bytes      uint64            `json:"bytes,omitempty"`
	Objects    map[string]string `json:"objects,omitempty"` // the name of each, by its parameter
	Site       *model.Site       `json:"site,omitempty"`
	Stack      []model.Site      `json:"stack,omitempty"`
	Region     string            `json:"region,omitempty"`
	InFlight   bool              `json:"in_flight,omitempty"`
	Abandoned  bool              `json:"abandoned,omitempty"` // an exception or a longjmp left it
	Cuts       []CutArgument     `json:"cuts,omitempty"`

	touched []model.Touched
}

// NewCall decodes a call.
func NewCall(e *model.Call) Call {
	c := Call{Function: e.Func.Name, PID: e.Process.PID, TID: e.TID, StartNS: e.Start, Args: e.Args(),
		Kernel: e.KernelName(), Site: e.Site(), InFlight: e.Kind == model.InFlight, Abandoned: e.Kind == model.Abandoned, Cuts: CutArguments(e)}
	if !c.InFlight && !c.Abandoned {
		c.DurationNS, c.Status = new(e.Duration), new(e.Status.String())
	}
	if p := e.Platform(); p != nil {
		c.Platform = &p.Name
	}
	if result, ok := e.Result(); ok {
		c.Result = &result
	}
	c.Direction, c.Bytes = e.Transfer()
	c.Launch, c.Stack, c.touched, c.Objects = e.Launch, e.Origin().Stack(), e.Touches(), map[string]string{}
	for _, o := range c.touched {
		c.Objects[o.Parameter] = o.Label()
	}
	if e.Phase != nil {
		c.Region = e.Phase.Name
	}
	return c
}

// String returns the call as one line, in the manner of strace.
func (c Call) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%.6f [%d/%d] %s(%s", c.StartNS.Seconds(), c.PID, c.TID, c.Function, Arguments(c.Args, c.touched, ", "))
	if c.Result != nil {
		c.Result = new(c.Result.Labelled(c.touched))
	}
	switch {
	case c.InFlight:
		line.WriteString(") = ? <in flight>")
	case c.Abandoned:
		line.WriteString(") = ? <abandoned>")
	case c.Result == nil:
		fmt.Fprintf(&line, ") = %s <%s>", *c.Status, text.Duration(*c.DurationNS))
	case *c.Status == "CL_SUCCESS":
		fmt.Fprintf(&line, ") = %s <%s>", c.Result, text.Duration(*c.DurationNS))
	default:
		fmt.Fprintf(&line, ") = %s, %s <%s>", c.Result, *c.Status, text.Duration(*c.DurationNS))
	}
	line.WriteString(work(c.Kernel, c.Launch, c.Direction, c.Bytes))
	for _, cut := range c.Cuts {
		line.WriteString(" [" + cut.String() + "]")
	}
	if c.Platform != nil {
		line.WriteString(" on " + text.Safe(*c.Platform))
	}
	if c.Site != nil {
		line.WriteString(" at " + text.Safe(c.Site.String()))
	}
	return line.String()
}

// Arguments returns a call's arguments as text that is safe for a terminal. Long ones are shortened.
func Arguments(args model.Values, objects []model.Touched, separator string) string {
	var out strings.Builder
	out.Grow(32 * len(args))
	for i, arg := range args {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(arg.Name)
		out.WriteByte('=')
		out.WriteString(arg.Labelled(objects).String())
	}
	return out.String()
}

// Command is a command that a device has run, as JSON shows it. Its process, its thread and
// EnqueueNS are those of the call that enqueued it. Unlike a call it has no key "function".
type Command struct {
	Command     string        `json:"command"`
	PID         int           `json:"pid"`
	TID         int           `json:"tid"`
	EnqueueNS   time.Duration `json:"enqueue_ns"`
	QueuedNS    time.Duration `json:"queued_ns"`
	SubmittedNS time.Duration `json:"submitted_ns"`
	StartNS     time.Duration `json:"start_ns"`
	DurationNS  time.Duration `json:"duration_ns"`
	Every       int           `json:"every"`
	Queue       string        `json:"queue"`
	Device      string        `json:"device,omitempty"`
	Kernel      string        `json:"kernel,omitempty"`
	Launch      uint64        `json:"launch,omitempty"`
	Direction   string        `json:"direction,omitempty"`
	Bytes       uint64        `json:"bytes,omitempty"`
}

// NewCommand decodes a call of the kind [model.Executed].
func NewCommand(e *model.Call) Command {
	x := e.Execution()
	c := Command{Command: e.Func.Name, PID: e.Process.PID, TID: e.TID, EnqueueNS: e.Start, QueuedNS: x.Queued, SubmittedNS: x.Submitted,
		StartNS: x.Started, DurationNS: x.Ended - x.Started, Every: x.Every, Queue: fmt.Sprintf("%#x", e.QueueHandle()), Kernel: e.KernelName(), Launch: e.Launch}
	if d := e.Device(); d != nil {
		c.Device = d.Name
	}
	c.Direction, c.Bytes = e.Transfer()
	return c
}

// String returns the command as one line.
func (c Command) String() string {
	line := fmt.Sprintf("%.6f [%d/%d] device ran %s of %.6f <%s>%s after %s in queue %s", c.StartNS.Seconds(), c.PID, c.TID, c.Command,
		c.EnqueueNS.Seconds(), text.Duration(c.DurationNS), work(c.Kernel, c.Launch, c.Direction, c.Bytes), text.Duration(c.StartNS-c.QueuedNS), c.Queue)
	if c.Device != "" {
		line += " on " + text.Safe(c.Device)
	}
	return line
}

func work(kernel string, launch uint64, direction string, bytes uint64) (words string) {
	if kernel != "" {
		words = text.Safe(when(launch != 0, fmt.Sprintf(" (%s:%d)", kernel, launch)) + " kernel " + kernel)
	}
	if direction != "" {
		words += " " + direction + " " + text.Bytes(bytes)
	}
	return words
}

// line is what a log has for a call, a command or a launch.
type line interface {
	fmt.Stringer
	frames() []model.Site
}

func (c Call) frames() []model.Site  { return c.Stack }
func (Command) frames() []model.Site { return nil }

// Format says how a log is written.
type Format struct {
	JSON     bool
	Stacks   bool // in text, each line is followed by its stack
	Launches bool // there is a line for each launch, and none for a call
}

func (f Format) writer(w io.Writer) func(line) error {
	if f.JSON {
		encoder := json.NewEncoder(w)
		return func(l line) error { return encoder.Encode(l) }
	}
	return func(l line) error {
		_, err := fmt.Fprintln(w, l)
		for i := 0; f.Stacks && i < len(l.frames()) && err == nil; i++ {
			_, err = fmt.Fprintln(w, "   ", text.Safe(l.frames()[i].AsFrame()))
		}
		return err
	}
}

// Log writes a line for each call or launch that passes a filter.
func Log(w io.Writer, s *Source, filter Filter, format Format) error {
	out := bufio.NewWriter(w)
	counts, lines := map[string]uint64{}, 0
	write := func(l line) error {
		lines++
		return format.writer(out)(l)
	}
	launches := &launchLog{filter: &filter, write: write, waiting: map[ticket][]*Launch{}}
	s.KeepValues()
	err := s.Each(func(c *model.Call) error {
		for _, l := range c.Launches() {
			counts[l.Kernel.Name] = max(counts[l.Kernel.Name], l.Number)
		}
		if format.Launches {
			return launches.add(c)
		}
		return s.logCall(c, &filter, write)
	})
	if err == nil {
		err = launches.flush(0)
	}
	if err == nil && lines == 0 {
		err = filter.explainSilence(counts)
	}
	return errors.Join(err, out.Flush())
}

func (s *Source) logCall(c *model.Call, f *Filter, write func(line) error) error {
	isInside := !c.IsOutside
	// In a log, a command has a line of its own, so times are held against its own.
	if x := c.Execution(); c.Kind == model.Executed && !s.limits.From.isLaunch() && !s.limits.To.isLaunch() {
		isInside = s.limits.overlaps(period{x.Started, x.Ended})
	}
	switch {
	case !f.passes(c) || !isInside || c.Kind == model.Executed && !f.Commands:
		return nil
	case c.Kind == model.Executed:
		return write(NewCommand(c))
	}
	return write(NewCall(c))
}

// Follow writes a line for each call in a trace as it happens, until stop is called.
func Follow(w io.Writer, path string) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	s, err := follow(ctx, path)
	if err != nil {
		cancel()
		return nil, err
	}
	done := make(chan error)
	go func() {
		done <- s.Each(func(c *model.Call) error { return s.logCall(c, new(Filter), Format{}.writer(w)) })
	}()
	return func() error {
		cancel()
		return errors.Join(<-done, s.Close())
	}, nil
}
