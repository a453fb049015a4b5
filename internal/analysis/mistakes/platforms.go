package mistakes

import (
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/tracer"
)

// foreign reports whether two platforms are known to be of different drivers.
func foreign(a, b *tracer.Platform) bool {
	return a != b && a != nil && b != nil && a.Library != b.Library
}

// provider returns the platform that the shim says has got a call, or nil.
func (p *process) provider(c *call) *tracer.Platform {
	if number, _ := c.raw.Word(record.ProviderItem); number > 0 && number <= uint64(len(p.Platforms)) {
		return p.Platforms[number-1]
	}
	return nil
}

// checkOwners reports whether all of a call belongs to one driver.
func (p *process) checkOwners(c *call, uses []use) bool {
	for _, u := range uses[min(len(uses), 1):] {
		if foreign(uses[0].platform, u.platform) {
			p.mixed(c, uses[0], u)
			return false
		}
	}
	if c.f.Since != 0 || len(uses) == 0 {
		return true
	}
	provider := p.provider(c)
	if !foreign(provider, uses[0].platform) {
		return true
	}
	if f := p.find("wrong-platform", isError, c.origin(), "function"); f != nil {
		f.headline(c.origin(), "was fetched for %q, but is called for %q", provider.Name, uses[0].platform.Name)
		f.say("%s is %s", uses[0].name(), uses[0].object)
		f.say("%s", c.outcome())
		f.fix = "keep a pointer for each platform, from clGetExtensionFunctionAddressForPlatform"
	}
	return false
}

func (p *process) mixed(c *call, a, b use) {
	f := p.find("wrong-platform", isError, c.origin(), b.param.Name)
	if f == nil {
		return
	}
	f.headline(c.origin(), "mixes %q and %q", a.platform.Name, b.platform.Name)
	f.say("%s is %s", a.name(), a.object)
	f.say("%s is %s", b.name(), b.object)
	f.say("%s", c.outcome())
	switch {
	case c.f.Creates == api.Context:
		f.fix = "a context belongs to one platform: make one for each, with that platform's own devices"
	case b.kind == api.Device:
		f.fix = fmt.Sprintf("pass a device of the %s's own context, or use a context of %q", a.kind, b.platform.Name)
	case b.kind == api.Event:
		f.fix = "wait for the other platform's event on the host, in a clWaitForEvents of its own"
	case b.kind == api.Mem:
		f.fix = fmt.Sprintf("make the memory object in a context of %q, and copy its data through the host", a.platform.Name)
	default:
		f.fix = fmt.Sprintf("make the %s in a context of %q", b.kind, a.platform.Name)
	}
	f.fix += "\nTo keep the program on one platform: " + p.again("run", "--platform", a.platform.Name)
}

// checkEntry looks at calls that fail, and at those that are newer than their platform.
func (p *process) checkEntry(c *call) {
	if c.succeeded() && c.f.Since <= 100 {
		return
	}
	platform := c.Platform()
	if platform == nil || c.f.Traits&api.Local != 0 {
		return
	}
	if platform != p.versioned {
		p.versioned, p.version = platform, dispatch.ParseVersion([]byte(platform.Version))
	}
	if c.succeeded() && c.f.Since <= p.version {
		return
	}
	refused := check.Fault(c.refusal()[0]) == check.MissingEntry
	severity := isError
	switch {
	case !refused && (c.refused() || !platform.Lacks(c.Function)):
		return
	case refused && p.Loader == "": // a Go program gets an error that it can test for
		severity = isNote
	case c.succeeded():
		severity = isWarning
	case !refused && c.raw.Returned && c.f.Since == 0: // it has asked for an extension, and been refused
		return
	}
	f := p.find("missing-entry-point", severity, c.origin(), platform.Name)
	if f == nil {
		return
	}
	var reason bare.Line
	check.ExplainMissing(&reason, c.id, p.version, false)
	f.headline(c.origin(), "is missing from %q (%s)", platform.Name, platform.Version)
	f.say("%s", &reason)
	if c.succeeded() {
		f.say("The call worked, by a repair of cleat's or by luck.")
	} else {
		f.say("%s", c.outcome())
	}
	f.fix = "check the platform's version and extensions before the call"
	if c.f.Since > p.version {
		f.fix += "\nWhere an older call does the same, this makes it instead: " + p.again("run")
	}
	if i := slices.IndexFunc(p.Platforms, func(other *tracer.Platform) bool { return len(other.Devices) > 0 && !other.Lacks(c.Function) }); i >= 0 {
		f.fix += "\nAnother platform has it: " + p.again("run", "--platform", p.Platforms[i].Name)
	}
}

// searches is how a process has looked for its devices. Whether it went wrong shows only in the end.
type searches struct {
	failed  []failedSearch
	nulls   []*draft // that were refused
	asked   map[search]bool
	used    map[string]bool // the types of the devices that it has made contexts on
	settled bool            // it has found devices on a platform that it named

	versioned *tracer.Platform
	version   api.Version
}

type search struct {
	platform   *tracer.Platform
	deviceType string
}

type failedSearch struct {
	search
	at origin
}

func (p *process) checkSearch(c *call) {
	route, platform := int(c.f.Route), c.Platform()
	null := c.raw.Args[route] == 0
	if c.f.Params[route].Shape == api.Properties {
		null = c.id != api.CreateContext && c.property(route, api.CL_CONTEXT_PLATFORM) == 0
	}
	if provider := p.provider(c); null && provider != nil {
		platform = provider
	}
	if null {
		p.nullPlatform(c, platform)
	}
	if c.id != api.GetDeviceIDs && c.id != api.CreateContextFromType || platform == nil {
		return
	}
	p.settled = p.settled || c.succeeded()
	wanted := c.raw.Args[1]
	if wanted != api.CL_DEVICE_TYPE_CPU && wanted != api.CL_DEVICE_TYPE_GPU && wanted != api.CL_DEVICE_TYPE_ACCELERATOR {
		wanted = 0
	}
	s := search{platform, map[bool]string{true: api.DeviceKind(wanted)}[wanted != 0]}
	if p.asked == nil {
		p.asked = map[search]bool{}
	}
	if c.Status == api.CL_DEVICE_NOT_FOUND && !p.asked[s] {
		p.failed = append(p.failed, failedSearch{s, c.origin()})
	}
	p.asked[s] = true
}

func (p *process) nullPlatform(c *call, got *tracer.Platform) {
	refused := c.Status == api.CL_INVALID_PLATFORM || !c.raw.Returned
	f := p.find("null-platform", isNote, origin{}, fmt.Sprint(refused)) // a program that does it once does it everywhere
	if f == nil {
		return
	}
	f.headline(c.origin(), "is given NULL as its platform")
	f.fix = "pass a platform from clGetPlatformIDs"
	switch {
	case refused:
		if c.id == api.CreateContextFromType && c.raw.Args[0] == 0 && len(p.Platforms) > 0 { // every loader passes this one on
			f.say("The loader's default platform received the call, and wants to be named in the properties. The first is %q.", p.Platforms[0].Name)
		} else {
			f.say("No platform received the call: this loader takes none in the place of NULL, and old samples rely on that.")
		}
		f.say("%s", c.outcome())
		f.fix += "\nTo run it unchanged, on the first platform that has the device: " + p.again("run")
		p.nulls = append(p.nulls, f)
	case got != nil:
		f.say("%q received the call. Other loaders choose another platform, or return CL_INVALID_PLATFORM (-32).", got.Name)
	}
}

func (p *process) noteContext(c *call, o *object, uses []use) {
	if provider := p.provider(c); o.platform == nil {
		o.platform = provider
	}
	if p.used == nil {
		p.used = map[string]bool{}
	}
	for _, u := range uses {
		if u.device != nil {
			p.used[u.device.Type] = true
		}
	}
	if c.id == api.CreateContextFromType && o.platform != nil {
		for _, d := range slices.Backward(o.platform.Devices) {
			if o.device == nil || d.Type == api.DeviceKind(c.raw.Args[1]) {
				o.device, p.used[d.Type] = d, true
			}
		}
	}
}

// concludeSearches spares a program that has gone on to find what it wanted, or that only lists what there is.
func (p *process) concludeSearches() {
	for _, f := range p.nulls {
		if !p.settled && len(p.used) == 0 {
			f.severity = isError
		}
	}
	for _, s := range p.failed {
		if p.used[s.deviceType] || s.deviceType == "" && len(p.used) > 0 {
			continue
		}
		for _, other := range p.Platforms {
			i := slices.IndexFunc(other.Devices, func(d *tracer.Device) bool { return d.Type == s.deviceType || s.deviceType == "" })
			if i >= 0 && other != s.platform && !p.asked[search{other, s.deviceType}] {
				p.searchedElsewhere(s, other, other.Devices[i])
				break
			}
		}
	}
}

func (p *process) searchedElsewhere(s failedSearch, other *tracer.Platform, d *tracer.Device) {
	severity := isError
	switch run := p.run(); {
	case p.asked[search{other, ""}] && (run == nil || run.Status == 0):
		severity = isNote
	case len(p.used) > 0:
		severity = isWarning
	}
	if f := p.find("wrong-platform", severity, s.at, s.deviceType); f != nil {
		f.headline(s.at, "asks %q for a %s, which only another platform has", s.platform.Name, map[bool]string{true: "device", false: s.deviceType}[s.deviceType == ""])
		f.say("%q has the %s %q.", other.Name, d.Type, d.Name)
		f.say("The call returned %s.", api.CL_DEVICE_NOT_FOUND.Error())
		f.fix = "try every platform from clGetPlatformIDs, not just the first\nTo run it unchanged: " + p.again("run", "--platform", other.Name)
	}
}
