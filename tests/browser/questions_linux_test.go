package browser_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const ms = time.Millisecond

// pipeline writes on the second queue, launches behind that on the first, and is then refused a launch.
func pipeline(t *testing.T) string {
	p := synthetic.NewProgram(t, synthetic.GPU)
	p.Note(record.ProcessNote, synthetic.Numbers{record.NumberField: 7}, synthetic.Texts{record.CommandField: "python3\x00-u\x00/src/filter.py\x00two words\x00"})
	second, buffer := p.NewQueue(), p.Buffer(1<<20)
	program := p.Do(api.CreateProgramWithSource, p.Context, 1, p.Words(p.Text("kernel void blur(global float *image, float sigma) {}")))
	p.Do(api.BuildProgram, program, 0, 0, p.Text(fmt.Sprintf("%0400d", 0)))
	blur := p.Do(api.CreateKernel, program, p.Text("blur"))
	p.SetArgument(blur, 0, buffer)
	p.Do(api.SetKernelArg, blur, 1, 4, synthetic.Address(p, float32(3.2)))
	p.Lane().Region(1, 0, []byte("frame"))
	var written uintptr
	for i, size := range []uintptr{4096, 16, 1 << 20} {
		written = p.Enqueue(api.EnqueueWriteBuffer, []uintptr{second, buffer, 0, 0, size, 0x7000_0000})
		p.Ran(time.Duration(1+i)*ms, 900*µs/time.Duration(1+i%2), 1)
	}
	const stack = 77
	p.File.WriteStack(stack, []uint64{2, 8, 9})
	p.At(2).Enter(api.EnqueueNDRangeKernel, p.Queue, blur, 1, 0, p.Words(64), 0, 1, p.Words(written)).
		WithWords(record.StackItem, stack).WithWords(record.TicketItem, p.NewTicket()).Return(µs, api.CL_SUCCESS, 0)
	p.Ran(5*ms, 2*ms, 1)
	p.At(3).Call(api.Finish, 7*ms, p.Queue)
	p.Lane().Region(1, 0, nil)
	p.At(4).Fail(api.CL_INVALID_WORK_GROUP_SIZE, api.EnqueueNDRangeKernel, p.Queue, blur, 1, 0, p.Words(64), p.Words(48))
	for thread := range 30 {
		p.On(2+thread).At(5).Call(api.Flush, 10*µs, p.Queue)
	}
	return p.Close()
}

var refusal = finding.Finding{Kind: "refused-call", Severity: "warning", Site: "main.c:4", Message: "main.c:4: clEnqueueNDRangeKernel fails with CL_INVALID_WORK_GROUP_SIZE (-54)"}

func (p tab) focus() string {
	return eval[string](p, `document.activeElement.id || document.activeElement.innerText`)
}

// find erases the slash, which chromedp types even though the page has taken its key.
func (p tab) find(words string) {
	p.do(chromedp.KeyEvent("/\b" + words + "\r"))
}

// cardWith returns a selector for the card with a title.
func (p tab) cardWith(title string) string {
	return fmt.Sprintf(".cards section:nth-child(%d) ", eval[int](p, fmt.Sprintf(`[...document.querySelectorAll(".cards h2")].findIndex(h => h.innerText === %q) + 1`, title)))
}

func TestLaunchShowsItsArgumentsItsStackAndWhatItWaitedFor(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits))
	p.shows("body", "python3 filter.py", "/src/filter.py 'two words'")
	equal(t, eval[[]string](p, `view.rows.filter(row => row.kind !== THREAD_ROW).map(row => row.name)`), []string{"regions", "queue 1", "queue 2"})
	p.find("blur:1")
	p.shows("#details", "Launch blur:1", "Go to its command")
	p.press("#details button")
	p.shows("#details", "On queue 1", "image buffer#1 sigma 3.2", "Stack main.c:2 main.c:8 main.c:9", "Waited for write of 1.00 MiB (event#3) on queue 2")
	equal(t, eval[[]string](p, `view.awaited.map(id => view.spans.laneOf(id).row.name)`), []string{"queue 2"})
	p.press("#details .facts button")
	p.shows("#details", "Size 1 MiB", "On queue 2")
	equal(t, p.focus(), "Go to its enqueue")
}

func TestFindingsRowsAndSearchesLeadToCalls(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits, refusal))
	for selector, want := range map[string]string{"#findings article": "(-54)", p.cardWith("Errors") + "tbody": "(-54)", p.cardWith("Kernels") + "tbody": "Launch blur:1",
		p.cardWith("Regions") + "tbody": "On regions", p.cardWith("Builds") + "tbody": "clBuildProgram"} {
		eval[bool](p, `view.select(-1).then(() => true)`)
		p.press(selector)
		p.shows("#details", want)
	}
	for words, want := range map[string]string{"error": "1 match ", "-54": "1 match ", "-5": "0 matches", "event#3": "3 matches", "main.c:8": "2 matches"} {
		p.find(words)
		p.shows("#matches", want)
		p.do(chromedp.KeyEvent(kb.Escape))
	}
}

func TestLastCallOfACrashedProcessEndsWhereItDied(t *testing.T) {
	crashed, longer := synthetic.NewProgram(t, synthetic.GPU), synthetic.NewProgram(t, synthetic.GPU)
	crashed.Enter(api.Flush, crashed.Queue)
	crashed.Now += 3 * ms
	crashed.Exit(139)
	longer.Call(api.Finish, 481*time.Second, longer.Queue)
	p := browse(t, pageOfAll(t, []string{crashed.Close(), longer.Close()}, export.PageLimits))
	p.press("#findings article[data-find*=inFlight]")
	p.shows("#details", "clFlush", "at least 3 ms")
}

func TestMatchAndDetailsFitASmallWindow(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits, refusal, refusal, refusal, refusal, refusal, refusal))
	p.do(chromedp.EmulateViewport(1366, 650))
	for words, want := range map[string]string{"failed": "(-54)", "write": "clEnqueueWriteBuffer"} {
		p.find(words)
		p.shows("#details", want)
		p.do(chromedp.KeyEvent(kb.Escape))
		p.settle()
		equal(t, eval[bool](p, `{
			const rows = $("rows").getBoundingClientRect(), bar = rows.top + view.spans.laneOf(view.selected).y - view.scroll;
			bar >= rows.top && bar + BAR <= rows.bottom && rows.top >= 0 && $("details").getBoundingClientRect().bottom <= innerHeight
		}`), true)
	}
	equal(t, eval[bool](p, fmt.Sprintf(`{ const list = document.querySelector(%q); list.scrollWidth <= list.clientWidth }`, p.cardWith("Builds")+".list")), true)
}

func TestTablesAreSortedByAmounts(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits))
	transfers := p.cardWith("Transfers")
	sizes := func() []string {
		return eval[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(cell => cell.innerText)`, transfers+"td:nth-child(2)"))
	}
	equal(t, sizes(), []string{"16 B", "4.00 KiB", "1.00 MiB"})
	p.press(transfers + "th:nth-child(2) button")
	equal(t, sizes(), []string{"1.00 MiB", "4.00 KiB", "16 B"})
	p.do(chromedp.KeyEvent("\r"))
	equal(t, sizes(), []string{"16 B", "4.00 KiB", "1.00 MiB"})
}

func TestKeyboardAloneIsEnough(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits, refusal))
	p.do(chromedp.KeyEvent("\t" + kb.ArrowDown))
	Contains(t, p.focus(), "refused-call")
	p.do(chromedp.KeyEvent("/"))
	equal(t, p.focus(), "search")
	p.do(chromedp.KeyEvent("\bfinish\r" + kb.Escape))
	p.shows("#details", "clFinish")
	equal(t, p.focus(), "lanes")
	p.do(chromedp.KeyEvent(kb.ArrowDown))
	p.shows("#details", "On thread 2")
	p.do(chromedp.KeyEvent(kb.ArrowUp + kb.ArrowUp))
	p.shows("#details", "frame", "On regions")
}

func TestDimmedLabelsStayReadableInTheDark(t *testing.T) {
	p := browse(t, pageOf(t, pipeline(t), export.PageLimits))
	Got(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}))
	p.do(chromedp.KeyEvent("/\bflush"))
	p.settle()
	// The brightest pixel in the label of a bar that does not match.
	if brightest := eval[float64](p, `{
		const lane = view.rows[0].lanes[0], [left] = view.painter.box(lane.all.ids[0]), {data} = $("lanes").getContext("2d").getImageData(left + 4, lane.y, 40, BAR);
		Math.max(...data.map((value, i) => i % 4 === 1 ? value * data[i + 2] / 255 : 0))
	}`); brightest < 120 {
		t.Errorf("it has %.0f of 255", brightest)
	}
}
