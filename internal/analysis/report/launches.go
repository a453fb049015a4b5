package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/arguments"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Launch is a line of cleat log --launches.
type Launch struct {
	Kernel     string               `json:"kernel"`
	Launch     uint64               `json:"launch"`
	PID        int                  `json:"pid"`
	TID        int                  `json:"tid"`
	StartNS    time.Duration        `json:"start_ns"`    // of its enqueue
	DurationNS time.Duration        `json:"duration_ns"` // of that call
	DeviceNS   *time.Duration       `json:"device_ns"`   // nil if it was not timed
	Estimated  bool                 `json:"estimated,omitempty"`
	Global     []uint64             `json:"global"`
	Local      []uint64             `json:"local"`
	Offset     []uint64             `json:"offset,omitempty"`
	Queue      string               `json:"queue,omitempty"`
	Device     string               `json:"device,omitempty"`
	Arguments  []arguments.Argument `json:"arguments"`
	Site       *model.Site          `json:"site,omitempty"`
	Stack      []model.Site         `json:"stack,omitempty"`
}

func newLaunch(c *model.Call, l *model.Launch, d *arguments.Describer) *Launch {
	shown := &Launch{Kernel: l.Kernel.Name, Launch: l.Number, PID: c.Process.PID, TID: c.TID, StartNS: c.Start, DurationNS: c.Duration,
		Global: l.Global.Sides(), Local: l.Local.Sides(), Queue: c.Queue.Label(), Arguments: d.Of(l), Site: c.Site(), Stack: c.Origin().Stack()}
	if l.Offset != (model.WorkSize{}) {
		shown.Offset = l.Offset[:max(len(shown.Global), 1)]
	}
	if device := c.Device(); device != nil {
		shown.Device = device.Name
	}
	return shown
}

func (l *Launch) frames() []model.Site { return l.Stack }

func (l *Launch) String() string {
	parts := make([]string, len(l.Arguments))
	for i, a := range l.Arguments {
		parts[i] = a.String()
	}
	took := text.Duration(l.DurationNS) + " to enqueue"
	if l.DeviceNS != nil {
		took = measured(l.DeviceNS, l.Estimated)
	}
	line := fmt.Sprintf("%.6f [%d/%d] %s:%d %s%s <%s> (%s)", l.StartNS.Seconds(), l.PID, l.TID, text.Safe(l.Kernel), l.Launch,
		workSize(l.Global, l.Local), when(l.Offset != nil, " from "+sides(l.Offset)), took, strings.Join(parts, ", "))
	if line += when(l.Queue != "", " in "+l.Queue); l.Site != nil {
		line += " at " + text.Safe(l.Site.String())
	}
	return line
}

// launchLog holds lines back until their device times have come, and keeps their order.
type launchLog struct {
	arguments.Describer
	filter  *Filter
	write   func(line) error
	held    []heldLaunch
	waiting map[ticket][]*Launch
}

type heldLaunch struct {
	*Launch
	ticket
}

// ticket is shared by an enqueue and its times. The zero value is none.
type ticket struct {
	process *model.Process
	number  uint64
}

// maxHeld is more than a recording keeps pending. Past it, a line goes without its time.
const maxHeld = 1 << 15

func (g *launchLog) add(c *model.Call) error {
	g.Add(c)
	passes, hasObject := g.filter.passesCall(c)
	var key ticket
	if number := c.Ticket(); number != 0 {
		key = ticket{c.Process, number}
	}
	if c.Kind == model.Executed {
		for _, l := range g.waiting[key] {
			l.DeviceNS, l.Estimated = new(c.TimePerCommand()), c.BatchCommands > 1
		}
		delete(g.waiting, key)
		return g.flush(maxHeld)
	}
	for _, l := range c.Launches() {
		if passes && !c.IsOutside && g.filter.passesLaunch(&l, hasObject) {
			shown := newLaunch(c, &l, &g.Describer)
			if g.held = append(g.held, heldLaunch{shown, key}); key.number != 0 {
				g.waiting[key] = append(g.waiting[key], shown)
			}
		}
	}
	return g.flush(maxHeld)
}

// flush writes the lines that are ready, and others until at most some are left.
func (g *launchLog) flush(most int) error {
	for ; len(g.held) > 0 && (len(g.held) > most || g.waiting[g.held[0].ticket] == nil); g.held = g.held[1:] {
		delete(g.waiting, g.held[0].ticket)
		if err := g.write(g.held[0].Launch); err != nil {
			return err
		}
	}
	return nil
}
