package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

var csvHeading = []string{"kind", "function", "host", "pid", "tid", "start_ns", "duration_ns", "status", "platform", "device", "queue",
	"kernel", "direction", "bytes", "enqueue_ns", "queued_ns", "submitted_ns", "every", "site", "result", "args"}

// CSV writes a row for each call, each command that was timed, and each region.
func CSV(w io.Writer, s *report.Source) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvHeading); err != nil {
		return err
	}
	s.OnPhase(func(p *model.Phase) { _ = out.Write(csvRegion(p)) }) // the writer keeps its error
	if err := s.Export(func(c *model.Call) error { return out.Write(csvRow(c)) }); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

func nanoseconds(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }

func csvRegion(p *model.Phase) []string {
	row := make([]string, len(csvHeading))
	copy(row, []string{"region", cell(p.Name), cell(p.Process.Host), strconv.Itoa(p.Process.PID), strconv.Itoa(p.TID), nanoseconds(p.Start), nanoseconds(p.End - p.Start)})
	return row
}

func csvRow(c *model.Call) []string {
	var platform, device, queue, size, enqueue, queued, submitted, every, result string
	in := intervalOf(c)
	kind, duration, status := "call", nanoseconds(in.end-in.start), c.Status.String()
	switch x := c.Execution(); c.Kind {
	case model.InFlight, model.Abandoned:
		duration, status = "", ""
	case model.Executed:
		kind, enqueue, queued, submitted, every = "command", nanoseconds(c.Start), nanoseconds(x.Queued), nanoseconds(x.Submitted), strconv.Itoa(x.Every)
	}
	if p := c.Platform(); p != nil {
		platform = p.Name
	}
	if d := c.Device(); d != nil {
		device = d.Name
	}
	if handle := c.QueueHandle(); handle != 0 {
		queue = fmt.Sprintf("%#x", handle)
	}
	direction, bytes := c.Transfer()
	if direction != "" {
		size = strconv.FormatUint(bytes, 10)
	}
	if value, ok := c.Result(); ok {
		result = value.String()
	}
	return []string{kind, c.Func.Name, cell(c.Process.Host), strconv.Itoa(c.Process.PID), strconv.Itoa(c.TID), nanoseconds(in.start), duration,
		status, cell(platform), cell(device), queue, cell(c.KernelName()), direction, size, enqueue, queued, submitted, every, cell(c.Origin().Place()), result,
		cell(argumentsOf(c, nil, ", "))}
}

// In many languages a spreadsheet also starts a cell after a semicolon.
var formula = regexp.MustCompile(`(^|;)([ "]*[-=+@])`)

// cell keeps text from being taken for a formula.
func cell(s string) string {
	if s = text.Safe(s); s == "" || !strings.Contains(s, ";") && !strings.ContainsAny(s[:1], ` "-=+@`) {
		return s
	}
	return formula.ReplaceAllString(s, "$1'$2")
}
