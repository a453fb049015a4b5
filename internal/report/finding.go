package report

import (
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/text"
)

// Finding is something that the user should know.
type Finding struct {
	Kind     string `json:"kind"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Fix      string `json:"fix"`
}

func (f Finding) String() string {
	headline, details, more := strings.Cut(text.SafeLines(f.Message), "\n")
	if more {
		details = strings.ReplaceAll("\n"+details, "\n", "\n  ")
	}
	return fmt.Sprintf("%s: %s [%s]%s\n  fix: %s", f.Severity, headline, f.Kind, details, strings.ReplaceAll(text.SafeLines(f.Fix), "\n", "\n       "))
}

func nothingTraced(s *Source) Finding {
	f := Finding{"nothing-traced", "warning", "no OpenCL call was seen", "check that the program uses OpenCL in this run"}
	for _, in := range s.inputs {
		for _, run := range in.Runs() {
			if run.Reason != "" {
				f.Message, f.Fix = f.Message+": "+run.Reason, run.Fix
				return f
			}
		}
	}
	return f
}
