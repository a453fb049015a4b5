package mistakes

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

const shownLogLines = 40

// builds tells a program that has given up from one that was trying what the compiler can do.
type builds struct {
	broken    *model.Object    // the program that failed last
	pending   []*draft.Finding // since the last build that succeeded
	recovered []*draft.Finding
}

func (p *process) checkBuild(c *model.Call) {
	log, logged := c.Raw.Captured(record.LogItem)
	program := c.First(api.Program)
	switch c.Status {
	case api.CL_BUILD_PROGRAM_FAILURE, api.CL_COMPILE_PROGRAM_FAILURE, api.CL_LINK_PROGRAM_FAILURE:
	case api.CL_INVALID_PROGRAM_EXECUTABLE:
		if !logged || program == p.broken {
			return
		}
	default:
		return
	}
	p.broken = program
	f, isNew := p.findings.About(c, "build-failed", finding.Error, "")
	if !isNew {
		return
	}
	p.pending = append(p.pending, f)
	f.Headline(c.Origin(), "fails with %s", c.Status.Error())
	if program != nil {
		f.Say("program is %s", program)
	}
	if options := c.Arg("options"); options.Uint() != 0 && options.Text() != "" {
		f.Say("options: %s", options.Text())
	}
	f.Fix = "correct the source or the options"
	if !logged {
		f.Say("The compiler left no log.")
		return
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	f.SayList("The compiler's log:", lines[:min(len(lines), shownLogLines)])
	if len(lines) > shownLogLines {
		f.Say("and %s", text.Count(len(lines)-shownLogLines, "more line"))
	}
	f.Fix += "; to see the source as the compiler got it: cleat export --format sources -o DIR TRACE"
}

func (p *process) noteBuild() { p.recovered, p.pending = append(p.recovered, p.pending...), nil }

func (p *process) concludeBuilds() {
	if p.endedWell() {
		for _, f := range p.recovered {
			f.Severity = finding.Note
			f.Say("A later build succeeded, and the program ended well.")
		}
	}
}
