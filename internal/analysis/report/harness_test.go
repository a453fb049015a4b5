package report_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const (
	µs  = time.Microsecond
	ms  = time.Millisecond
	mib = 1 << 20
)

// write records a transfer from ordinary memory.
func write(p *synthetic.Trace, blocking, bytes uintptr, took time.Duration) {
	p.Call(api.EnqueueWriteBuffer, took, p.Queue, 0, blocking, 0, bytes, 0x7000_0000_0000)
}

// build makes a program, builds it, and makes the kernel k from it.
func build(p *synthetic.Trace, source, options string, took time.Duration) {
	made := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text(source)))
	p.Call(api.BuildProgram, took, made, 0, 0, p.Text(options))
	p.Do(api.CreateKernel, made, p.Text("k"))
}

var gpu, discrete, cpu = synthetic.GPU, synthetic.DiscreteGPU, synthetic.CPU

func summarize(t testing.TB, programs ...*synthetic.Trace) *report.Summary {
	t.Helper()
	var paths []string
	for _, p := range programs {
		paths = append(paths, p.Path)
	}
	s := summarizeFiles(t, paths...)
	if len(s.Warnings) > 0 {
		t.Error(s.Warnings)
	}
	return s
}

// wantFinding wants exactly one finding, with all the parts in its text, or none if there are no parts.
func wantFinding(t testing.TB, s *report.Summary, parts ...string) {
	t.Helper()
	if len(s.Findings) != min(len(parts), 1) {
		t.Fatalf("want %q, got %s", parts, s.Findings)
	}
	Contains(t, fmt.Sprint(s.Findings), parts...)
}
