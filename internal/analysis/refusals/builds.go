package refusals

import (
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

const shownLogLines = 40

// isFailedBuild is also true for the first call that meets a build which has failed in the background.
func isFailedBuild(c *model.Call) bool {
	_, logged := c.Raw.Captured(record.LogItem)
	return c.Is(api.Builds) && explain.IsBuildFailure(c.Status) || c.Status == api.CL_INVALID_PROGRAM_EXECUTABLE && logged
}

// whatFailed tells different builds from one site apart. Their logs would not do, since those may name a temporary file.
func whatFailed(c *model.Call) string {
	if !c.Is(api.Builds) {
		return ""
	}
	return fmt.Sprint(c.Built())
}

func (p *process) failedBuild(c *model.Call, e explain.Explanation) *failure {
	shown, isNew := p.source.Findings.At(c.Origin(), BuildFailed, finding.Error, e.Rule+whatFailed(c))
	f := p.failureOf(shown)
	if f == nil || !isNew {
		return f
	}
	p.pendingBuilds = append(p.pendingBuilds, f)
	f.Headline(c.Origin(), "fails with %s", c.Status.Error())
	if e.Rule == explain.SourceError { // whose cause is a line of the log
		e.Cause = "the compiler has found an error"
	}
	say(f.Finding, e)
	if options := c.Arg("options"); options.Uint() != 0 && options.Text() != "" {
		f.Say("options: %s", options.Text())
	}
	log := explain.BuildLog(p.given(c, c.Status))
	if log == "" {
		f.Say("The compiler left no log.")
		return f
	}
	lines := strings.Split(log, "\n")
	f.SayList("The compiler's log:", lines[:min(len(lines), shownLogLines)])
	if len(lines) > shownLogLines {
		f.Say("and %s", text.Count(len(lines)-shownLogLines, "more line"))
	}
	if e.Rule == explain.SourceError || e.Rule == "" {
		f.Fix = "correct the source or the options; to see the source as the compiler got it: cleat export --format sources -o DIR TRACE"
	}
	return f
}

// noteBuild takes a build that has succeeded. The program may have been trying what the compiler can do.
func (p *process) noteBuild(c *model.Call) {
	if program := c.Program(); program != nil {
		p.objects.Of(program).failures = nil
	}
	if c.ID == api.CompileProgram { // which is only half of a build
		return
	}
	for _, f := range p.pendingBuilds {
		f.trial = retried
	}
	p.pendingBuilds = nil
}

func (f *failure) concludeBuild() {
	if run := f.process.Run(); f.trial == retried && run != nil && run.Status == 0 {
		f.Severity = finding.Note
		f.Say("A later build succeeded, and the program ended well.")
	}
}
