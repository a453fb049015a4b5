package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// progressBar shows long work on the standard error: on a terminal as one changing line, and elsewhere, if at all, as a line now and then.
type progressBar struct {
	width   int // of the terminal, or 0
	logs    bool
	next    time.Time
	isDrawn bool
}

func newProgressBar(logs bool) *progressBar {
	b := &progressBar{logs: logs}
	if width, ok := terminal(); ok && os.Getenv("TERM") != "dumb" {
		b.width, b.next = max(width, 40), time.Now().Add(200*time.Millisecond)
	}
	return b
}

// show takes 0 of 0 for work whose length is not known.
func (b *progressBar) show(doing string, done, of int) {
	if b.width == 0 && !b.logs || time.Now().Before(b.next) {
		return
	}
	if b.width == 0 {
		if b.next = time.Now().Add(time.Second); of > 0 {
			doing += fmt.Sprintf(" (%d of %d)", done+1, of)
		}
		warn(doing)
		return
	}
	const length = 20
	if of > 0 {
		doing = fmt.Sprintf("[%-*s] %3d%% %s", length, strings.Repeat("#", length*min(done, of)/of), 100*done/of, doing)
	}
	fmt.Fprintf(os.Stderr, "\r\x1b[K%.*s", b.width-1, text.Safe(doing))
	b.next, b.isDrawn = time.Now().Add(100*time.Millisecond), true
}

func (b *progressBar) erase() {
	if b.isDrawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
