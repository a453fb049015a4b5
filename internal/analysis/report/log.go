package report

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Call is a call as JSON shows it. One that is in flight or was abandoned has no duration and no status.
type Call struct {
	Function   string         `json:"function"`
	PID        int            `json:"pid"`
	TID        int            `json:"tid"`
	StartNS    time.Duration  `json:"start_ns"`
	DurationNS *time.Duration `json:"duration_ns"`
	Status     *string        `json:"status"`
	Platform   *string        `json:"platform"`
	Args       model.Values   `json:"args"`
	Result     *model.Value   `json:"result,omitempty"`
	Kernel     string         `json:"kernel,omitempty"`
	Direction  string         `json:"direction,omitempty"`
	Bytes      uint64         `json:"bytes,omitempty"`
	Site       *model.Site    `json:"site,omitempty"`
	InFlight   bool           `json:"in_flight,omitempty"`
	Abandoned  bool           `json:"abandoned,omitempty"` // an exception or a longjmp left it
	Cuts       []CutArgument  `json:"cuts,omitempty"`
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
	return c
}

// String returns the call as one line, in the manner of strace.
func (c Call) String() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%.6f [%d/%d] %s(%s", c.StartNS.Seconds(), c.PID, c.TID, c.Function, Arguments(c.Args, ", "))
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
	line.WriteString(work(c.Kernel, c.Direction, c.Bytes))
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
func Arguments(args model.Values, separator string) string {
	var out strings.Builder
	out.Grow(32 * len(args))
	for i, arg := range args {
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(arg.Name)
		out.WriteByte('=')
		out.WriteString(arg.String())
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
	Direction   string        `json:"direction,omitempty"`
	Bytes       uint64        `json:"bytes,omitempty"`
}

// NewCommand decodes a call of the kind [model.Executed].
func NewCommand(e *model.Call) Command {
	x := e.Execution()
	c := Command{Command: e.Func.Name, PID: e.Process.PID, TID: e.TID, EnqueueNS: e.Start, QueuedNS: x.Queued, SubmittedNS: x.Submitted,
		StartNS: x.Started, DurationNS: x.Ended - x.Started, Every: x.Every, Queue: fmt.Sprintf("%#x", e.QueueHandle()), Kernel: e.KernelName()}
	if d := e.Device(); d != nil {
		c.Device = d.Name
	}
	c.Direction, c.Bytes = e.Transfer()
	return c
}

// String returns the command as one line.
func (c Command) String() string {
	line := fmt.Sprintf("%.6f [%d/%d] device ran %s of %.6f <%s>%s after %s in queue %s", c.StartNS.Seconds(), c.PID, c.TID, c.Command,
		c.EnqueueNS.Seconds(), text.Duration(c.DurationNS), work(c.Kernel, c.Direction, c.Bytes), text.Duration(c.StartNS-c.QueuedNS), c.Queue)
	if c.Device != "" {
		line += " on " + text.Safe(c.Device)
	}
	return line
}

func work(kernel, direction string, bytes uint64) (words string) {
	if kernel != "" {
		words = " kernel " + text.Safe(kernel)
	}
	if direction != "" {
		words += " " + direction + " " + text.Bytes(bytes)
	}
	return words
}

// Filter chooses the lines of a log. The zero value chooses every call.
type Filter struct {
	Functions map[string]bool // see FindFunctions
	Threads   []int
	Errors    bool
	From, To  *time.Duration // keep the calls and commands that overlap this period
	Commands  bool           // add a line for each command that was timed on a device
}

// FindFunctions returns the entry points that match any of some shell patterns, or nil if there are no patterns.
// Letter case and the prefix cl do not matter.
func FindFunctions(patterns []string) (map[string]bool, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	found := map[string]bool{}
	for _, pattern := range patterns {
		plain, known := strings.ToLower(strings.TrimSpace(pattern)), false
		for i := range api.Funcs {
			name := api.Funcs[i].Name
			whole, _ := path.Match(plain, strings.ToLower(name))
			if bare, _ := path.Match("cl"+plain, strings.ToLower(name)); whole || bare {
				found[name], known = true, true
			}
		}
		if !known {
			return nil, fmt.Errorf("no OpenCL function matches %q: give a name such as clFinish, or a pattern such as 'clEnqueue*'", pattern)
		}
	}
	return found, nil
}

func (f *Filter) passes(e *model.Call) bool {
	start, end := e.Start, e.Start+e.Duration
	switch {
	case e.Kind == model.Returned, e.Kind == model.Abandoned:
	case e.Kind == model.InFlight:
		end = math.MaxInt64
	case e.Kind == model.Executed && f.Commands:
		start, end = e.Execution().Started, e.Execution().Ended
	default:
		return false
	}
	return (f.Functions == nil || f.Functions[e.Func.Name]) && (f.Threads == nil || slices.Contains(f.Threads, e.TID)) &&
		(!f.Errors || e.Status != api.CL_SUCCESS) && (f.From == nil || end >= *f.From) && (f.To == nil || start <= *f.To)
}

func (f *Filter) each(s *Source, use func(line fmt.Stringer) error) error {
	return s.Each(func(e *model.Call) error {
		switch {
		case !f.passes(e):
			return nil
		case e.Kind == model.Executed:
			return use(NewCommand(e))
		}
		return use(NewCall(e))
	})
}

func printer(w io.Writer) func(fmt.Stringer) error {
	return func(line fmt.Stringer) error {
		_, err := fmt.Fprintln(w, line)
		return err
	}
}

// Log writes a line for each call that passes a filter.
func Log(w io.Writer, s *Source, filter Filter, asJSON bool) error {
	out := bufio.NewWriter(w)
	write := printer(out)
	if asJSON {
		encoder := json.NewEncoder(out)
		write = func(line fmt.Stringer) error { return encoder.Encode(line) }
	}
	if err := filter.each(s, write); err != nil {
		return err
	}
	return out.Flush()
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
	go func() { done <- new(Filter).each(s, printer(w)) }()
	return func() error {
		cancel()
		return errors.Join(<-done, s.Close())
	}, nil
}
