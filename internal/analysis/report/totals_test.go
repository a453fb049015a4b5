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
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// wantRows compares a table, whose cells are joined by bars.
func wantRows(t *testing.T, s *report.Summary, title string, want ...string) {
	t.Helper()
	var got []string
	for _, table := range s.Tables() {
		for _, row := range table.Rows {
			if table.Title == title {
				got = append(got, strings.Join(row, "|"))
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
		p, times := newProgram(t, gpu), make([]time.Duration, 1000)
		for i := range times {
			times[i] = time.Duration(scale * random.ExpFloat64())
			p.call(api.Flush, times[i], p.queue)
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
	p := newProgram(t, gpu)
	light, heavy := p.kernel("light"), p.kernel("heavy")
	for i := range time.Duration(3) {
		p.launch(light, 64)
		p.ran(p.now, (i+1)*µs, 1)
		p.launch(heavy, 64)
		p.ran(p.now, 10*µs, 1)
	}
	p.call(api.EnqueueNDRangeKernel, 0, p.queue, heavy, 2, 0, p.words(640, 480), p.words(16, 8))
	p.ran(p.now, ms, 1)
	s := summarize(t, p)
	wantRows(t, s, "Kernels", "heavy|640x480 / 16x8|1|1.00 ms|1.00 ms|1.00 ms", "heavy|64|3|30.0 µs|10.0 µs|10.0 µs", "light|64|3|6.00 µs|2.00 µs|3.00 µs")
	if k := s.Kernels[0]; k.Name != "heavy" || k.Count != 4 || *k.Device != 1030*µs || k.Estimated {
		t.Errorf("got %+v", k)
	}
}

func TestSampledTimesAreEstimates(t *testing.T) {
	p := newProgram(t, gpu)
	k := p.kernel("k")
	for i := range 101 {
		if p.launch(k, 8); i == 0 {
			p.ran(p.now, 5*ms, 10) // it must not stand for ten
			p.now += 5 * ms
		} else if i%10 == 0 {
			p.ran(p.now, 100*µs, 10)
		}
		p.now += 200 * µs
	}
	s := summarize(t, p)
	wantRows(t, s, "Kernels", "k|8|101|~15.0 ms|149 µs|5.00 ms")
	wantRows(t, s, "Devices", "Card|101|~15.0 ms|~10.1 ms|~60%")
	Contains(t, s.String(), "~ marks an estimate")
	Contains(t, Got(json.Marshal(s.Kernels)), `"device_ns":15000000,"estimated":true`)
}

func TestBusyTimeIsTheUnionOfCommands(t *testing.T) {
	p, random := newProgram(t, gpu), rand.New(rand.NewPCG(3, 4))
	k, begin, busy := p.kernel("k"), p.now, map[int]bool{}
	for i := range 30_000 { // several times what is put in order at once
		start, length := 10*i+random.IntN(3000), 1+random.IntN(12)
		p.launch(k, 1)
		p.ran(begin+time.Duration(start)*µs, time.Duration(length)*µs, 1)
		for at := range length {
			busy[start+at] = true
		}
	}
	p.call(api.EnqueueMarkerWithWaitList, 0, p.queue)
	p.ran(begin, time.Hour, 1)
	if d := summarize(t, p).Devices[0]; *d.Busy != time.Duration(len(busy))*µs || d.Commands != 30_000 || (*d.Busy+*d.Idle).Round(10*ms) != 300*ms {
		t.Errorf("busy for %v and idle for %v, want %d µs", *d.Busy, *d.Idle, len(busy))
	}
}

func TestTransfersBySize(t *testing.T) {
	p := newProgram(t, gpu)
	p.write(1, mib, ms)
	p.write(1, mib+mib/2, ms)
	p.write(0, 100, µs)
	p.call(api.EnqueueReadBuffer, µs, p.queue, 0, 0, 0, 8_000_000)
	p.ran(p.now, 4*ms, 1)
	wantRows(t, summarize(t, p), "Transfers", "read|7.63 MiB|1|7.63 MiB|4.00 ms|2.00|device", "write|1.00 MiB to 1.50 MiB|2|2.50 MiB|2.00 ms|1.31|host", "write|100 B|1|100 B|||")
}

func TestPeakMemory(t *testing.T) {
	p := newProgram(t, gpu)
	buffer := func(bytes uintptr) uintptr { return p.call(api.CreateBuffer, µs, p.context, 0, bytes) }
	release := func(m uintptr) { p.call(api.ReleaseMemObject, µs, m) }
	release(buffer(900))
	retained, whole := buffer(1), buffer(20)
	p.call(api.RetainMemObject, µs, retained)
	release(retained)
	part := p.call(api.CreateSubBuffer, µs, whole, 0, api.CL_BUFFER_CREATE_TYPE_REGION, p.words(0, 10))
	release(whole)
	shared := p.call(api.SVMAlloc, µs, p.context, 0, 300)
	p.call(api.HostMemAllocINTEL, µs, p.context, 0, mib)
	release(buffer(4000))
	release(part)
	p.call(api.SVMFree, µs, p.context, shared)
	buffer(4319)
	if got := summarize(t, p).Devices[0].PeakBytes; got != 4321 {
		t.Errorf("the peak is %d bytes", got)
	}
}

func TestManyNamesAndSizesStayWithinATerminal(t *testing.T) {
	p := newProgram(t, device{"Vendor", "Card\x1b[2J" + strings.Repeat("x", 40), api.CL_DEVICE_TYPE_GPU})
	k := p.kernel("evil\x1b[2J\n" + strings.Repeat("name", 50))
	for size := range uintptr(25_000) {
		p.launch(k, 1+size, 1000, 1000)
		p.ran(p.now, µs, 1)
		p.write(0, size*size, 0)
	}
	p.build("source", "-D\x1b[2J"+strings.Repeat(" -Dx", 1000), ms)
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
	Contains(t, short, "and 9993 more rows", "--all")
	Contains(t, all, `evil\x1b[2J\n`+strings.Repeat("name", 50))
}

func TestDiff(t *testing.T) {
	a, b := newProgram(t, gpu), newProgram(t, gpu)
	for p, kernels := range map[*program]map[string]time.Duration{a: {"same": ms, "slower": 2 * ms, "gone": µs}, b: {"same": ms, "slower": 3 * ms, "new": 2 * µs}} {
		for name, took := range kernels {
			p.launch(p.kernel(name), 1)
			p.ran(p.now, took, 1)
		}
	}
	for range 3 {
		b.build("source", "", ms)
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
