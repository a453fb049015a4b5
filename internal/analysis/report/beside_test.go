package report_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// finishes is an analysis that finds how often clFinish was called.
type finishes struct{ count int }

func (f *finishes) Add(e *tracer.Event) {
	if e.Function == "clFinish" {
		f.count++
	}
}

func (f *finishes) Findings() []finding.Finding {
	return []finding.Finding{{Severity: "error", Message: fmt.Sprint(f.count, " finishes")}}
}

func TestAnAnalysisSeesEachCallOnceOnAnyNumberOfCores(t *testing.T) {
	p := newProgram(t, gpu)
	for range 50_000 {
		p.call(api.Finish, µs, p.queue)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 2} {
		runtime.GOMAXPROCS(cores)
		source := Got(report.Open(p.path))
		summary := Got(report.Summarize(source, source.Beside(func(own *report.Source) report.Analysis {
			if apart := own != source; apart != (cores > 1) {
				t.Errorf("with %d cores, the analysis reads by itself: %v", cores, apart)
			}
			return new(finishes)
		})))
		Check(t, source.Close())
		Contains(t, summary.Findings[0].Message, "50000 finishes")
	}
}
