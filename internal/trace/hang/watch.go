package hang

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Patience is how long a wait may usually last before it is reported.
const Patience = 10 * time.Second

// Watcher tells of waits that are blocked on a user event, while a program runs. It does so once for each call site.
// It is silent about other waits, since a kernel may run for as long as it likes.
type Watcher struct {
	Out      io.Writer
	Patience time.Duration // how long a wait may last before it is reported
	PID      int           // of the only process to watch, or 0 for all
	Symbols  model.Symbols // may be nil

	told     map[string]bool
	nextLook time.Time
}

// Watch checks a collector's trace in the background, until stop is called. The trace is read only while some call
// has been open for longer than the patience.
func (w *Watcher) Watch(c *collect.Collector) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(w.Patience / 10); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				w.lookIfDue(c.OldestOpenCall(), func() []*model.Call { return w.readOpenCalls(ctx, c.Path()) })
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// WatchReader is Watch for a trace whose calls are gone once a Reader has read them. It runs within the Reader's Next.
func (w *Watcher) WatchReader(r *model.Reader) { r.WhenIdle(w.lookIfDue) }

func (w *Watcher) lookIfDue(oldest time.Duration, listOpenCalls func() []*model.Call) {
	began := time.Now()
	if oldest < w.Patience || began.Before(w.nextLook) {
		return
	}
	for _, c := range listOpenCalls() {
		w.check(c)
	}
	// A long trace takes long to read. This leaves 95% of a core to a program that is only slow.
	w.nextLook = time.Now().Add(20 * time.Since(began))
}

func (w *Watcher) check(c *model.Call) {
	lasted, origin := c.Process.End()-c.Start, c.Origin().String()
	if lasted < w.Patience || w.told[origin] || w.PID != 0 && c.Process.PID != w.PID || !collect.ThreadExists(uint32(c.TID)) {
		return
	}
	wait := Of(c)
	if wait == nil || wait.Cause != UserEvent {
		return
	}
	if w.told == nil {
		w.told = map[string]bool{}
	}
	w.told[origin] = true
	f := wait.Finding(text.Duration(lasted))
	f.Message += fmt.Sprintf("\nThread %d of process %d is still waiting. If another thread is going to set the event, nothing is wrong.", c.TID, c.Process.PID)
	_, _ = fmt.Fprintf(w.Out, "cleat: %s\n", f)
}

// readOpenCalls returns the calls that are in flight. It returns none if the trace cannot be read, which others report.
func (w *Watcher) readOpenCalls(ctx context.Context, path string) (open []*model.Call) {
	r, err := (&model.Model{Symbols: w.Symbols}).Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	for ctx.Err() == nil {
		c, err := r.Next()
		if errors.Is(err, io.EOF) {
			return open
		} else if err != nil {
			break
		}
		if c.Kind == model.InFlight {
			open = append(open, c.Clone())
		}
	}
	return nil
}
