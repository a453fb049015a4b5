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
	"github.com/cleat-cl/cleat/tracer"
)

var csvHeading = []string{"kind", "function", "host", "pid", "tid", "start_ns", "duration_ns", "status", "platform", "device", "queue",
	"kernel", "direction", "bytes", "enqueue_ns", "queued_ns", "submitted_ns", "every", "site", "result", "args"}

// CSV writes a row for each call, and one for each command that was timed.
func CSV(w io.Writer, s *report.Source) error {
	out := csv.NewWriter(w)
	if err := out.Write(csvHeading); err != nil {
		return err
	}
	if err := s.Export(func(e *tracer.Event) error { return out.Write(csvRow(e)) }); err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

func csvRow(e *tracer.Event) []string {
	nanoseconds := func(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }
	var platform, device, queue, size, enqueue, queued, submitted, every, site, result string
	in := intervalOf(e)
	kind, duration, status := "call", nanoseconds(in.end-in.start), e.Status.String()
	switch x := e.Execution(); e.Kind {
	case tracer.InFlight:
		duration, status = "", ""
	case tracer.Executed:
		kind, enqueue, queued, submitted, every = "command", nanoseconds(e.Start), nanoseconds(x.Queued), nanoseconds(x.Submitted), strconv.Itoa(x.Every)
	}
	if p := e.Platform(); p != nil {
		platform = p.Name
	}
	if d := e.Device(); d != nil {
		device = d.Name
	}
	if handle := e.Queue(); handle != 0 {
		queue = fmt.Sprintf("%#x", handle)
	}
	direction, bytes := e.Transfer()
	if direction != "" {
		size = strconv.FormatUint(bytes, 10)
	}
	if s := e.Site(); s != nil {
		site = s.String()
	}
	if value, ok := e.Result(); ok {
		result = value.String()
	}
	return []string{kind, e.Function, cell(e.Process.Host), strconv.Itoa(e.Process.PID), strconv.Itoa(e.TID), nanoseconds(in.start), duration,
		status, cell(platform), cell(device), queue, cell(e.Kernel()), direction, size, enqueue, queued, submitted, every, cell(site), result,
		cell(report.Arguments(e.Args(), ", "))}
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
