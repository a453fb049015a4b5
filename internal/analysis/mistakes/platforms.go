package mistakes

import (
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// differentDrivers reports whether two platforms are known to be of different drivers.
func differentDrivers(a, b *model.Platform) bool {
	return a != b && a != nil && b != nil && a.Library != b.Library
}

// checkOwners reports whether a call's objects, and the function itself, belong to one driver.
func (p *process) checkOwners(c *model.Call) bool {
	if len(c.Uses) == 0 {
		return true
	}
	first := &c.Uses[0]
	for i := 1; i < len(c.Uses); i++ {
		if differentDrivers(first.Platform, c.Uses[i].Platform) {
			p.reportMixedDrivers(c, *first, c.Uses[i])
			return false
		}
	}
	isCore := c.Func.Since != 0
	if isCore || !differentDrivers(c.Provider(), first.Platform) {
		return true
	}
	if f, isNew := p.findings.About(c, "wrong-platform", finding.Error, "function"); isNew {
		f.Rule = check.ForeignFunction.Rule()
		f.Headline(c.Origin(), "was fetched for %q, but is called for %q", c.Provider().Name, first.Platform.Name)
		f.Say("%s is %s", first.Parameter(), first.Object)
		f.SayOutcome(c)
		f.Fix = "keep a pointer for each platform, from clGetExtensionFunctionAddressForPlatform"
	}
	return false
}

// reportMixedDrivers reports a call that uses the objects a and b, which belong to different drivers.
func (p *process) reportMixedDrivers(c *model.Call, a, b model.Use) {
	f, isNew := p.findings.About(c, "wrong-platform", finding.Error, b.Param.Name)
	if !isNew {
		return
	}
	f.Rule = check.ForeignHandle.Rule()
	f.Headline(c.Origin(), "mixes %q and %q", a.Platform.Name, b.Platform.Name)
	f.Say("%s is %s", a.Parameter(), a.Object)
	f.Say("%s is %s", b.Parameter(), b.Object)
	f.SayOutcome(c)
	switch {
	case c.Func.Creates == api.Context:
		f.Fix = "a context belongs to one platform: make one for each, with that platform's own devices"
	case b.Kind == api.Device:
		f.Fix = fmt.Sprintf("pass a device of the %s's own context, or use a context of %q", a.Kind, b.Platform.Name)
	case b.Kind == api.Event:
		f.Fix = "wait for the other platform's event on the host, in a clWaitForEvents of its own"
	case b.Kind == api.Mem:
		f.Fix = fmt.Sprintf("make the memory object in a context of %q, and copy its data through the host", a.Platform.Name)
	default:
		f.Fix = fmt.Sprintf("make the %s in a context of %q", b.Kind, a.Platform.Name)
	}
	f.Fix += "\nTo keep the program on one platform: " + p.rerun("run", "--platform", a.Platform.Name)
}

// checkEntryPoint reports a function that the call's platform lacks. It is for calls that have not succeeded, or that are newer than OpenCL 1.0.
func (p *process) checkEntryPoint(c *model.Call) {
	platform := c.Platform()
	if platform == nil || c.Is(api.Local) || c.Succeeded() && c.Func.Since <= platform.APIVersion {
		return
	}
	refused := c.Refusal().Fault == check.MissingEntry
	severity := finding.Error
	switch {
	case !refused && (c.Refused() || !platform.Lacks(c.ID)):
		return
	case refused && p.Loader == "": // a Go program gets an error that it can test for
		severity = finding.Note
	case c.Succeeded():
		severity = finding.Warning
	case !refused && c.Failed() && c.Func.Since == 0: // the program has tried an extension, and got an error
		return
	}
	f, isNew := p.findings.About(c, "missing-entry-point", severity, platform.Name)
	if !isNew {
		return
	}
	var reason bare.Line
	check.ExplainMissing(&reason, c.ID, platform.APIVersion, false)
	f.Rule = check.MissingEntry.Rule()
	f.Headline(c.Origin(), "is missing from %q (%s)", platform.Name, platform.Version)
	f.Say("%s", &reason)
	if c.Succeeded() {
		f.Say("The call worked, by a repair of cleat's or by luck.")
	} else {
		f.SayOutcome(c)
	}
	f.Fix = "check the platform's version and extensions before the call"
	if pipeline.IsRepairable(c.ID) && !c.Succeeded() && p.Loader != "" {
		f.Fix += "\nTo have an older function called instead, where the arguments allow that: " + p.rerun("run")
	}
	for _, other := range p.Platforms {
		if len(other.Devices) > 0 && !other.Lacks(c.ID) {
			f.Fix += "\nAnother platform has it: " + p.rerun("run", "--platform", other.Name)
			break
		}
	}
}
