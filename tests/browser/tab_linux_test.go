// Package browser_test opens the HTML report in Chromium, and uses it as a reader would.
package browser_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	cdpruntime "github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

const µs = time.Microsecond

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// tab is a page in Chromium. An uncaught exception fails the test, as does any request for another file.
type tab struct {
	testing.TB
	ctx context.Context
}

func pageOf(t testing.TB, trace string, l export.Limits, findings ...finding.Finding) string {
	return pageOfAll(t, []string{trace}, l, findings...)
}

func pageOfAll(t testing.TB, traces []string, l export.Limits, findings ...finding.Finding) string {
	path := filepath.Join(t.TempDir(), "page.html")
	source := Got(report.Open(traces...))
	defer func() { Check(t, source.Close()) }()
	Check(t, export.ToFile(path, func(w io.Writer) error {
		return export.WritePage(w, source, func(s *report.Source, more ...model.Analysis) (*report.Summary, error) {
			summary := Got(report.Summarize(s, more...))
			summary.Findings = append(findings, summary.Findings...)
			return summary, nil
		}, l)
	}))
	return path
}

func browse(t testing.TB, path string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.StartTimeout(2*time.Minute))
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	url := "file://" + path
	var lock sync.Mutex
	var seen []string
	t.Cleanup(func() {
		quit()
		expire()
		lock.Lock()
		defer lock.Unlock()
		equal(t, seen, []string{url})
	})
	p := tab{t, ctx}
	p.do(chromedp.EmulateViewport(1400, 900))
	Got(chromedp.Call(ctx, network.Enable, network.EnableParams{}))
	Check(t, chromedp.Listen(ctx, func(event any) {
		lock.Lock()
		defer lock.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			seen = append(seen, e.Request.URL)
		case *cdpruntime.EventExceptionThrown:
			seen = append(seen, e.ExceptionDetails.Exception.Description)
		}
	}))
	p.do(chromedp.Navigate(url))
	eval[bool](p, `ready.then(timeline => !!(window.view = timeline))`)
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	Check(p, chromedp.Do(p.ctx, steps...))
}

func eval[T any](p tab, expression string) T {
	p.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	Check(p, err)
	return value
}

// settle waits until input has been drawn.
func (p tab) settle() {
	eval[float64](p, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))`)
}

// shows waits until the text of an element has the parts, with any white space as one space.
func (p tab) shows(selector string, parts ...string) {
	p.Helper()
	var text string
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); p.settle() {
		text = strings.Join(strings.Fields(eval[string](p, fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector))), " ")
		missing := 0
		for _, part := range parts {
			if !strings.Contains(text, part) {
				missing++
			}
		}
		if missing == 0 {
			return
		}
	}
	Contains(p, text, parts...)
}

type point struct{ X, Y float64 }

// at returns where a moment is on the screen, in a lane of the row with a name.
func (p tab) at(row string, lane int, moment time.Duration) point {
	p.settle()
	return eval[point](p, fmt.Sprintf(`{
		const box = $("lanes").getBoundingClientRect();
		({x: box.x + view.x(%d), y: box.y + view.rows.find(row => row.name === %q).lanes[%d].y + BAR / 2 - view.scroll})
	}`, moment, row, lane))
}

func (p tab) click(at point) { p.do(chromedp.MouseClickXY(at.X, at.Y)) }

func (p tab) press(selector string) {
	p.click(eval[point](p, fmt.Sprintf(`{
		const target = document.querySelector(%q);
		target.scrollIntoView({block: "nearest"});
		const box = target.getBoundingClientRect();
		({x: box.x + 10, y: box.y + 10})
	}`, selector)))
}

func (p tab) wheel(at point, by float64) {
	Got(chromedp.Call(p.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: input.DispatchMouseEventTypeMouseWheel, X: at.X, Y: at.Y,
		DeltaX: 0.01, DeltaY: by})) // a zero would be left out, and Chromium wants both
	p.settle()
}

// colour returns that of a pixel of the timeline, near the top of a bar.
func (p tab) colour(at point) string {
	p.settle()
	return eval[string](p, fmt.Sprintf(`{
		const box = $("lanes").getBoundingClientRect(), copy = new OffscreenCanvas(1, 1).getContext("2d");
		copy.drawImage($("lanes"), Math.floor(%f - box.x), Math.floor(%f - box.y) - 8, 1, 1, 0, 0, 1, 1);
		"#" + [...copy.getImageData(0, 0, 1, 1).data].map(n => n.toString(16).padStart(2, "0")).join("").replace(/ff$/, "")
	}`, at.X, at.Y))
}

func (p tab) style(name string) string {
	return eval[string](p, fmt.Sprintf(`getComputedStyle(document.body).getPropertyValue("--%s")`, name))
}
