package export

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// chromeEvent is an event of Chrome's Trace Event Format.
type chromeEvent struct {
	Phase    string     `json:"ph"`
	Name     string     `json:"name"`
	Category string     `json:"cat,omitempty"`
	PID      int        `json:"pid"`
	TID      int        `json:"tid"`
	Start    float64    `json:"ts"`
	Duration *float64   `json:"dur,omitempty"`
	Flow     uint64     `json:"id,omitempty"`
	Binding  string     `json:"bp,omitempty"`
	Args     chromeArgs `json:"args,omitzero"`
}

// chromeArgs is what a viewer shows on a click. Viewers hold it all in memory, so it is brief.
type chromeArgs struct {
	Name      string        `json:"name,omitempty"` // of a track or a process
	Status    string        `json:"status,omitempty"`
	Result    string        `json:"result,omitempty"`
	Kernel    string        `json:"kernel,omitempty"`
	Launch    uint64        `json:"launch,omitempty"`
	Bytes     uint64        `json:"bytes,omitempty"`
	Queued    time.Duration `json:"queued_for_ns,omitempty"`
	Submitted time.Duration `json:"submitted_for_ns,omitempty"`
	Every     int           `json:"every,omitempty"`
	Site      string        `json:"site,omitempty"`
	Arguments string        `json:"arguments,omitempty"`
}

// category is the same for calls, commands and arrows, because Chrome's DevTools joins an arrow only to slices of the arrow's category.
const category = "opencl"

// spareIDs is above any ID that Linux gives to a process or a thread.
const spareIDs = 1 << 22

type chrome struct {
	*layout
	out       io.Writer
	err       error
	separator string
	flows     uint64
	pids      map[*model.Process]int
	taken     map[int]bool
	named     map[[2]int]bool
}

// Chrome writes JSON for Perfetto and chrome://tracing, with a track for each thread, each queue and each level of regions.
func Chrome(w io.Writer, s *report.Source) error {
	c := &chrome{layout: newLayout(), out: w, pids: map[*model.Process]int{}, taken: map[int]bool{}, named: map[[2]int]bool{}}
	_, c.err = io.WriteString(w, `{"displayTimeUnit":"ns","traceEvents":[`)
	s.OnPhase(c.region)
	err := s.Export(func(e *model.Call) error {
		if e.Kind == model.Executed {
			c.command(e)
		} else {
			c.call(e)
		}
		return c.err
	})
	if err = cmp.Or(err, c.err); err == nil {
		_, err = io.WriteString(w, "\n]}\n")
	}
	return err
}

func microseconds(d time.Duration) float64 { return float64(d) / 1e3 }

func (c *chrome) write(event chromeEvent) {
	var data []byte
	if c.err == nil {
		data, c.err = json.Marshal(event)
	}
	if c.err == nil {
		_, c.err = fmt.Fprintf(c.out, "%s\n%s", c.separator, data)
	}
	c.separator = ","
}

func (c *chrome) name(kind string, pid, tid int, name string) {
	c.write(chromeEvent{Phase: "M", Name: kind, PID: pid, TID: tid, Args: chromeArgs{Name: name}})
}

// pid keeps processes apart that have the same ID: after exec, or on different hosts.
func (c *chrome) pid(p *model.Process) int {
	pid, known := c.pids[p]
	if !known {
		if pid = p.PID; c.taken[pid] || pid == 0 {
			pid = 2*spareIDs + len(c.pids)
		}
		c.pids[p], c.taken[pid] = pid, true
		c.name("process_name", pid, pid, processName(p))
	}
	return pid
}

// track names a track when it is first used.
func (c *chrome) track(r *row, tid int) (pid int) {
	pid = c.pid(r.process)
	if id := [2]int{pid, tid}; !c.named[id] {
		c.named[id] = true
		c.name("thread_name", pid, tid, strings.TrimSuffix(r.name+": "+r.deviceName(), ": "))
	}
	return pid
}

func (c *chrome) call(e *model.Call) {
	args := chromeArgs{Kernel: text.Safe(e.KernelName()), Launch: e.Launch, Site: text.Safe(e.Origin().Place()), Arguments: argumentsOf(e, e.Touches(), ", ")}
	_, args.Bytes = e.Transfer()
	if result, ok := e.Result(); ok {
		args.Result = result.String()
	}
	event := chromeEvent{Phase: "B", Name: e.Func.Name, Category: category, PID: c.track(c.thread(e), e.TID), TID: e.TID,
		Start: microseconds(e.Start), Args: args}
	if e.Kind != model.InFlight {
		event.Phase, event.Duration, event.Args.Status = "X", new(microseconds(e.Duration)), statusOf(e)
	}
	c.write(event)
}

func (c *chrome) region(p *model.Phase) {
	r := c.layout.region(p)
	tid := spareIDs + c.place(r, interval{p.Start, p.End}).number
	c.write(chromeEvent{Phase: "X", Name: text.Safe(p.Name), Category: "region", PID: c.track(r, tid), TID: tid,
		Start: microseconds(p.Start), Duration: new(microseconds(p.End - p.Start))})
}

func (c *chrome) command(e *model.Call) {
	queue, in, x := c.queue(e), intervalOf(e), e.Execution()
	args := chromeArgs{Launch: e.Launch, Queued: x.Submitted - x.Queued, Submitted: x.Started - x.Submitted, Every: x.Every}
	_, args.Bytes = e.Transfer()
	tid := spareIDs + c.place(queue, in).number // the slices of one track must not overlap
	pid := c.track(queue, tid)
	c.flows++
	c.write(chromeEvent{Phase: "X", Name: nameOf(e), Category: category, PID: pid, TID: tid,
		Start: microseconds(in.start), Duration: new(microseconds(in.end - in.start)), Args: args})
	c.write(chromeEvent{Phase: "s", Name: "enqueue", Category: category, PID: pid, TID: e.TID, Start: microseconds(e.Start), Flow: c.flows})
	c.write(chromeEvent{Phase: "f", Name: "enqueue", Category: category, PID: pid, TID: tid, Start: microseconds(in.start), Flow: c.flows, Binding: "e"})
}
