package export

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

//go:embed page
var pageFiles embed.FS

func pageText(names ...string) (all string) {
	for _, name := range names {
		data, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			panic(err)
		}
		all += string(data)
	}
	return all
}

// Summarizer totals a source, and shows its calls to some analyses on the way.
type Summarizer func(*report.Source, ...model.Analysis) (*report.Summary, error)

type page struct {
	*report.Summary
	Title   string
	Figures []figure
	Notices []string
	Index   timelineIndex
	Style   template.CSS
	Script  template.JS
}

type figure struct{ Value, Name string }

// shownRows keeps a page quick to lay out.
const shownRows = 2000

// HTML writes a page that needs no other file, with the summary and a timeline.
func HTML(w io.Writer, s *report.Source, summarize Summarizer) error {
	return WritePage(w, s, summarize, PageLimits)
}

// WritePage is HTML with other limits.
func WritePage(w io.Writer, s *report.Source, summarize Summarizer, l Limits) error {
	script := pageText("format.js", "spans.js", "painter.js", "search.js", "timeline.js", "controls.js", "details.js", "tables.js", "bandwidth.js", "main.js")
	// The policy forbids the network, and any script but this one.
	sum := sha256.Sum256([]byte(script))
	if _, err := fmt.Fprintf(w, pageText("head.html"), base64.StdEncoding.EncodeToString(sum[:])); err != nil {
		return err
	}
	s.KeepValues()
	t := newTimeline(w, l)
	summary, err := summarize(s, t)
	if err != nil {
		return err
	}
	p := page{Summary: summary, Title: title(summary), Figures: figures(summary), Notices: slices.Concat(summary.Warnings, s.Gaps()),
		Style: template.CSS(pageText("page.css")), Script: template.JS(script)}
	var merged string
	if p.Index, merged, err = t.index(); err != nil {
		return err
	} else if merged != "" {
		p.Notices = append(p.Notices, merged)
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"safe": text.Safe, "lines": text.SafeLines, "find": findAttribute, "callsOf": callsOf,
		"shown":  func(rows []report.Row) []report.Row { return rows[:min(len(rows), shownRows)] },
		"hidden": func(rows []report.Row) int { return max(len(rows)-shownRows, 0) },
		"wraps": func(heading string) bool {
			return slices.Contains([]string{"options", "built with", "built at", "device", "where"}, heading)
		},
	}).Parse(pageText("page.html"))).Execute(w, p)
}

// findAttribute returns JSON for page/search.js, or "" if there is nothing to look for.
func findAttribute(f report.Find) string {
	if f == (report.Find{}) {
		return ""
	}
	f.Kernel, f.Site, f.Region = text.Safe(f.Kernel), text.Safe(f.Site), text.Safe(f.Region)
	data, _ := json.Marshal(f) // it has only strings
	return string(data)
}

var functionName, statusName = regexp.MustCompile(`\bcl[A-Z]\w+`), regexp.MustCompile(`\b(CL_\w+) \(-\d`)

// callsOf goes by a finding's site, and by the function and the status in its headline.
func callsOf(f finding.Finding) report.Find {
	headline, _, _ := strings.Cut(f.Message, "\n")
	find := report.Find{Site: f.Site, Function: functionName.FindString(headline)}
	if match := statusName.FindStringSubmatch(headline); match != nil {
		find.Status = match[1]
	}
	return find
}

func title(s *report.Summary) string {
	switch len(s.Processes) {
	case 0:
		return "An empty trace"
	case 1:
		return programName(s.Processes[0].Command)
	}
	return programName(s.Processes[0].Command) + " and " + text.Count(len(s.Processes)-1, "more process")
}

func figures(s *report.Summary) []figure {
	var failures, launches, moved uint64
	for _, f := range s.Functions {
		failures += f.Errors
	}
	for _, k := range s.Kernels {
		launches += k.Count
	}
	for _, t := range s.Transfers {
		moved += t.Bytes
	}
	count := func(n uint64, noun string) figure {
		_, name, _ := strings.Cut(text.Count(n, noun), " ")
		return figure{humanize.Comma(int64(n)), name}
	}
	return []figure{{text.Duration(s.Span), "in all"}, count(s.Calls, "call"), count(launches, "launch"), {text.Bytes(moved), "moved"}, count(failures, "error")}
}
