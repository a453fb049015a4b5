package report_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// wantRows compares a table, whose cells are joined by bars.
func wantRows(t *testing.T, s *report.Summary, title string, want ...string) {
	t.Helper()
	var got []string
	for _, table := range s.Tables() {
		for _, row := range table.Rows {
			if table.Title == title {
				got = append(got, strings.Join(row.Cells, "|"))
				for _, under := range row.Under {
					got = append(got, strings.Join(under, "|"))
				}
			}
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n%s\nwant:\n%s", title, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestPercentilesAreCloseAtEveryScale(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for scale := 10.0; scale < 1e11; scale *= 7 {
		p, times := synthetic.NewProgram(t, gpu), make([]time.Duration, 1000)
		for i := range times {
			times[i] = time.Duration(scale * random.ExpFloat64())
			p.Call(api.Flush, times[i], p.Queue)
		}
		slices.Sort(times)
		f := summarize(t, p).Functions[0]
		for i, got := range map[int]time.Duration{499: f.Median, 899: f.P90, 989: f.P99, 999: f.Longest} {
			if math.Abs(float64(got-times[i])) > 0.016*float64(times[i]) {
				t.Errorf("time %d of 1000 is %v, and came as %v", i+1, times[i], got)
			}
		}
	}
}

func TestKernelsByWorkSize(t *testing.T) {
	p := synthetic.NewProgram(t, gpu)
	light, heavy := p.Kernel("light"), p.Kernel("heavy")
	for i := range time.Duration(3) {
		p.Launch(light, 64)
		p.Ran(p.Now, (i+1)*µs, 1)
		p.Launch(heavy, 64)
		p.Ran(p.Now, 10*µs, 1)
	}
	p.Call(api.EnqueueNDRangeKernel, 0, p.Queue, heavy, 2, 0, p.Words(640, 480), p.Words(16, 8))
	p.Ran(p.Now, ms, 1)
	s := summarize(t, p)
	wantRows(t, s, "Kernels", "heavy|2 sizes|4|1.03 ms|258 µs|1.00 ms", "|640x480 / 16x8|1|1.00 ms|1.00 ms|1.00 ms", "|64|3|30.0 µs|10.0 µs|10.0 µs", "light|64|3|6.00 µs|2.00 µs|3.00 µs")
	if k := s.Kernels[0]; k.Name != "heavy" || k.Count != 4 || *k.Device != 1030*µs || k.Estimated {
		t.Errorf("got %+v", k)
	}
}

func TestSampledTimesAreEstimates(t *testing.T) {
	p := synthetic.NewProgram(t, gpu)
	k := p.Kernel("k")
	for i := range 101 {
		if p.Launch(k, 8); i == 0 {
			p.Ran(p.Now, 5*ms, 10) // it must not stand for ten
			p.Now += 5 * ms
		} else if i%10 == 0 {
			p.Ran(p.Now, 100*µs, 10)
		}
		p.Now += 200 * µs
	}
	s := summarize(t, p)
	wantRows(t, s, "Kernels", "k|8|101|~15.0 ms|149 µs|5.00 ms")
	wantRows(t, s, "Devices", "Card|101|~15.0 ms|~10.1 ms|~60%")
	Contains(t, s.String(), "~ marks an estimate")
	Contains(t, Got(json.Marshal(s.Kernels)), `"device_ns":15000000,"estimated":true`)
}

func TestBusyTimeIsTheUnionOfCommands(t *testing.T) {
	p, random := synthetic.NewProgram(t, gpu), rand.New(rand.NewPCG(3, 4))
	k, begin, busy := p.Kernel("k"), p.Now, map[int]bool{}
	for i := range 30_000 { // several times what is put in order at once
		start, length := 10*i+random.IntN(3000), 1+random.IntN(12)
		p.Launch(k, 1)
		p.Ran(begin+time.Duration(start)*µs, time.Duration(length)*µs, 1)
		for at := range length {
			busy[start+at] = true
		}
	}
	p.Call(api.EnqueueMarkerWithWaitList, 0, p.Queue)
	p.Ran(begin, time.Hour, 1)
	if d := summarize(t, p).Devices[0]; *d.Busy != time.Duration(len(busy))*µs || d.Commands != 30_000 || (*d.Busy+*d.Idle).Round(10*ms) != 300*ms {
		t.Errorf("busy for %v and idle for %v, want %d µs", *d.Busy, *d.Idle, len(busy))
	}
}

func TestTransfersBySize(t *testing.T) {
	p := synthetic.NewProgram(t, gpu)
	write(p, 1, mib, ms)
	write(p, 1, mib+mib/2, ms)
	write(p, 0, 100, µs)
	p.Call(api.EnqueueReadBuffer, µs, p.Queue, 0, 0, 0, 8_000_000)
	p.Ran(p.Now, 4*ms, 1)
	wantRows(t, summarize(t, p), "Transfers", "write|100 B|1|100 B|||", "write|1.00 MiB to 1.50 MiB|2|2.50 MiB|2.00 ms|1.31|host", "read|7.63 MiB|1|7.63 MiB|4.00 ms|2.00|device")
}

func TestPeakMemory(t *testing.T) {
	p := synthetic.NewProgram(t, gpu)
	buffer := func(bytes uintptr) uintptr { return p.Call(api.CreateBuffer, µs, p.Context, 0, bytes) }
	release := func(m uintptr) { p.Call(api.ReleaseMemObject, µs, m) }
	release(buffer(900))
	retained, whole := buffer(1), buffer(20)
	p.Call(api.RetainMemObject, µs, retained)
	release(retained)
	part := p.Call(api.CreateSubBuffer, µs, whole, 0, api.CL_BUFFER_CREATE_TYPE_REGION, p.Words(0, 10))
	release(whole)
	shared := p.Call(api.SVMAlloc, µs, p.Context, 0, 300)
	p.Call(api.HostMemAllocINTEL, µs, p.Context, 0, mib)
	release(buffer(4000))
	release(part)
	p.Call(api.SVMFree, µs, p.Context, shared)
	buffer(4319)
	if got := summarize(t, p).Devices[0].PeakBytes; got != 4321 {
		t.Errorf("the peak is %d bytes", got)
	}
}

func TestManyNamesAndSizesStayWithinATerminal(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.Device{Platform: "Vendor", Name: "Card\x1b[2J" + strings.Repeat("x", 40), Type: api.CL_DEVICE_TYPE_GPU})
	k := p.Kernel("evil\x1b[2J\n" + strings.Repeat("name", 50))
	for size := range uintptr(25_000) {
		p.Launch(k, 1+size, 1000, 1000)
		p.Ran(p.Now, µs, 1)
		write(p, 0, size*size, 0)
	}
	build(p, "source", "-D\x1b[2J"+strings.Repeat(" -Dx", 1000), ms)
	s := summarize(t, p)
	if k := s.Kernels[0]; k.Count != 25_000 || *k.Device != 25*ms || len(k.Sizes) != 10_001 || k.Sizes[0].Global != nil {
		t.Errorf("%d launches of %d sizes took %v", k.Count, len(k.Sizes), *k.Device)
	}
	short, all := s.String(), s.Text(true)
	for line := range strings.Lines(short) {
		if utf8.RuneCountInString(line) > 81 {
			t.Errorf("too long: %s", line)
		}
	}
	if strings.Count(short, "\n") > 60 || strings.Count(all, "\n") < 10_000 || strings.Contains(short+all, "\x1b") {
		t.Error(short)
	}
	Contains(t, short, "and 9998 more sizes", "--all")
	Contains(t, all, `evil\x1b[2J\n`+strings.Repeat("name", 50))
}

func TestDiff(t *testing.T) {
	a, b := synthetic.NewProgram(t, gpu), synthetic.NewProgram(t, gpu)
	for p, kernels := range map[*synthetic.Trace]map[string]time.Duration{a: {"same": ms, "slower": 2 * ms, "gone": µs}, b: {"same": ms, "slower": 3 * ms, "new": 2 * µs}} {
		for name, took := range kernels {
			p.Launch(p.Kernel(name), 1)
			p.Ran(p.Now, took, 1)
		}
	}
	for range 3 {
		build(b, "source", "", ms)
	}
	d, got := report.Compare(summarize(t, a), summarize(t, b)), ""
	for _, k := range d.Kernels {
		got += fmt.Sprint(k.Name, k.A.Count, k.B.Count, " ", string(Got(json.Marshal(k.Percent))), ";")
	}
	if got != "slower1 1 50;new0 1 null;gone1 0 null;same1 1 0;" || len(d.NewFindings) != 1 || len(d.GoneFindings) != 0 {
		t.Errorf("got %s, and %s", got, d.NewFindings)
	}
	Contains(t, d.String(), "2.00 ms  3.00 ms  +50.0%", "0 -> 3", "Only in B:\nnote: clBuildProgram")
}
