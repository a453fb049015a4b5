package benchmarks

import (
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

const source = "kernel void work(global float *x, global float *y, int n, float a) { if (n < 0) *y = a * *x; }"

type rig struct {
	context *cl.Context
	device  *cl.Device
	queue   *cl.Queue
	program *cl.Program
}

func open(b *testing.B, library string) rig {
	cgoStart()
	Check(b, loader.Open(library))
	device := Got(cl.FindDevice(""))
	context := Got(cl.NewContext(device))
	b.Cleanup(func() { Check(b, context.Close()) })
	return rig{context, device, Got(context.NewQueue(device)), Got(context.Build(source))}
}

// onDrivers runs a benchmark on a driver that does nothing, and on the best real one.
func onDrivers(b *testing.B, run func(*testing.B, rig)) {
	b.Run("idle", func(b *testing.B) { run(b, open(b, mock.New(b, mock.Config{Quirks: mock.Idle}).Path)) })
	b.Run(Drivers()[0].Platform, func(b *testing.B) { run(b, open(b, Drivers()[0].Path(b))) })
}

func BenchmarkCall(b *testing.B) {
	onDrivers(b, func(b *testing.B, r rig) {
		kernel, queue, size := Got(r.program.Kernel("work")).Handle(), r.queue.Handle(), new(loader.Size(1))
		buffer, number := unsafe.Pointer(new(Got(cl.NewBuffer[float32](r.context, 1)).Handle())), unsafe.Pointer(new(int64))
		compare := func(name string, n int, ours func() error, theirs func() int32) {
			b.Run(name, func(b *testing.B) {
				times := race(b, n, timed("cleat", func(n int) {
					for range n {
						if err := ours(); err != nil {
							b.Fatal(err)
						}
					}
					Check(b, r.queue.Finish())
				}), timed("cgo", func(n int) {
					for range n {
						if status := theirs(); status != 0 {
							b.Fatal(status)
						}
					}
					Check(b, r.queue.Finish())
				}))
				b.ReportMetric(times[0]/times[1], "cleat/cgo")
				b.ReportMetric(testing.AllocsPerRun(100, func() { _ = ours() }), "allocs")
			})
		}
		compare("scalar", 100_000, func() error { return loader.SetKernelArg(kernel, 2, 4, number) }, func() int32 { return cgoSetKernelArg(kernel, 2, 4, number) })
		compare("buffer", 100_000, func() error { return loader.SetKernelArg(kernel, 0, 8, buffer) }, func() int32 { return cgoSetKernelArg(kernel, 0, 8, buffer) })
		compare("query", 100_000, func() error { return loader.GetKernelInfo(kernel, loader.CL_KERNEL_CONTEXT, 8, number, nil) },
			func() int32 { return cgoGetKernelInfo(kernel, loader.CL_KERNEL_CONTEXT, 8, number) })
		*(*int64)(number) = 0
		for i, value := range []unsafe.Pointer{buffer, buffer, number, number} {
			Check(b, loader.SetKernelArg(kernel, uint32(i), loader.Size(8-i/2*4), value))
		}
		compare("enqueue", 5000, func() error { return loader.EnqueueNDRangeKernel(queue, kernel, 1, nil, size, nil, 0, nil, nil) },
			func() int32 { return cgoEnqueue(queue, kernel, size) })
	})
}

// Times are per call and per core in use, so a cost that stays level means that goroutines do not hinder each other.
func BenchmarkTracing(b *testing.B) {
	onDrivers(b, func(b *testing.B, r rig) {
		for _, goroutines := range []int{1, 2, 4, 8, 64} {
			b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
				var kernels []loader.Kernel
				for range goroutines {
					kernels = append(kernels, Got(r.program.Kernel("work")).Handle())
				}
				cores := min(goroutines, runtime.GOMAXPROCS(0))
				plain := timed("untraced", func(n int) {
					var wg sync.WaitGroup
					for _, kernel := range kernels {
						wg.Go(func() {
							value := new([32]int32)
							for i := range n * cores / goroutines {
								if value[0] = int32(i); loader.SetKernelArg(kernel, 2, 4, unsafe.Pointer(value)) != nil {
									b.Error("a call failed")
								}
							}
						})
					}
					wg.Wait()
				})
				path := filepath.Join(b.TempDir(), "trace")
				times := race(b, 2_000_000, plain, contender{"traced", func(n int) time.Duration {
					Check(b, tracer.Start(path))
					defer func() { Check(b, tracer.Stop()) }()
					return plain.run(n)
				}})
				b.ReportMetric(times[1]-times[0], "added-ns")
			})
		}
	})
}
