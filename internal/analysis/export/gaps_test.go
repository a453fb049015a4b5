package export

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// views has the ways to show the calls of a trace.
var views = map[string]func(io.Writer, *report.Source) error{
	"csv": CSV, "chrome": Chrome,
	"page": func(w io.Writer, s *report.Source) error { return HTML(w, s, report.Summarize) },
	"log":  func(w io.Writer, s *report.Source) error { return report.Log(w, s, report.Filter{}, report.Format{}) },
	"log.json": func(w io.Writer, s *report.Source) error {
		return report.Log(w, s, report.Filter{}, report.Format{JSON: true})
	},
}

func TestEveryViewShowsWhatIsLostOrCut(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	module := make([]byte, record.MaxTextBytes+1)
	p.At(3).Do(api.CreateProgramWithIL, p.Context, synthetic.Address(p, module...), uintptr(len(module)))
	p.File.CountLoss(record.NoMemory)
	p.File.CountLoss(record.NoMemory)
	p.File.CountLoss(record.DiskFull)
	p.File.NoteUnrecorded([]byte("clCommandFillBufferKHR"), record.UncertainSignature)
	p.Exit(0, "--max-size")
	path := p.Close()
	notices := []string{
		"the trace lacks 2 calls, because the process could map no more memory", "the trace lacks 1 call, because the disk was full",
		"the trace lacks any calls of clCommandFillBufferKHR, because cleat cannot tell", "in 1 call of clCreateProgramWithIL at main.c:3, il ", "of 33554433 bytes",
	}

	summary := Got(report.Summarize(open(t, path)))
	Contains(t, summary.String(), notices...)
	Contains(t, strings.Join(report.Compare(summary, summary).Warnings, "\n"), notices...)
	Contains(t, Got(json.Marshal(summary)), `"dropped":3`, `"cause":"no-memory"`, `"function":"clCommandFillBufferKHR"`, `"parameter":"il","bytes":33554433`)
	if strings.Contains(summary.String(), "--max-size") {
		t.Errorf("a flag that is in use is suggested:\n%s", summary)
	}
	Contains(t, exported(t, views["page"], path), notices...)
	for _, name := range []string{"csv", "chrome", "log"} {
		var out strings.Builder
		source := open(t, path)
		Check(t, views[name](&out, source))
		Contains(t, out.String(), "of 33554433 bytes")
		Contains(t, strings.Join(source.Gaps(), "\n"), notices...)
	}
}

func TestAbandonedCallHasNoStatus(t *testing.T) {
	p := synthetic.New(t, synthetic.GPU)
	p.Enter(api.BuildProgram).Abandon()
	path := p.Close()
	for name, want := range map[string]string{"log": "= ? <abandoned>", "log.json": `"abandoned":true`, "chrome": "abandoned by", "page": "abandoned by", "csv": "clBuildProgram"} {
		out := string(exported(t, views[name], path))
		if Contains(t, out, want); name != "page" && strings.Contains(out, "CL_SUCCESS") {
			t.Errorf("%s: %s", name, out)
		}
	}
}
