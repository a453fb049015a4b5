package mistakes_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// The statuses of programs that a signal has ended.
const (
	sigint  = 128 + 2
	sigkill = 128 + 9
	sigsegv = 128 + 11
	sigterm = 128 + 15
)

type trace = synthetic.Trace

// story is what a program does, and the one finding that it should get. Notes on leaks are not counted.
type story struct {
	run func(p *trace)
	// want has parts of the finding's text, or is nil if there should be no finding. A part that begins with ! must be absent.
	want []string
}

// findingsOf reads traces together.
func findingsOf(t testing.TB, paths ...string) []finding.Finding {
	source := Got(report.Open(paths...))
	defer func() { Check(t, source.Close()) }()
	return Got(mistakes.Diagnose(source)).Findings
}

// tell runs each story on its main thread, with a context and a queue on the first of some devices.
func tell(t *testing.T, stories map[string]story, devices ...synthetic.Device) {
	for name, s := range stories {
		t.Run(name, func(t *testing.T) {
			p := synthetic.NewProgram(t, append(devices, synthetic.GPU)[:max(len(devices), 1)]...).On(synthetic.PID)
			s.run(p)
			found := slices.DeleteFunc(findingsOf(t, p.Close()), func(f finding.Finding) bool { return f.Kind == "leak" && f.Severity == finding.Note })
			if len(found) != min(len(s.want), 1) {
				t.Fatalf("want %q, got %s", s.want, found)
			}
			for _, part := range s.want {
				text := fmt.Sprintf("%s\nsite=%s count=%d rule=%s", found[0], found[0].Site, found[0].Count, found[0].Rule)
				if absent, negated := strings.CutPrefix(part, "!"); !negated {
					Contains(t, text, part)
				} else if strings.Contains(text, absent) {
					t.Errorf("%q should not be in:\n%s", absent, text)
				}
			}
		})
	}
}
