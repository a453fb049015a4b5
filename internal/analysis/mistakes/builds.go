package mistakes

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
)

const shownLogLines = 40

// builds tells a program that has given up from one that was trying what the compiler can do.
type builds struct {
	broken    *object  // the program that failed last
	pending   []*draft // since the last build that succeeded
	recovered []*draft
}

func (p *process) checkBuild(c *call, uses []use) {
	log, logged := c.raw.Captured(record.LogItem)
	program := first(uses, api.Program)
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
	f := p.find("build-failed", isError, c.origin(), "")
	if f == nil {
		return
	}
	p.pending = append(p.pending, f)
	f.headline(c.origin(), "fails with %s", c.Status.Error())
	if program != nil {
		f.say("program is %s", program)
	}
	if options := c.Arg("options"); options.Uint() != 0 && options.Text() != "" {
		f.say("options: %s", options.Text())
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	if f.fix = "correct the source or the options"; !logged {
		f.say("The compiler left no log.")
		return
	}
	f.say("The compiler's log:\n  %s", strings.Join(lines[:min(len(lines), shownLogLines)], "\n  "))
	if len(lines) > shownLogLines {
		f.say("and %s", text.Count(len(lines)-shownLogLines, "more line"))
	}
	f.fix += "; to see the source as the compiler got it: cleat export --format sources -o DIR TRACE"
}

func (p *process) noteBuild(c *call) {
	if c.id == api.BuildProgram {
		p.recovered, p.pending = append(p.recovered, p.pending...), nil
	}
}

func (p *process) concludeBuilds() {
	if run := p.run(); run != nil && run.Status == 0 {
		for _, f := range p.recovered {
			f.severity = isNote
			f.say("A later build succeeded, and the program ended well.")
		}
	}
}
