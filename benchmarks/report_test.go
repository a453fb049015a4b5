package benchmarks

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// It times the whole of cleat report, findings included, beside a loop that only reads the same events.
// A launch is the dearest call to total, and setting an argument the most common.
func BenchmarkReport(b *testing.B) {
	f := newForeign(b, mock.New(b, mock.Config{Quirks: mock.Idle}).Path)
	for _, c := range []struct {
		call     string
		millions int
	}{{"set", 10}, {"set", 100}, {"enqueue", 10}} {
		b.Run(fmt.Sprintf("%s/millions=%d", c.call, c.millions), func(b *testing.B) {
			calls, peak := c.millions*1_000_000, int64(0)
			f.time(f.tracing(), c.call, 1, calls)
			times := race(b, calls, timed("reading", func(int) {
				r := Got(tracer.Open(f.trace))
				for _, err := r.Next(); err == nil; _, err = r.Next() {
				}
				Check(b, r.Close())
			}), timed("report", func(int) {
				cmd := exec.Command(f.cleat, "report", f.trace)
				Must(b, cmd)
				peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
			}))
			b.ReportMetric(1e3/times[1], "Mcalls/s")
			b.ReportMetric(times[1]/times[0], "times-reading")
			b.ReportMetric(float64(peak)/1024, "MiB")
			Check(b, os.Remove(f.trace))
		})
	}
}
