package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// Limits that keep a report within a terminal. --all lifts them.
const (
	shownRows      = 8
	shownSizes     = 3 // of each kernel
	shownProcesses = 4
	shownColumns   = 80
)

// page collects sections of text, and knows whether any was shortened.
type page struct {
	all, shortened, estimates bool
	sections                  []string
	hint                      string
}

func (p *page) add(section string) {
	if section != "" {
		p.sections = append(p.sections, section)
	}
}

func (p *page) String() string {
	p.add(p.hint + when(p.estimates, "A ~ marks an estimate from the commands that were timed.\n") + when(p.shortened, "cleat report --all shows the rest.\n"))
	return strings.Join(p.sections, "\n")
}

// first returns as many items as are shown, and a line about the others.
func first[T any](p *page, items []T, n int, noun string) (shown []T, rest string) {
	if p.all || len(items) <= n+1 {
		return items, ""
	}
	p.shortened = true
	return items[:n], fmt.Sprintf("and %s\n", text.Count(len(items)-n, "more "+noun))
}

func (p *page) fit(rows [][]string) {
	p.shortened = !p.all && text.Narrow(rows, shownColumns) || p.shortened
}

func (p *page) addTables(tables []Table) {
	for _, t := range tables {
		order := make([]int, len(t.Rows))
		for i := range order {
			order[i] = i
		}
		heaviestFirst(order, func(i int) int64 { return t.Rows[i].weights[0] }, func(i int) int64 { return t.Rows[i].weights[1] })
		shown, rest := first(p, order, shownRows, "row")
		rows := [][]string{t.Heading}
		for _, i := range slices.Sorted(slices.Values(shown)) {
			under, others := first(p, t.Rows[i].Under, shownSizes, "size")
			for _, row := range append([][]string{t.Rows[i].Cells}, under...) {
				rows = append(rows, p.safe(row))
			}
			if others != "" {
				row := make([]string, len(t.Heading))
				row[max(slices.Index(t.Heading, "work size"), 0)] = strings.TrimSpace(others)
				rows = append(rows, row)
			}
		}
		p.fit(rows)
		p.add(text.Table(rows) + rest)
	}
}

func (p *page) safe(cells []string) []string {
	cells = slices.Clone(cells)
	for i, cell := range cells {
		cells[i], p.estimates = text.Safe(cell), p.estimates || strings.HasPrefix(cell, "~")
	}
	return cells
}

// addFindings shows every error and warning, and the first few notes.
func (p *page) addFindings(heading string, findings []finding.Finding) {
	serious := len(slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity == finding.Note }))
	shown, rest := first(p, findings, serious+shownRows, "note")
	p.add(lines(heading, shown, finding.Finding.String) + rest)
}

func lines[T any](heading string, items []T, line func(T) string) string {
	var out strings.Builder
	for _, item := range items {
		out.WriteString(line(item) + "\n")
	}
	return when(len(items) > 0, heading) + out.String()
}

// String returns the most important part of the summary, for a terminal.
func (s *Summary) String() string { return s.Text(false) }

// Text returns the summary for a terminal. Unless all is set, long tables and names are shortened.
func (s *Summary) Text(all bool) string {
	p := &page{all: all}
	p.add(fmt.Sprintf("%s in %s\n", text.Count(s.Calls, "OpenCL call"), text.Duration(s.Span)) + lines("", s.Gaps(), text.Safe))
	p.addFindings("", s.Findings)
	calls, rest := first(p, s.InFlight, shownRows, "call")
	p.add(lines("In flight when the recording ended:\n", calls, func(u Unfinished) string { return "  " + text.Safe(u.String()) }) + rest)
	p.addTables(s.Tables())
	processes, rest := first(p, s.Processes, shownProcesses, "process")
	p.add(lines("", processes, p.describe) + rest + lines("", s.Platforms, (*Platform).describe))

	if len(s.Kernels) > 0 && !slices.ContainsFunc(s.Devices, func(d *DeviceUse) bool { return d.Busy != nil }) {
		p.hint = "Kernels were not timed: cleat trace --device-time does that.\n"
		if s.triedTiming {
			p.hint = "Kernels were not timed: the driver gave no usable times, or none was seen to finish.\n"
		}
	}
	return p.String()
}

// CommandLine returns the command as a shell would take it.
func (p Process) CommandLine() string {
	words := make([]string, len(p.Command))
	for i, word := range p.Command {
		words[i] = text.ShellWord(word)
	}
	return strings.Join(words, " ")
}

func (p *page) describe(process Process) string {
	name := fmt.Sprint("process ", process.PID)
	if process.Rank != nil {
		name = fmt.Sprintf("rank %d, %s on %s", *process.Rank, name, text.Safe(process.Host))
	}
	line := [][]string{{name + ": " + text.Safe(process.CommandLine())}}
	p.fit(line)
	return line[0][0] + when(process.Loader != "", "\n  loader "+text.Safe(process.Loader))
}

func (p *Platform) describe() string {
	line := fmt.Sprintf("platform %s: %s\n  %s\n  %s", text.Safe(p.Name), text.Count(p.Calls, "call"), text.Safe(p.Version), text.Safe(p.Library))
	for _, d := range p.Devices {
		line += fmt.Sprintf("\n  %s %s, driver %s", d.Type, text.Safe(d.Name), text.Safe(d.DriverVersion))
	}
	return line
}
