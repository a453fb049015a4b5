package export

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// interval is when a thread was in a call, or a device ran a command.
type interval struct{ start, end time.Duration }

func intervalOf(c *model.Call) interval {
	if c.Kind == model.Executed {
		x := c.Execution()
		return interval{x.Started, x.Ended}
	}
	return interval{c.Start, c.End()}
}

// nameOf names a call by its function, and a command by what it does.
func nameOf(c *model.Call) string {
	if c.Kind == model.Executed {
		if kernel := c.KernelName(); kernel != "" {
			return text.Safe(kernel)
		}
		if direction, _ := c.Transfer(); direction != "" {
			return direction
		}
	}
	return c.Func.Name
}

// statusOf says how a call has ended.
func statusOf(c *model.Call) string {
	switch c.Kind {
	case model.InFlight:
		return "in flight when the recording ended"
	case model.Abandoned:
		return "abandoned by an exception or a longjmp"
	}
	return c.Status.String()
}

// argumentsOf returns a call's arguments as name=value, followed by a "cut" for each that is not whole in the trace.
func argumentsOf(c *model.Call, objects []model.Touched, separator string) string {
	arguments := report.Arguments(c.Args(), objects, separator)
	for _, cut := range report.CutArguments(c) {
		arguments += separator + "cut=" + cut.String()
	}
	return arguments
}

func processName(p *model.Process) string {
	name := programName(p.Command)
	if p.Rank >= 0 {
		name += fmt.Sprint(", rank ", p.Rank)
	}
	return fmt.Sprintf("%s (%s:%d)", name, text.Safe(p.Host), p.PID)
}

var interpreter = regexp.MustCompile(`^(python|pypy|ruby|perl|node|julia|lua|luajit|Rscript|octave)[\d.]*(\.exe)?$`)

// programName names an interpreter together with its script or its module.
func programName(command []string) string {
	if len(command) == 0 {
		return "unknown"
	}
	base := func(word string) string { return text.Safe(path.Base(strings.ReplaceAll(word, `\`, "/"))) }
	name := base(command[0])
	for i := 1; i < len(command) && interpreter.MatchString(name); i++ {
		switch word := command[i]; {
		case word == "-c" || word == "-e": // code follows
			return name + " " + word
		case word == "-W" || word == "-X": // Python's options that take a value
			i++
		case !strings.HasPrefix(word, "-"):
			return name + " " + base(word)
		}
	}
	return name
}

// layout gives each thread, each queue and each level of regions a row of a timeline.
type layout struct {
	rows  []*row
	keyed map[rowKey]*row
	lanes int
}

// rowKind is in the order in which a process's rows are shown.
type rowKind int

const (
	regionRow rowKind = iota
	threadRow
	queueRow
)

type rowKey struct {
	process *model.Process
	kind    rowKind
	id      uint64        // a depth, a thread's ID, or a queue's handle: queues that follow each other at one address share a row
	device  *model.Device // unless they are on different devices
}

// row shows a thread or a queue. It has several lanes, one above the other, if its calls nest or its commands overlap.
type row struct {
	rowKey
	number int
	rank   uint64 // orders those of its kind
	name   string
	lanes  []*lane
}

type lane struct {
	number int        // among those of all rows
	busy   []interval // the latest, in order
}

const (
	maxLanes   = 64  // in a row; an interval that fits in no lane overlaps others in the last
	remembered = 512 // intervals in a lane; the gaps between earlier ones count as busy
)

func newLayout() *layout {
	return &layout{keyed: map[rowKey]*row{}}
}

// thread returns the row of the thread that made a call, or enqueued a command.
func (l *layout) thread(c *model.Call) *row {
	r, isNew := l.row(rowKey{process: c.Process, kind: threadRow, id: uint64(c.TID)})
	if isNew {
		r.name = fmt.Sprint("thread ", c.TID)
	}
	return r
}

// queue returns the row of a command.
func (l *layout) queue(c *model.Call) *row {
	r, isNew := l.row(rowKey{c.Process, queueRow, c.QueueHandle(), c.Device()})
	if isNew && c.Queue.Label() != "" {
		r.rank, r.name = c.Queue.Number, fmt.Sprint("queue ", c.Queue.Number)
	} else if isNew {
		r.name = fmt.Sprintf("queue %#x", r.id)
	}
	return r
}

// region returns the row of a phase.
func (l *layout) region(p *model.Phase) *row {
	r, isNew := l.row(rowKey{process: p.Process, kind: regionRow, id: uint64(p.Depth)})
	if isNew {
		if r.rank, r.name = r.id, "regions"; p.Depth > 0 {
			r.name = fmt.Sprint("regions, level ", p.Depth+1)
		}
	}
	return r
}

func (l *layout) row(key rowKey) (r *row, isNew bool) {
	if r = l.keyed[key]; r != nil {
		return r, false
	}
	r = &row{rowKey: key, number: len(l.rows)}
	l.keyed[key], l.rows = r, append(l.rows, r)
	return r, true
}

func (r *row) deviceName() string {
	if r.device == nil {
		return ""
	}
	return text.Safe(r.device.Name)
}

// place returns the first lane of a row that is free for an interval. Intervals come in any order.
func (l *layout) place(r *row, in interval) *lane {
	for _, lane := range r.lanes {
		if lane.claim(in) {
			return lane
		}
	}
	if len(r.lanes) < maxLanes {
		r.lanes = append(r.lanes, &lane{l.lanes, []interval{in}})
		l.lanes++
	}
	return r.lanes[len(r.lanes)-1]
}

func (l *lane) claim(in interval) bool {
	next := len(l.busy)
	if l.busy[next-1].end > in.start {
		next = sort.Search(next, func(i int) bool { return l.busy[i].end > in.start })
		if l.busy[next].start < in.end {
			return false
		}
	}
	if l.busy = slices.Insert(l.busy, next, in); len(l.busy) == 2*remembered {
		l.busy[0].end = l.busy[remembered].end
		l.busy = slices.Delete(l.busy, 1, remembered+1)
	}
	return true
}
