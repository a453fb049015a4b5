package benchmarks

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

var intercept = flag.String("intercept", "", "the path of the libOpenCL.so of Intel's opencl-intercept-layer")

// foreign runs a C program over ocl-icd and one driver.
type foreign struct {
	b                          *testing.B
	cleat, loop, loader, trace string
	variables                  []string
}

func newForeign(b *testing.B, driver string) *foreign {
	loader := Got(filepath.Glob("/usr/lib/*-linux-gnu/libOpenCL.so.1"))[0]
	loop := Compile(b, "loop", "-O2", "testdata/loop.c", loader, "-Wl,-rpath,"+filepath.Dir(loader))
	return &foreign{b, Build(b, "cmd/cleat"), loop, loader, filepath.Join(b.TempDir(), "trace"), append(Only(b, driver), "LD_LIBRARY_PATH="+filepath.Dir(loader))}
}

func (f *foreign) command(prefix []string, what string, threads, calls int) *exec.Cmd {
	args := slices.Concat(prefix, []string{f.loop, what, fmt.Sprint(threads), fmt.Sprint(calls)})
	return With(exec.Command(args[0], args[1:]...), f.variables...)
}

func (f *foreign) time(prefix []string, what string, threads, calls int) time.Duration {
	return time.Duration(Got(strconv.Atoi(strings.TrimSpace(Must(f.b, f.command(prefix, what, threads, calls)).Stdout))))
}

func (f *foreign) tracing(flags ...string) []string {
	return slices.Concat([]string{f.cleat, "trace", "--quiet", "-o", f.trace}, flags, []string{"--"})
}

func (f *foreign) intercepting(setting string) []string {
	return []string{"env", "LD_PRELOAD=" + *intercept, "CLI_OpenCLFileName=" + f.loader, "CLI_DumpDir=" + filepath.Dir(f.trace), setting}
}

// Each thread writes more than 100 times what its lane holds, at 12 words a call.
const sustained = 105 * record.MaxRingWords / 12

// Times are per call of one thread, while all the threads call.
func BenchmarkShim(b *testing.B) {
	f := newForeign(b, Drivers()[0].Path(b))
	for _, threads := range []int{1, 2, 4, 8, 16} {
		if threads > runtime.NumCPU() {
			break
		}
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			var waited time.Duration
			contenders := []contender{
				{"untraced", func(n int) time.Duration { return f.time(nil, "set", threads, n) }},
				{"cleat", func(n int) time.Duration {
					took := f.time(f.tracing(), "set", threads, n)
					r := Got(tracer.Open(f.trace))
					if waited += r.Waited(); r.Dropped() != 0 || r.Close() != nil {
						b.Fatal("calls were dropped")
					}
					return took
				}},
			}
			if *intercept != "" {
				// It has no buffer to fill, so fewer calls give the same rate, and spare the disk.
				const share = 10
				contenders = append(contenders, contender{"intercept", func(n int) time.Duration {
					return f.time(f.intercepting("CLI_ChromeCallLogging=1"), "set", threads, n/share/threads) * time.Duration(share*threads)
				}})
			}
			times := race(b, sustained, contenders...)
			b.ReportMetric(float64(waited)/float64(b.N*threads*sustained), "waiting-ns")
			if *intercept != "" {
				b.ReportMetric((times[2]-times[0])/(times[1]-times[0]), "times-less")
			}
		})
	}
}

// BenchmarkStacks enqueues on a driver that does nothing, with a stack of 36 frames.
func BenchmarkStacks(b *testing.B) {
	f := newForeign(b, mock.New(b, mock.Config{Quirks: mock.Idle}).Path)
	times := race(b, 200_000, contender{"cleat", func(n int) time.Duration { return f.time(f.tracing(), "deep", 1, n) }},
		contender{"stacks", func(n int) time.Duration { return f.time(f.tracing("--stacks"), "deep", 1, n) }})
	b.ReportMetric(times[1]-times[0], "added-ns")
}

func BenchmarkShimEnqueue(b *testing.B) {
	f := newForeign(b, Drivers()[0].Path(b))
	times := race(b, 100_000, contender{"untraced", func(n int) time.Duration { return f.time(nil, "enqueue", 1, n) }},
		contender{"cleat", func(n int) time.Duration { return f.time(f.tracing(), "enqueue", 1, n) }})
	b.ReportMetric(100*(times[1]/times[0]-1), "%slower")
}

// With a second driver loaded, cleat run also has to mind kernel arguments. The enqueue goes to a driver that returns at once.
func BenchmarkRun(b *testing.B) {
	for _, what := range []string{"set", "buffer", "enqueue"} {
		b.Run(what, func(b *testing.B) {
			driver := Drivers()[0].Path(b)
			if what == "enqueue" {
				driver = mock.New(b, mock.Config{Quirks: mock.Idle}).Path
			}
			f := newForeign(b, driver)
			f.variables = append(f.variables, Only(b, driver, mock.New(b, mock.Config{Quirks: mock.NoDevices}).Path)...)
			under := func(prefix ...string) func(int) time.Duration {
				return func(n int) time.Duration { return f.time(prefix, what, 1, n) }
			}
			times := race(b, 5_000_000, contender{"ocl-icd", under()}, contender{"cleat", under(f.cleat, "run", "--")}, contender{"checking", under(f.cleat, "run", "--check", "--")})
			b.ReportMetric(times[1]-times[0], "added-ns")
		})
	}
}

func BenchmarkDeviceTime(b *testing.B) {
	f := newForeign(b, Drivers()[0].Path(b))
	under := func(prefix ...string) func(int) time.Duration {
		return func(n int) time.Duration { return f.time(prefix, "enqueue", 1, n) }
	}
	contenders := []contender{{"untraced", under()}, {"every", under(f.tracing("--device-time")...)}, {"sampled", under(f.tracing("--device-time=32")...)}}
	if *intercept != "" {
		contenders = append(contenders, contender{"intercept", under(f.intercepting("CLI_DevicePerformanceTiming=1")...)})
	}
	times := race(b, 50_000, contenders...)
	b.ReportMetric(100*(times[2]/times[0]-1), "sampled-%slower")
	if *intercept != "" {
		b.ReportMetric((times[1]-times[0])/(times[3]-times[0]), "of-intercept")
	}
}

// It times the whole command, summary included, on a driver that starts at once.
func BenchmarkShimStart(b *testing.B) {
	f := newForeign(b, mock.New(b, mock.Config{}).Path)
	times := race(b, 1, timed("untraced", func(int) { f.time(nil, "set", 1, 1) }), timed("cleat", func(int) { f.time(f.tracing("--quiet=false"), "set", 1, 1) }))
	b.ReportMetric((times[1]-times[0])/1e6, "added-ms")
}

// It reports the peak of the larger process, which is cleat, without the summary and with it.
func BenchmarkShimMemory(b *testing.B) {
	f := newForeign(b, mock.New(b, mock.Config{Quirks: mock.Idle}).Path)
	for _, millions := range []int{10, 100} {
		b.Run(fmt.Sprint("millions=", millions), func(b *testing.B) {
			for b.Loop() {
				for flag, unit := range map[string]string{"--quiet": "recording-MiB", "--quiet=false": "summary-MiB"} {
					cmd := f.command(f.tracing(flag), "set", 1, millions*1_000_000)
					Must(b, cmd)
					b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, unit)
				}
				b.ReportMetric(float64(Got(os.Stat(f.trace)).Size())/1e6/float64(millions), "bytes/call")
			}
		})
	}
}
