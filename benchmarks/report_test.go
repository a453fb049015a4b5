package benchmarks

import (
	"flag"
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

var released = flag.String("released", "", "the path of the cleat command of an earlier release")

// It times the whole of cleat report, findings included, beside a loop that only reads the same events.
// Nearly all the calls of set and enqueue are routine, as package model defines that. In frames, no launch is.
func BenchmarkReport(b *testing.B) {
	for _, c := range []struct {
		call     string
		millions int
		isTimed  bool
	}{{"set", 10, false}, {"set", 100, false}, {"enqueue", 10, false}, {"enqueue", 2, true}, {"frames", 10, false}, {"frames", 5, true}} {
		b.Run(fmt.Sprintf("%s/millions=%d/timed=%t", c.call, c.millions, c.isTimed), func(b *testing.B) {
			driver, flags := mock.Config{Quirks: mock.Idle}, []string{}
			if c.isTimed {
				driver, flags = mock.Config{}, []string{"--device-time"}
			}
			f := newForeign(b, mock.New(b, driver).Path)
			calls, peak := c.millions*1_000_000, int64(0)
			f.time(f.tracing(flags...), c.call, 1, calls)
			contenders := []contender{timed("reading", func(int) {
				r := Got(tracer.Open(f.trace))
				for _, err := r.Next(); err == nil; _, err = r.Next() {
				}
				Check(b, r.Close())
			}), timed("report", func(int) {
				cmd := exec.Command(f.cleat, "report", f.trace)
				Must(b, cmd)
				peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			})}
			if *released != "" {
				contenders = append(contenders, timed("released", func(int) { Must(b, exec.Command(*released, "report", f.trace)) }))
			}
			times := race(b, calls, contenders...)
			b.ReportMetric(1e3/times[1], "Mcalls/s")
			b.ReportMetric(times[1]/times[0], "times-reading")
			b.ReportMetric(float64(peak)/1024, "MiB")
			if *released != "" {
				b.ReportMetric(times[2]/times[1], "of-released-rate")
			}
		})
	}
}
