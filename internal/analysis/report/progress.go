package report

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// ShowProgress makes Summarize draw a bar on a terminal, if it takes more than a moment.
func (s *Source) ShowProgress(terminal io.Writer) { s.terminal = terminal }

const (
	barInterval = 200 * time.Millisecond
	barWidth    = 30
	barCalls    = 1 << 14 // calls that are read between looks at the clock
)

type bar struct {
	source *Source
	calls  int
	next   time.Time
	drawn  bool
}

func (s *Source) startBar() *bar { return &bar{source: s, next: time.Now().Add(barInterval)} }

func (b *bar) tick() {
	if b.calls++; b.calls%barCalls == 0 {
		b.draw()
	}
}

func (b *bar) draw() {
	if b.source.terminal == nil || time.Now().Before(b.next) {
		return
	}
	var done, all int64
	for _, in := range b.source.inputs {
		read, size := in.File.Progress()
		done, all = done+read, all+size
	}
	_, _ = fmt.Fprintf(b.source.terminal, "\rreading [%-*s] %3d%%", barWidth, strings.Repeat("#", int(barWidth*done/all)), 100*done/all)
	b.next, b.drawn = time.Now().Add(barInterval), true
}

func (b *bar) erase() {
	if b.drawn {
		_, _ = fmt.Fprint(b.source.terminal, "\r\x1b[K")
	}
}
