package mistakes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func (p *process) crash(end fate) {
	p.died = true
	var at model.Origin
	where := "outside any OpenCL call"
	if p.inFlight != nil {
		c := p.inFlight[len(p.inFlight)-1]
		at = c.Origin()
		where = "in " + at.String()
		if c.Platform() != nil {
			where += fmt.Sprintf(", on %q", c.Platform().Name)
		}
	}
	f, isNew := p.findings.At(at, "crash", end.severity, end.words)
	if !isNew {
		return
	}
	f.Say("the program %s %s", end.words, where)
	launching := false
	for _, c := range slices.Backward(p.inFlight) {
		if c.Is(api.Launches) {
			launching = true
			sayLaunch(f, c)
			break
		}
	}
	p.threads.sayLastCalls(f)
	f.SayList("Launches that were not seen to finish:", p.unfinishedLaunches())
	for _, platform := range p.Platforms {
		f.Say("Loaded: %s", describeDriver(platform))
	}
	f.Fix = p.adviseOnCrash(launching || len(p.BusyQueues()) > 0)
}

func describeDriver(platform *model.Platform) string {
	version := platform.Version
	if len(platform.Devices) > 0 {
		version += ", driver " + platform.Devices[0].DriverVersion
	}
	return fmt.Sprintf("%q (%s), %s", platform.Name, version, platform.Library)
}

func (p *process) adviseOnCrash(launched bool) string {
	check := p.suggest("To have calls refused that would crash", "--check")
	if p.findings.Any(func(f *draft.Finding) bool { return f.Severity == finding.Error && f.Kind != "crash" }) {
		return "mend the errors above first" + check
	}
	advice := check
	if launched {
		advice += p.suggest("To pin it on one launch", "--sync") + p.suggestOclgrind()
	}
	for _, platform := range p.Platforms {
		command := p.rerun("trace", "--platform", platform.Name)
		switch {
		case len(p.Platforms) == 1:
		case len(platform.Devices) > 0:
			advice += "\nTo run with no other driver loaded: " + command
		// A trace has only the devices that the program has asked for. One that died before its first context may have wanted these.
		case len(p.usedTypes) == 0 && p.inFlight != nil && !p.asked[search{platform, ""}]:
			advice += fmt.Sprintf("\nTo run on %q alone, if cleat info shows a device there: %s", platform.Name, command)
		}
	}
	if advice == "" {
		return "run the program under a debugger, to see the stack of the thread that ends it"
	}
	return strings.TrimPrefix(advice, "\nTo ")
}

// suggest returns a line of a fix that offers a flag of cleat trace for some purpose, or "" if the flag is in use.
func (p *process) suggest(purpose, flag string) string {
	if p.Uses(flag) {
		return ""
	}
	return "\n" + purpose + ": " + draft.Retrace(p.Process, flag)
}

// suggestOclgrind returns a line of a fix, or "" if the program has run on Oclgrind alone.
func (p *process) suggestOclgrind() string {
	if len(p.Platforms) == 1 && p.Platforms[0].Name == "Oclgrind" {
		return ""
	}
	return "\nTo find a bad access by its source line, on the simulator Oclgrind: " + p.rerun("run", "--platform", "oclgrind")
}
