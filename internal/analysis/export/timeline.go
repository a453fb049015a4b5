package export

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Limits bound how much a browser has to hold. Past them, short calls are merged into ever longer bars,
// so a page grows only with the logarithm of the trace's length.
type Limits struct {
	Whole    int // spans that are kept as they are; after them, short ones are merged with their neighbours
	PerGrain int // spans that are written before the length that counts as short doubles
	Failures int // failed calls that stay whole all the same
}

// PageLimits are those of [HTML].
var PageLimits = Limits{Whole: 2_000_000, PerGrain: 100_000, Failures: 10_000}

// blockSpans is how many spans are compressed together. A click decompresses one block's details.
const blockSpans = 1 << 14

// span is a bar of the timeline: a call, a command, a region, or several that are merged.
type span struct {
	interval
	lane, kind int
	merged     int           // how many it stands for, or 0 if it is whole
	busy       time.Duration // the sum of their times
	longest    time.Duration // the longest of them, whose kind the merged span takes
	thread     int           // the row that enqueued a command
	lead       time.Duration // from the enqueue to the command's start
}

// timeline writes spans into a page as they come. page/spans.js reads them.
type timeline struct {
	*layout
	Limits
	out io.Writer
	err error

	kinds     spanKinds
	describer describer
	written   int
	end       time.Duration

	grain      time.Duration // the most time that a merged span may cover; a longer call stays whole
	mergedFrom time.Duration
	open       []span // for each lane, the merged span that is being built, called its run

	columns  [7][]byte
	details  bytes.Buffer
	previous time.Duration
	packer   *gzip.Writer
}

func newTimeline(out io.Writer, l Limits) *timeline {
	return &timeline{layout: newLayout(), Limits: l, out: out, kinds: newSpanKinds(), packer: gzip.NewWriter(nil)}
}

// Add places a call or a command.
func (t *timeline) Add(c *model.Call) {
	if t.describer.add(c); c.IsOutside {
		return
	}
	s, r := span{interval: intervalOf(c), kind: t.kinds.ofCall(c)}, t.thread(c)
	t.end = max(t.end, s.end)
	switch c.Kind {
	case model.InFlight:
		s.end = max(s.start, c.Process.End())
	case model.Executed:
		s.thread, s.lead, r = r.number, s.start-c.Start, t.queue(c)
	}
	s.lane, s.busy = t.place(r, s.interval).number, s.end-s.start
	if t.written >= t.Whole && t.merge(s, c) {
		return
	}
	t.describer.describe(&t.details, c, t.written)
	t.write(s)
}

// AddPhase places a region. Past the limit, short ones are left out.
func (t *timeline) AddPhase(p *model.Phase) {
	s := span{interval: interval{p.Start, p.End}, busy: p.End - p.Start}
	if s.busy >= t.grain {
		s.kind, s.lane = t.kinds.ofRegion(p.Name), t.place(t.region(p), s.interval).number
		t.write(s)
	}
}

// merge reports whether it has taken a span into its lane's run.
func (t *timeline) merge(s span, c *model.Call) bool {
	if t.grain == 0 {
		t.grain, t.mergedFrom = max(4*t.end/time.Duration(t.Whole), time.Microsecond), s.start
	}
	for len(t.open) < t.lanes {
		t.open = append(t.open, span{})
	}
	whole := s.busy > t.grain || c.Kind == model.InFlight
	if c.Failed() && t.Failures > 0 {
		whole, t.Failures = true, t.Failures-1
	}
	run := &t.open[s.lane]
	if whole || s.start < run.start || s.end-run.start > t.grain {
		t.endRun(run)
	}
	if whole {
		return false
	}
	if run.merged == 0 {
		*run = span{interval: s.interval, lane: s.lane}
	}
	if s.busy >= run.longest {
		run.longest, run.kind = s.busy, s.kind
	}
	run.merged, run.busy, run.end = run.merged+1, run.busy+s.busy, max(run.end, s.end)
	return true
}

func (t *timeline) endRun(run *span) {
	if run.merged > 0 {
		t.write(*run)
		run.merged = 0
	}
}

func (t *timeline) write(s span) {
	duration := s.end - s.start
	for i, n := range [len(t.columns)]int64{int64(s.lane), int64(s.kind), int64(s.start - t.previous), int64(duration),
		int64(s.merged), int64(s.thread), int64(s.lead + duration - s.busy)} { // for a command its lead, and for a merged span its idle time
		t.columns[i] = binary.AppendVarint(t.columns[i], n)
	}
	t.previous = s.start
	t.details.WriteByte('\n')
	if t.written++; t.written%blockSpans == 0 {
		t.flush()
	}
	if past := t.written - t.Whole; past > 0 && past%t.PerGrain == 0 {
		t.grain = min(2*t.grain, 1000*time.Hour)
	}
}

func (t *timeline) flush() {
	t.pack("spans", bytes.Join(t.columns[:], nil))
	t.pack("details", t.details.Bytes())
	for i := range t.columns {
		t.columns[i] = t.columns[i][:0]
	}
	t.details.Reset()
}

func (t *timeline) pack(class string, data []byte) {
	var packed bytes.Buffer
	t.packer.Reset(&packed)
	_, _ = t.packer.Write(data) // into memory
	_ = t.packer.Close()
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, "<script type=\"text/plain\" class=%q>%s</script>\n", class, base64.StdEncoding.EncodeToString(packed.Bytes()))
	}
}

// timelineIndex is what the numbers in spans stand for.
type timelineIndex struct {
	Spans      int           `json:"spans"`
	BlockSpans int           `json:"blockSpans"`
	Lanes      int           `json:"lanes"`
	Rows       []timelineRow `json:"rows"`
	spanKinds
}

type timelineRow struct {
	Process string  `json:"process"`
	Name    string  `json:"name"`
	Kind    rowKind `json:"kind"`
	Rank    uint64  `json:"rank"`
	Device  string  `json:"device"`
	Lanes   []int   `json:"lanes"`
}

// Finish writes the spans that are left.
func (t *timeline) Finish() {
	for i := range t.open {
		t.endRun(&t.open[i])
	}
	if t.written%blockSpans != 0 {
		t.flush()
	}
}

// index may be called after Finish. The notice tells the reader that spans were merged, or is "".
func (t *timeline) index() (index timelineIndex, notice string, err error) {
	index = timelineIndex{t.written, blockSpans, t.lanes, []timelineRow{}, t.kinds}
	for _, r := range t.rows {
		row := timelineRow{processName(r.process), r.name, r.kind, r.rank, r.deviceName(), []int{}}
		for _, lane := range r.lanes {
			row.Lanes = append(row.Lanes, lane.number)
		}
		index.Rows = append(index.Rows, row)
	}
	if t.grain != 0 {
		notice = fmt.Sprintf("The timeline holds the first %s calls and commands whole. From %s on, short ones are merged into bars of at most %s. "+
			"The tables count them all, and cleat log --from shows them.", humanize.Comma(int64(t.Whole)), text.Duration(t.mergedFrom), text.Duration(t.grain))
	}
	return index, notice, t.err
}
