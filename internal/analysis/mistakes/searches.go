package mistakes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// searches is how a process has looked for its devices. Only the end of the trace shows whether a failed search mattered.
type searches struct {
	asked        map[search]bool
	failed       []failedSearch
	refusedNulls []*draft.Finding
	usedTypes    map[string]bool // of the devices that it has made contexts on
	foundDevices bool
}

type search struct {
	platform   *model.Platform
	deviceType string // "" for any
}

type failedSearch struct {
	search
	at model.Origin
}

// checkSearch takes a call that is given a platform.
func (p *process) checkSearch(c *model.Call) {
	route, platform := int(c.Func.Route), c.Platform()
	isNull := c.Raw.Args[route] == 0
	if c.Func.Params[route].Shape == api.Properties {
		isNull = c.ID != api.CreateContext && c.Property(route, api.CL_CONTEXT_PLATFORM) == 0
	}
	if isNull {
		platform = cmp.Or(c.Provider(), platform)
		p.nullPlatform(c, platform)
	}
	if c.ID != api.GetDeviceIDs && c.ID != api.CreateContextFromType || platform == nil {
		return
	}
	p.foundDevices = p.foundDevices || c.Succeeded()
	s := search{platform: platform}
	switch wanted := c.Number("device_type"); wanted {
	case api.CL_DEVICE_TYPE_CPU, api.CL_DEVICE_TYPE_GPU, api.CL_DEVICE_TYPE_ACCELERATOR:
		s.deviceType = api.DeviceKind(wanted)
	}
	if c.Status == api.CL_DEVICE_NOT_FOUND && !p.asked[s] {
		p.failed = append(p.failed, failedSearch{s, c.Origin()})
	}
	if p.asked == nil {
		p.asked = map[search]bool{}
	}
	p.asked[s] = true
}

// nullPlatform takes a call with NULL as its platform, and the platform that received it, if any.
func (p *process) nullPlatform(c *model.Call, receiver *model.Platform) {
	refused := c.Status == api.CL_INVALID_PLATFORM || c.Kind == model.InFlight
	c.Reported = c.Reported || refused
	// A program that does this once does it everywhere, so all its places fold into one finding.
	f, isNew := p.findings.At(model.Origin{}, "null-platform", finding.Note, fmt.Sprint(refused))
	if !isNew {
		return
	}
	f.Headline(c.Origin(), "is given NULL as its platform")
	f.Rule = check.NullPlatform.Rule()
	f.Fix = "pass a platform from clGetPlatformIDs"
	if !refused {
		if receiver != nil {
			f.Say("%q received the call. Other loaders choose another platform, or return CL_INVALID_PLATFORM (-32).", receiver.Name)
		}
		return
	}
	if c.ID == api.CreateContextFromType && c.Raw.Args[0] == 0 && len(p.Platforms) > 0 { // every loader passes this one on
		f.Say("The loader's default platform received the call, and wants to be named in the properties. The first is %q.", p.Platforms[0].Name)
	} else {
		f.Say("No platform received the call: this loader takes none in the place of NULL, and old samples rely on that.")
	}
	f.SayOutcome(c)
	f.Fix += "\nTo run it unchanged, on the first platform that has the device: " + p.rerun("run")
	p.refusedNulls = append(p.refusedNulls, f)
}

func (p *process) noteContext(c *model.Call) {
	if p.usedTypes == nil {
		p.usedTypes = map[string]bool{}
	}
	for _, u := range c.Uses {
		if u.Device != nil {
			p.usedTypes[u.Device.Type] = true
		}
	}
	for _, context := range c.Made {
		if context.Device != nil {
			p.usedTypes[context.Device.Type] = true
		}
	}
}

// concludeSearches reports the searches that failed. It leaves out those of a program that later found
// such a device, or that has asked every platform which has one.
func (p *process) concludeSearches() {
	madeContext := len(p.usedTypes) > 0
	for _, f := range p.refusedNulls {
		if !p.foundDevices && !madeContext {
			f.Severity = finding.Error
		}
	}
	for _, s := range p.failed {
		if p.usedTypes[s.deviceType] || s.deviceType == "" && madeContext {
			continue
		}
		for _, other := range p.Platforms {
			i := slices.IndexFunc(other.Devices, func(d *model.Device) bool { return d.Type == s.deviceType || s.deviceType == "" })
			if i >= 0 && other != s.platform && !p.asked[search{other, s.deviceType}] {
				p.searchedWrongPlatform(s, other, other.Devices[i])
				break
			}
		}
	}
}

// searchedWrongPlatform takes a failed search, and the other platform and its device that it would have found.
func (p *process) searchedWrongPlatform(s failedSearch, other *model.Platform, d *model.Device) {
	severity := finding.Error
	switch {
	case p.asked[search{other, ""}] && (p.Run() == nil || p.endedWell()):
		severity = finding.Note
	case len(p.usedTypes) > 0:
		severity = finding.Warning
	}
	if f, isNew := p.findings.At(s.at, "wrong-platform", severity, s.deviceType); isNew {
		f.Headline(s.at, "asks %q for a %s, which only another platform has", s.platform.Name, cmp.Or(s.deviceType, "device"))
		f.Say("%q has the %s %q.", other.Name, d.Type, d.Name)
		f.Say("The call returned %s.", api.CL_DEVICE_NOT_FOUND.Error())
		f.Fix = "try every platform from clGetPlatformIDs, not just the first\nTo run it unchanged: " + p.rerun("run", "--platform", other.Name)
	}
}
