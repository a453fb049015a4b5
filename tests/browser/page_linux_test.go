package browser_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestTimelineShowsDetailsZoomsAndPans(t *testing.T) {
	p := browse(t, pageOf(t, synthetic.Sample(t, "scale"), export.PageLimits))
	p.shows("body", "11 calls", "2 launches", "1 error", "clFinish", "CL_BUILD_PROGRAM_FAILURE", "in flight")
	equal(t, eval[[]string](p, `view.rows.map(row => row.name + " " + row.lanes.length)`), []string{"thread 1 2", "thread 2 1", "queue 1 2", "queue 2 1"})
	equal(t, p.colour(p.at("queue 1", 1, 400*µs)), p.style("kernel"))
	equal(t, p.colour(p.at("queue 2", 0, 400*µs)), p.style("write"))
	equal(t, p.colour(p.at("thread 1", 1, 520*µs)), p.style("failed"))
	equal(t, p.colour(p.at("thread 1", 1, 440*µs)), "#00000000")

	p.click(p.at("thread 1", 0, 400*µs))
	p.shows("#details", "clFinish", "Start 0.000140000 s", "Duration 350 µs", "Status CL_SUCCESS", "Call site scale:7")
	p.click(p.at("queue 2", 0, 150*µs))
	p.shows("#details", "97.7 KiB at 2 GB/s", "5 µs queued, then 15 µs submitted", "one in 4", "clEnqueueWriteBuffer on thread 2", "size 100000")
	p.click(p.at("thread 1", 1, 105*µs))
	p.shows("#details", "global_work_size [4096]", "Go to its command")
	p.press("#details button")
	p.shows("#details", "Duration 300 µs", "On queue 1, scale", "Go to its enqueue")

	near := func(got, want float64) {
		t.Helper()
		if math.Abs(got-want) > 2 {
			t.Errorf("at %.1f, want %.1f", got, want)
		}
	}
	pointer, other := p.at("queue 2", 0, 300*µs), p.at("queue 2", 0, 310*µs)
	p.wheel(pointer, -math.Log(2)/0.003)
	near(p.at("queue 2", 0, 300*µs).X, pointer.X)
	near(p.at("queue 2", 0, 310*µs).X, pointer.X+2*(other.X-pointer.X))
	p.do(chromedp.DragAndDropXY(pointer.X, pointer.Y, pointer.X-200, pointer.Y))
	near(p.at("queue 2", 0, 300*µs).X, pointer.X-200)
	p.shows("#details", "Duration 300 µs")
	p.do(chromedp.KeyEvent("f"))
	p.shows("#range", "556 µs from 0")
	p.do(chromedp.KeyEvent("w"))
	p.shows("#range", "278 µs")

	p.press("#search")
	p.do(chromedp.KeyEvent("FAILURE\r"))
	p.shows("#matches", "1 match")
	p.shows("#details", "clBuildProgram", `options "scale"`)

	light := p.style("failed") + p.style("write")
	Got(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}))
	p.do(chromedp.KeyEvent("\b\b\b\b\b\b\b"))
	p.press("#zoom-all")
	if dark := p.colour(p.at("queue 2", 0, 400*µs)); dark != p.style("write") || p.style("failed")+dark == light {
		t.Errorf("a write is %s in the dark", dark)
	}
}

func TestBandwidthIsPlottedAgainstSize(t *testing.T) {
	p := browse(t, pageOf(t, synthetic.Sample(t, "x"), export.PageLimits))
	equal(t, eval[[]string](p, `[...document.querySelectorAll("#bandwidth circle")].map(point => point.textContent)`),
		[]string{"write: 1 × 97.7 KiB at 2 GB/s, by the device's clock", "write: 1 × 977 KiB at 5 GB/s, by the device's clock"})
	place := func(selector, text string) point {
		return eval[point](p, fmt.Sprintf(`{
			const box = [...document.querySelectorAll("#bandwidth %s")].find(e => e.textContent.startsWith(%q)).getBoundingClientRect();
			({x: box.x + box.width / 2, y: box.y + box.height / 2})
		}`, selector, text))
	}
	small := place("circle", "write: 1 × 97.7")
	if small.X < place("text", "64 KiB").X || small.X > place("text", "128 KiB").X || small.Y <= place("circle", "write: 1 × 977").Y {
		t.Errorf("the smaller, slower write is at %v", small)
	}
	p.shows("main", "A ~ marks an estimate")
}

func TestRowsScroll(t *testing.T) {
	r := synthetic.Named(t, "x")
	for thread := range 500 {
		r.Now = 0
		r.On(1+thread).Enter(api.Finish).Return(time.Duration(1+thread)*µs, api.CL_SUCCESS, 0)
	}
	p := browse(t, pageOf(t, r.Close(), export.PageLimits))
	eval[float64](p, `$("rows").scrollTop = view.rows[299].top - 100`)
	equal(t, p.colour(p.at("thread 300", 0, 295*µs)), p.style("wait"))
	p.click(p.at("thread 300", 0, 295*µs))
	p.shows("#details", "Duration 300 µs", "On thread 300")
}

func TestNamesStayTextInThePage(t *testing.T) {
	p := browse(t, pageOf(t, synthetic.Sample(t, synthetic.Hostile), export.PageLimits, finding.Finding{Kind: "build-failed", Severity: "error", Message: synthetic.Hostile, Fix: "<b>one</b>\ntwo"}))
	p.click(p.at("queue 1", 1, 400*µs))
	p.shows("#details h3", text.Safe(synthetic.Hostile))
	p.shows(".cards", text.Safe(synthetic.Hostile))
	p.click(p.at("thread 1", 1, 520*µs))
	p.shows("#details", fmt.Sprintf("options %q", synthetic.Hostile))
	Contains(t, eval[string](p, `$("findings").innerText`), text.SafeLines(synthetic.Hostile), "<b>one</b>\ntwo")
	equal(t, eval[bool](p, `document.body.innerText.includes("\x1b")`), false)
	equal(t, eval[int](p, `document.images.length`), 0)
}

func TestEmptyTraceMakesAPage(t *testing.T) {
	p := browse(t, pageOf(t, synthetic.Named(t, "idle").Close(), export.PageLimits))
	p.shows("body", "0 calls", "nothing-traced")
	equal(t, eval[bool](p, `$("timeline").hidden`), true)
}

// launches records four threads that each set two arguments, launch and flush, in turn.
// Three quarters of the way, a call fails and another takes a tenth of the run.
func launches(t testing.TB, calls int) string {
	r := synthetic.Named(t, "step")
	queues, kernel, size := []uintptr{r.NewQueue(), r.NewQueue(), r.NewQueue(), r.NewQueue()}, r.Do(api.CreateKernel, 0, r.Text("step")), r.Words(4096)
	for i := range calls / 4 {
		thread := i % 4
		r.On(1+thread).Enter(api.SetKernelArg, kernel, 0, uintptr(i)).Return(time.Duration(80+i%37), api.CL_SUCCESS, 0)
		r.On(1+thread).Enter(api.SetKernelArg, kernel, 1, uintptr(i)).Return(time.Duration(80+i%41), api.CL_SUCCESS, 0)
		r.On(1+thread).Timed(20*µs, time.Duration(5+i%29)*µs, api.EnqueueNDRangeKernel, queues[thread], kernel, 1, 0, size)(1)
		r.On(1+thread).Enter(api.Flush, queues[thread]).Return(time.Duration(500+i%997), api.CL_SUCCESS, 0)
		if i == calls/4*3/4 {
			r.Enter(api.ReleaseEvent).Return(100, api.CL_INVALID_EVENT, 0)
			r.Enter(api.Finish, queues[0]).Return(r.Now/7, api.CL_SUCCESS, 0)
		}
	}
	return r.Close()
}

func TestPastTheLimitShortCallsMerge(t *testing.T) {
	const calls = 200_000
	trace := launches(t, calls)
	whole, p := browse(t, pageOf(t, trace, export.PageLimits)), browse(t, pageOf(t, trace, export.Limits{Whole: 20_000, PerGrain: 1000, Failures: 1}))
	const totals = `view.spans.lanes.map(({all}) => [all.ids.reduce((n, id) => n + (view.spans.merged[id] || 1), 0), all.sums.at(-1)])`
	equal(t, eval[[][2]int](p, totals), eval[[][2]int](whole, totals))
	equal(t, eval[int](whole, `view.spans.count`), calls+calls/4+7)
	if n := eval[int](p, `view.spans.count`); n > 30_000 {
		t.Errorf("%d spans", n)
	}
	p.shows(".notice", "the first 20,000 calls and commands")
	p.shows("header", "200,007 calls")
	for _, p := range []tab{whole, p} {
		failure := time.Duration(eval[int](p, `view.spans.lanes[0].failures.starts[0]`))
		at := p.at("thread 1", 0, failure)
		equal(t, p.colour(at), p.style("failed"))
		p.click(at)
		p.shows("#details", "clReleaseEvent", "CL_INVALID_EVENT", "event NULL")
		p.click(point{at.X + 30, at.Y})
		p.shows("#details", "clFinish", "command_queue 0x")
	}
	p.click(p.at("queue 3", 0, 600*time.Millisecond))
	p.shows("#details", " commands", "Longest step", "cleat log --from")
}

var ownPage = flag.String("page", "", "the absolute path of a page for BenchmarkTimeline, instead of one with a million calls")

// BenchmarkTimeline zooms from the whole run to a few calls and out again, panning all the way.
func BenchmarkTimeline(b *testing.B) {
	path := *ownPage
	if path == "" {
		path = pageOf(b, launches(b, 1_000_000), export.PageLimits)
	}
	p := browse(b, path)
	loaded := eval[float64](p, `performance.now()`)
	var drawing, between []float64
	for b.Loop() {
		for _, frame := range eval[[][2]float64](p, `(async () => {
			const frames = [], factor = (50000 / (view.last - view.first)) ** (1 / 120);
			for (let i = 0, last = await new Promise(requestAnimationFrame); i < 240; i++) {
				const began = performance.now();
				view.zoom(i < 120 ? factor : 1 / factor);
				view.pan(5);
				cancelAnimationFrame(view.frame);
				view.draw();
				const drawn = performance.now(), now = await new Promise(requestAnimationFrame);
				frames.push([drawn - began, now - last]);
				last = now;
			}
			return frames;
		})()`) {
			drawing, between = append(drawing, frame[0]), append(between, frame[1])
		}
	}
	for name, times := range map[string][]float64{"draw": drawing, "frame": between} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2], name+"-p50-ms")
		b.ReportMetric(times[len(times)*95/100], name+"-p95-ms")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(loaded, "load-ms")
	b.ReportMetric(float64(Got(os.Stat(path)).Size())/1e6, "MB")
}
