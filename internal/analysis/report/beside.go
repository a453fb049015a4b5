package report

import (
	"os"
	"runtime"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/tracer"
)

// Reading a trace twice pays once it takes a while, if there is a second core.
const (
	besideBytes = 1 << 20
	besideCores = 2
)

// Beside makes an analysis for the source. Where that is faster, the analysis reads the traces by itself, on another core.
func (s *Source) Beside(analyze func(*Source) Analysis) Analysis {
	var paths []string
	var size int64
	for _, in := range s.inputs {
		info, err := os.Stat(in.path)
		if err != nil || in.live {
			return analyze(s)
		}
		paths, size = append(paths, in.path), size+info.Size()
	}
	if size < besideBytes || runtime.GOMAXPROCS(0) < besideCores {
		return analyze(s)
	}
	twin, err := Open(paths...)
	if err != nil {
		return analyze(s)
	}
	found := make(apart, 1)
	go func() {
		a := analyze(twin)
		// The source meets the same error, and reports it.
		_ = twin.each(time.Millisecond, func(e *tracer.Event) error {
			a.Add(e)
			return nil
		})
		findings := a.Findings()
		_ = twin.Close()
		found <- findings
	}()
	return found
}

// apart is an analysis that has its own events.
type apart chan []finding.Finding

func (apart) Add(*tracer.Event)             {}
func (a apart) Findings() []finding.Finding { return <-a }
