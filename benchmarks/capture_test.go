package benchmarks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// newWork is newForeign for the program that moves data and computes.
func newWork(b *testing.B, driver string) *foreign {
	f := newForeign(b, driver)
	f.loop = Compile(b, "work", "-O2", "testdata/work.c", f.loader, "-Wl,-rpath,"+filepath.Dir(f.loader))
	return f
}

// whole runs a command, and returns how long it took and the peak memory of its largest process, in MiB.
func (f *foreign) whole(command ...string) (time.Duration, float64) {
	cmd, start := With(exec.Command(command[0], command[1:]...), f.variables...), time.Now()
	Must(f.b, cmd)
	return time.Since(start), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// A program uploads new data, 16 MiB at a time. The rate is that of the time which capturing adds, beside cp copying the capture.
func BenchmarkCapture(b *testing.B) {
	for _, gib := range []int{1, 10} {
		b.Run(fmt.Sprint("GiB=", gib), func(b *testing.B) {
			f := newWork(b, Drivers()[0].Path(b))
			program, copied := []string{f.loop, "upload", fmt.Sprint(gib << 10)}, f.trace+".copy"
			f.whole(program...) // so that the driver's cache is warm
			var capturing, copying []time.Duration
			for b.Loop() {
				untraced, programPeak := f.whole(program...)
				captured, capturePeak := f.whole(slices.Concat(f.tracing("--capture"), program)...)
				_, replayPeak := f.whole(f.cleat, "replay", f.trace)
				syscall.Sync()
				cp, _ := f.whole("cp", "--reflink=never", f.trace, copied)
				capturing, copying = append(capturing, captured-untraced), append(copying, cp)
				b.ReportMetric(programPeak, "program-MiB")
				b.ReportMetric(capturePeak, "capture-MiB")
				b.ReportMetric(replayPeak, "replay-MiB")
				Check(b, os.Remove(copied))
				Check(b, os.Remove(f.trace))
				syscall.Sync()
			}
			rate := func(times []time.Duration) float64 {
				return float64(gib<<30) / float64(slices.Sorted(slices.Values(times))[len(times)/2])
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rate(capturing), "capture-GB/s")
			b.ReportMetric(rate(copying), "cp-GB/s")
			b.ReportMetric(rate(capturing)/rate(copying), "of-cp")
		})
	}
}
