package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/text"
)

// shownProcesses keeps a trace of many programs within a screen. JSON has them all.
const shownProcesses = 5

// String returns the summary for a terminal.
func (s *Summary) String() string {
	sections := []string{s.overview(), s.findings(), s.inFlight()}
	for _, t := range s.Tables() {
		sections = append(sections, t.String())
	}
	return strings.Join(slices.DeleteFunc(sections, func(section string) bool { return section == "" }), "\n")
}

// DroppedNotice tells of calls that are missing from a trace.
func DroppedNotice(n uint64) string {
	return text.Count(n, "more call") + " went unrecorded, because the trace could not grow"
}

func (s *Summary) overview() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s in %s\n", text.Count(s.Calls, "OpenCL call"), text.Duration(s.Span))
	if s.Dropped > 0 {
		fmt.Fprintln(&out, DroppedNotice(s.Dropped))
	}
	for i, p := range s.Processes {
		if i == shownProcesses {
			fmt.Fprintf(&out, "and %s\n", text.Count(len(s.Processes)-i, "more process"))
			break
		}
		fmt.Fprintf(&out, "process %d: %.100s\n", p.PID, text.Safe(strings.Join(p.Command, " ")))
		if p.Loader != "" {
			fmt.Fprintf(&out, "  loader %s\n", text.Safe(p.Loader))
		}
	}
	for _, p := range s.Platforms {
		fmt.Fprintf(&out, "platform %s: %s\n  %s\n  %s\n", text.Safe(p.Name), text.Count(p.Calls, "call"), text.Safe(p.Version), text.Safe(p.Library))
		for _, d := range p.Devices {
			fmt.Fprintf(&out, "  %s %s, driver %s\n", d.Type, text.Safe(d.Name), text.Safe(d.DriverVersion))
		}
	}
	return out.String()
}

func (s *Summary) findings() string {
	var out strings.Builder
	for _, f := range s.Findings {
		fmt.Fprintln(&out, f)
	}
	return out.String()
}

func (s *Summary) inFlight() string {
	if len(s.InFlight) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("In flight when the recording ended:\n")
	for _, call := range s.InFlight {
		fmt.Fprintf(&out, "  %s\n", call)
	}
	return out.String()
}
