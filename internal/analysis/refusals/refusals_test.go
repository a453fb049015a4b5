package refusals_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/refusals"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func own(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !refusals.IsOwn(f.Kind) })
}

const device = 1 // the handle of the first synthetic device

// gpu writes the trace of a program on a card with 1 GiB, as a driver that has NVIDIA's habits would leave it.
type gpu struct {
	*synthetic.Trace
	program, kernel uintptr
	// silent leaves the evidence out, as the first release did.
	silent bool
}

func (g *gpu) answering(status api.Status, result uintptr, answers []byte, id api.ID, args ...uintptr) uintptr {
	c := g.Enter(id, args...)
	if !g.silent && answers != nil {
		c.With(record.EvidenceItem, answers)
	}
	c.Return(1000, status, result)
	return result
}

func answer(handle, detail uintptr, query uint32, words ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, append([]uint64{uint64(handle), uint64(detail), uint64(query) | uint64(8*len(words))<<32}, words...))
	return data
}

func newGPU(t testing.TB, silent bool) *gpu {
	g := &gpu{Trace: synthetic.New(t, synthetic.GPU), silent: silent}
	context := g.NewHandle()
	g.Context = g.answering(0, context, slices.Concat(
		answer(context, 0, api.CL_CONTEXT_DEVICES, device),
		answer(device, 0, api.CL_DEVICE_MAX_WORK_GROUP_SIZE, 1024),
		answer(device, 0, api.CL_DEVICE_MAX_WORK_ITEM_SIZES, 1024, 1024, 64),
		answer(device, 0, api.CL_DEVICE_LOCAL_MEM_SIZE, 49152),
		answer(device, 0, api.CL_DEVICE_GLOBAL_MEM_SIZE, 1<<30),
		answer(device, 0, api.CL_DEVICE_MAX_MEM_ALLOC_SIZE, 1<<29),
		answer(device, 0, api.CL_DEVICE_MEM_BASE_ADDR_ALIGN, 4096),
	), api.CreateContext, 0, 1, g.Words(device))
	g.Queue = g.Do(api.CreateCommandQueue, g.Context, device)
	g.program = g.Do(api.CreateProgramWithSource, g.Context, 1, g.Words(g.Text("kernel void blur(global float *out, local float *tile) {}")))
	g.Do(api.BuildProgram, g.program)
	g.kernel = g.newKernel()
	g.SetArgument(g.kernel, 0, g.Buffer(4096))
	g.Do(api.SetKernelArg, g.kernel, 1, 1024)
	g.At(2)
	return g
}

func (g *gpu) newKernel() uintptr {
	kernel := g.NewHandle()
	return g.answering(0, kernel, slices.Concat(
		answer(kernel, 0, api.CL_KERNEL_NUM_ARGS, 2),
		answer(kernel, device, api.CL_KERNEL_WORK_GROUP_SIZE, 256),
		answer(kernel, device, api.CL_KERNEL_COMPILE_WORK_GROUP_SIZE, 0, 0, 0),
		answer(kernel, device, api.CL_KERNEL_LOCAL_MEM_SIZE, 1),
	), api.CreateKernel, g.program, g.Text("blur"))
}

func (g *gpu) launch(status api.Status, global, local uintptr) {
	g.answering(status, 0, nil, api.EnqueueNDRangeKernel, g.Queue, g.kernel, 1, 0, g.Words(global), g.Words(local))
}

func (g *gpu) findings(t testing.TB) []finding.Finding {
	source := Got(report.Open(g.Close()))
	defer func() { Check(t, source.Close()) }()
	return slices.DeleteFunc(Got(mistakes.Diagnose(source)).Findings, func(f finding.Finding) bool { return f.Kind == "leak" })
}

const badGroup = api.CL_INVALID_WORK_GROUP_SIZE

func TestStories(t *testing.T) {
	for name, story := range map[string]struct {
		run    func(*gpu)
		silent bool
		want   []string // parts of the only finding
	}{
		"too many registers": {
			run:  func(g *gpu) { g.launch(api.CL_OUT_OF_RESOURCES, 4096, 1024) },
			want: []string{"warning: main.c:2", "is 1024", "can have 256", "registers", "nothing is wrong with the device", "local size of 256", "rule=group-too-big-for-kernel"}},
		"too much local memory": {
			run: func(g *gpu) {
				g.Do(api.SetKernelArg, g.kernel, 1, 50000)
				g.launch(api.CL_OUT_OF_RESOURCES, 4096, 512)
			},
			want: []string{"50001 bytes", "49152 bytes", "50000 for argument 1 (tile)", "at most 49151", "rule=local-memory"}},
		"out of resources for no known reason": {
			run:  func(g *gpu) { g.launch(api.CL_OUT_OF_RESOURCES, 4096, 64) },
			want: []string{"no rule is shown to be broken", "short of resources", "rule=."}},
		"a late allocation": {
			run: func(g *gpu) {
				g.Do(api.ReleaseMemObject, g.Buffer(1<<28))
				for range 3 {
					g.Buffer(1 << 29)
				}
				g.At(3)
				g.launch(api.CL_MEM_OBJECT_ALLOCATION_FAILURE, 64, 64)
			},
			want: []string{"1610616832 bytes", "1073741824 bytes", "in 3 objects, from clCreateBuffer at main.c:2", "first use", "rule=device-memory"}},
		"a misaligned sub-buffer that is accepted": {
			run: func(g *gpu) {
				whole := g.Buffer(4096)
				for range 3 {
					g.Do(api.CreateSubBuffer, whole, 0, api.CL_BUFFER_CREATE_TYPE_REGION, g.Words(100, 8))
				}
			},
			want: []string{"note: ", "[not-portable]", "is 100", "512 bytes", "count=3", "rule=sub-buffer-alignment"}},
		"local memory that grows past the limit, and is accepted": {
			run: func(g *gpu) {
				for _, size := range []uintptr{100, 49152, 60000, 100, 60000} {
					g.Do(api.SetKernelArg, g.kernel, 1, size)
					g.launch(0, 64, 64)
				}
			},
			want: []string{"warning: ", "[not-portable]", "60000", "count=2"}},
		"a global size that becomes uneven, and is accepted": {
			run: func(g *gpu) {
				g.launch(0, 64, 32)
				g.launch(0, 65, 32)
			},
			want: []string{"note: ", "65", "count=1", "rule=group-uneven"}},
		"a crash in a call that breaks a rule": {
			run:  func(g *gpu) { g.Enter(api.EnqueueNDRangeKernel, g.Queue, g.kernel, 1, 0, g.Words(1), 0, 2) },
			want: []string{"never returned", "rule=wait-list-count"}},
		"a crash that follows from a failure": {
			run: func(g *gpu) {
				g.Fail(api.CL_INVALID_KERNEL_NAME, api.CreateKernel, g.program, g.Text("blurr"))
				g.At(3).Enter(api.EnqueueTask, g.Queue, 0)
			},
			want: []string{"clEnqueueTask at main.c:3, which never returned", "rule=kernel-name"}},
		"an uneven last piece among good ones is no trial": {
			run: func(g *gpu) {
				g.launch(0, 1024, 64)
				g.launch(badGroup, 1000, 64)
				g.launch(0, 1024, 64)
			},
			want: []string{"warning: ", "rule=group-uneven"}},
		"a group that grows with the data is no trial": {
			run: func(g *gpu) {
				for i, status := range []api.Status{0, 0, 0, badGroup} {
					g.SetArgument(g.kernel, 0, g.Buffer(1024<<i))
					g.launch(status, 256<<i, 256<<i)
				}
			},
			want: []string{"warning: ", "rule=group-too-big"}},
		"a search that ends in failure is no trial": {
			run: func(g *gpu) {
				g.launch(0, 4096, 512)
				g.launch(0, 4096, 1024)
				g.launch(badGroup, 4096, 2048)
				g.Exit(1)
			},
			want: []string{"warning: ", "rule=group-too-big"}},
		"without evidence, the calls may be enough": {
			run: func(g *gpu) { g.launch(badGroup, 1000, 48) }, silent: true,
			want: []string{"1000 is not a multiple of the local size 48", "rule=group-uneven"}},
		"without evidence, a limit is not guessed": {
			run: func(g *gpu) { g.launch(badGroup, 8192, 8192) }, silent: true,
			want: []string{"not ruled out: ", "CL_DEVICE_MAX_WORK_GROUP_SIZE", "CL_KERNEL_WORK_GROUP_SIZE", "rule=."}},
		"without evidence, an argument has no name": {
			run: func(g *gpu) {
				g.kernel = g.newKernel()
				g.SetArgument(g.kernel, 0, 0)
				g.launch(api.CL_INVALID_KERNEL_ARGS, 64, 64)
			}, silent: true,
			want: []string{"argument 1 is not set", "rule=args-unset"}},
		"objects that are older than the trace": {
			run: func(g *gpu) {
				g.File.Header.Dropped.Add(1)
				queue, buffer := g.NewHandle(), g.NewHandle()
				g.answering(api.CL_INVALID_VALUE, 0, answer(buffer, 0, api.CL_MEM_SIZE, 100), api.EnqueueReadBuffer, queue, buffer, 1, 0, 400, g.Words(0))
			},
			want: []string{"400 bytes", "has 100 bytes", "rule=buffer-range"}},
		"a handle is not called unknown when calls are missing": {
			run: func(g *gpu) {
				g.File.Header.Dropped.Add(1)
				g.Fail(api.CL_INVALID_MEM_OBJECT, api.RetainMemObject, g.NewHandle())
			},
			want: []string{"not ruled out: memobj is no valid memory object", "rule=."}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGPU(t, story.silent)
			story.run(g)
			found := own(g.findings(t))
			if len(found) != 1 {
				t.Fatalf("got %s", found)
			}
			Contains(t, fmt.Sprintf("%s\ncount=%d rule=%s.", found[0], found[0].Count, found[0].Rule), story.want...)
		})
	}
}

func TestALaunchThatIsShortOfResourcesIsNoFault(t *testing.T) {
	g := newGPU(t, false)
	g.launch(0, 4096, 64)
	g.At(3)
	g.launch(api.CL_OUT_OF_RESOURCES, 4096, 1024)
	if found := g.findings(t); len(found) != 1 || found[0].Kind != refusals.RefusedCall {
		t.Errorf("got %s", found)
	}
}

func TestEveryRuleThatASearchBreaksGetsANote(t *testing.T) {
	g := newGPU(t, false)
	g.launch(badGroup, 6144, 2048)
	g.launch(badGroup, 6144, 1000)
	g.launch(api.CL_OUT_OF_RESOURCES, 6144, 512)
	g.launch(0, 6144, 256)
	g.Exit(1) // for another reason
	found := g.findings(t)
	if len(found) != 3 || slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Severity != finding.Note }) {
		t.Errorf("got %s", found)
	}
}

func TestAFailureIsNotHiddenByAnotherKernelAtTheSamePlace(t *testing.T) {
	g := newGPU(t, false)
	g.launch(badGroup, 1000, 48)
	g.kernel = g.Kernel("other")
	g.launch(0, 1000, 40)
	if found := g.findings(t); len(found) != 1 || !strings.HasPrefix(found[0].String(), "warning") {
		t.Errorf("got %s", found)
	}
}

// BenchmarkSuccessfulCalls reads a trace of launches and transfers with and without the analysis.
func BenchmarkSuccessfulCalls(b *testing.B) {
	const rounds, callsInRound = 50_000, 6
	g := newGPU(b, false)
	buffer, global, local, host := g.Buffer(1<<20), g.Words(4096), g.Words(64), g.Words(7)
	value := g.Words(buffer)
	for i := range uintptr(rounds) {
		g.At(2).Do(api.SetKernelArg, g.kernel, 0, 8, value)
		g.At(3).Do(api.SetKernelArg, g.kernel, 1, 1024)
		g.At(4).Call(api.EnqueueNDRangeKernel, 0, g.Queue, g.kernel, 1, 0, global, local)
		g.At(5).Call(api.EnqueueNDRangeKernel, 0, g.Queue, g.kernel, 1, 0, global)
		g.At(6).Do(api.EnqueueReadBuffer, g.Queue, buffer, 1, 8*i, 8, host)
		g.At(7).Do(api.Finish, g.Queue)
	}
	path := g.Close()
	for _, withRules := range []bool{false, true} {
		b.Run(fmt.Sprint("rules=", withRules), func(b *testing.B) {
			for b.Loop() {
				source := Got(report.Open(path))
				var analyses []model.Analysis
				if withRules {
					analyses = append(analyses, refusals.New(source))
				}
				Got(report.Summarize(source, analyses...))
				Check(b, source.Close())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rounds*callsInRound), "ns/call")
		})
	}
}
