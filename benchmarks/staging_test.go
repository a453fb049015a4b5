package benchmarks

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

type stageable interface {
	movable
	WriteAsync(*cl.Queue, []uint32, ...cl.TransferOption) (*cl.Event, error)
	ReadAsync(*cl.Queue, []uint32, ...cl.TransferOption) (*cl.Event, error)
}

// BenchmarkStaging reports percentages of the pinned rate. A pitched transfer has gaps between the host's rows.
func BenchmarkStaging(b *testing.B) {
	const largest, width, gap = 256 << 20, 4096, 64
	r := open(b, Drivers()[0].Path(b))
	ordinary, pinned := make([]uint32, largest/4/width*(width+gap)), Got(cl.NewPinned[uint32](r.context, largest/4)).Slice()
	for i := range ordinary {
		ordinary[i] = uint32(i)
	}
	for _, kind := range []string{"buffer", "image"} {
		for _, way := range []string{"write", "read"} {
			for _, mib := range []int{2, 8, 32, largest >> 20} {
				b.Run(fmt.Sprintf("%s/%s/MiB=%d", kind, way, mib), func(b *testing.B) {
					n := mib << 20 / 4
					m := stageable(Got(cl.NewBuffer[uint32](r.context, n)))
					if kind == "image" {
						Check(b, m.Close())
						m = Got(cl.NewImage[uint32](r.context, cl.RGBA8, cl.Shape2D(width, n/width)))
					}
					defer func() { Check(b, m.Close()) }()
					move, start := m.Write, m.WriteAsync
					if way == "read" {
						move, start = m.Read, m.ReadAsync
					}
					// Each is timed after one of its own kind, since the copying threads are awake only then.
					after := func(name string, rest time.Duration, transfer func() error) contender {
						return contender{name, func(int) time.Duration {
							Check(b, errors.Join(transfer(), r.queue.Finish()))
							time.Sleep(rest)
							began := time.Now()
							Check(b, errors.Join(transfer(), r.queue.Finish()))
							return time.Since(began)
						}}
					}
					staged, plain := func() error { return move(r.queue, ordinary[:n]) }, func() error { return move(r.queue, ordinary[:n], cl.Staged(false)) }
					Check(b, m.Write(r.queue, pinned[:n]))
					contenders := []contender{
						after("pinned", 0, func() error { return move(r.queue, pinned[:n]) }), after("driver", 0, plain), after("cleat", 0, staged),
						after("async", 0, func() error { return Got(start(r.queue, ordinary[:n])).Wait(context.Background()) }),
						after("pitched", 0, func() error { return move(r.queue, ordinary, cl.Extent(width, n/width), cl.Other(cl.Pitch(width+gap))) }),
						after("rested", 10*time.Millisecond, staged), after("rested-driver", 10*time.Millisecond, plain),
					}
					times := race(b, 1, contenders...)
					for i, c := range contenders[1:] {
						b.ReportMetric(100*times[0]/times[i+1], c.name+"-%")
					}
					b.ReportMetric(float64(4*n)/times[0], "pinned-GB/s")
					Check(b, staged())
					before := processorTime(b)
					time.Sleep(20 * time.Millisecond)
					b.ReportMetric(float64(processorTime(b)-before)/1e6, "spinning-ms")
				})
			}
		}
	}
}

func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkFastTransfers moves a 4K image in a C program.
func BenchmarkFastTransfers(b *testing.B) {
	f := newForeign(b, Drivers()[0].Path(b))
	program := Compile(b, "upload", "-O2", "testdata/upload.c", f.loader, "-Wl,-rpath,"+filepath.Dir(f.loader))
	for _, way := range []string{"write", "read"} {
		b.Run(way, func(b *testing.B) {
			run := func(command ...string) func(int) time.Duration {
				return func(n int) time.Duration {
					out := Must(b, With(exec.Command(command[0], append(command[1:], fmt.Sprint(n))...), f.variables...)).Stdout
					return time.Duration(Got(strconv.Atoi(strings.TrimSpace(out))))
				}
			}
			times := race(b, 20, contender{"driver", run(program, way, "ordinary")}, contender{"pinned", run(program, way, "pinned")},
				contender{"cleat", run(f.cleat, "run", "--fast-transfers", "--", program, way, "ordinary")})
			b.ReportMetric(times[0]/times[2], "times-driver")
			b.ReportMetric(100*times[1]/times[2], "pinned-%")
		})
	}
}
