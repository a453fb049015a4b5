package benchmarks

import (
	"fmt"
	"math"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func (r rig) finish(b *testing.B, status int32) {
	if Check(b, r.queue.Finish()); status != 0 {
		b.Fatal(status)
	}
}

// All four arguments change from launch to launch.
func BenchmarkLaunch(b *testing.B) {
	onDrivers(b, func(b *testing.B, r rig) {
		k := Got(r.program.Kernel("work"))
		buffers := [2]*cl.Buffer[float32]{Got(cl.NewBuffer[float32](r.context, 1)), Got(cl.NewBuffer[float32](r.context, 1))}
		queue, kernel, handles := r.queue.Handle(), k.Handle(), &[2]loader.Mem{buffers[0].Handle(), buffers[1].Handle()}
		count, factor, size := new(int32), new(float32), new(uintptr(1))
		ours := timed("cleat", func(n int) {
			for i := range n {
				if err := r.queue.Launch(k, cl.Grid(1), buffers[i&1], buffers[^i&1], int32(i), float32(i)); err != nil {
					b.Fatal(err)
				}
			}
			r.finish(b, 0)
		})
		times := race(b, 2000, ours, timed("cgo", func(n int) {
			var status int32
			for i := range n {
				*count, *factor = int32(i), float32(i)
				status |= cgoSetKernelArg(kernel, 0, 8, unsafe.Pointer(&handles[i&1])) | cgoSetKernelArg(kernel, 1, 8, unsafe.Pointer(&handles[^i&1])) |
					cgoSetKernelArg(kernel, 2, 4, unsafe.Pointer(count)) | cgoSetKernelArg(kernel, 3, 4, unsafe.Pointer(factor)) | cgoEnqueue(queue, kernel, size)
			}
			r.finish(b, status)
		}), timed("C", func(n int) { r.finish(b, launchInC(queue, kernel, handles, n)) }), timed("floor", func(n int) {
			var status int32
			for range n { // the least that Go can do: one crossing for each launch, and no checks
				status |= launchInC(queue, kernel, handles, 1)
			}
			r.finish(b, status)
		}))
		b.ReportMetric(times[3]/times[2], "floor/C")
		b.ReportMetric(times[0]/times[1], "cleat/cgo")
		b.ReportMetric(times[0]/times[2], "cleat/C")
		b.ReportMetric(math.Floor(testing.AllocsPerRun(1, func() { ours.run(1000) })/1000), "allocs")
	})
}

type movable interface {
	Write(*cl.Queue, []uint32, ...cl.TransferOption) error
	Read(*cl.Queue, []uint32, ...cl.TransferOption) error
	Handle() loader.Mem
	Close() error
}

// BenchmarkTransfer has the small transfers, and BenchmarkStaging the others. The ratios are of rates, so more is better.
func BenchmarkTransfer(b *testing.B) {
	const largest = 1 << 20
	r := open(b, Drivers()[0].Path(b))
	ordinary, pinned := make([]uint32, largest/4), Got(cl.NewPinned[uint32](r.context, largest/4)).Slice()
	for i := range ordinary {
		ordinary[i], pinned[i] = uint32(i), uint32(i)
	}
	for _, kind := range []string{"buffer", "image"} {
		for _, kib := range []int{4, 64, 1 << 10} {
			for _, way := range []string{"write", "read"} {
				b.Run(fmt.Sprintf("%s/%s/KiB=%d", kind, way, kib), func(b *testing.B) {
					n, side := kib<<10/4, 0
					var m movable
					if kind == "image" {
						side = int(math.Sqrt(float64(n)))
						m = Got(cl.NewImage[uint32](r.context, cl.RGBA8, cl.Shape2D(side, side)))
					} else {
						m = Got(cl.NewBuffer[uint32](r.context, n))
					}
					defer func() { Check(b, m.Close()) }()
					Check(b, m.Write(r.queue, ordinary[:n]))
					move := map[string]func(*cl.Queue, []uint32, ...cl.TransferOption) error{"write": m.Write, "read": m.Read}[way]
					var contenders []contender
					for i, host := range [][]uint32{ordinary[:n], pinned[:n]} {
						name := []string{"", "-pinned"}[i]
						contenders = append(contenders, timed("cleat"+name, func(n int) {
							for range n {
								if err := move(r.queue, host); err != nil {
									b.Fatal(err)
								}
							}
							r.finish(b, 0)
						}), timed("C"+name, func(n int) { r.finish(b, transferInC(r.queue.Handle(), m.Handle(), way == "write", side, host, n)) }))
					}
					contenders = append(contenders, timed("floor", func(count int) {
						var status int32
						for range count {
							status |= transferInC(r.queue.Handle(), m.Handle(), way == "write", side, ordinary[:n], 1)
						}
						r.finish(b, status)
					}))
					times := race(b, min(max(8<<10/kib, 1), 50), contenders...)
					b.ReportMetric(float64(kib<<10)/times[0], "GB/s")
					b.ReportMetric(times[1]/times[0], "of-plain")
					b.ReportMetric(times[1]/times[4], "floor-of-plain")
					b.ReportMetric(times[3]/times[0], "of-pinned")
					b.ReportMetric(times[3]/times[2], "pinned-of-C")
				})
			}
		}
	}
}
