package pipeline

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// route sets the call's Platform from its handles. If they lead to none, it sets the Verdict.
func (p *Pipeline) route(t *Thread, c *Call, steps Steps) {
	if p.Discover != nil && steps&^Record != 0 {
		p.Discover(t, c)
	}
	f, platforms := &api.Funcs[c.ID], &p.Checker.Platforms
	route := p.Checker.Route(f, &c.Given, &c.Verdict)
	switch {
	case c.Verdict.Fault == check.NullPlatform && steps&DefaultPlatform != 0:
		p.supplyPlatform(t, c)
	case route.Platform == nil:
		c.Platform = c.Provider // the best guess for the trace, and perhaps nil
		// A command buffer has no dispatch table, so without counted objects its handle tells nothing.
		if c.Verdict.Fault == check.UnknownHandle && route.Object == api.CommandBuffer && steps&Owners == 0 {
			c.Verdict = check.Verdict{}
		}
	case !route.Certain && (steps&Record != 0 || platforms.Differ(route.Platform, c.ID)):
		// Telling apart platforms that share a dispatch table takes queries, so it is done only where it shows.
		c.Platform = platforms.Exact(t.Ask, route.Platform, route.Object, route.Handle)
	default:
		c.Platform = route.Platform
	}
}

// supplyPlatform replaces NULL with the first platform that has the wanted type of device.
func (p *Pipeline) supplyPlatform(t *Thread, c *Call) {
	c.Platform = dispatch.Choose(p.Defaults(t), check.WantedDeviceType(c.ID, &c.Given))
	if c.Platform != nil {
		c.Verdict, c.Defaulted = check.Verdict{}, true
		check.SupplyPlatform(&api.Funcs[c.ID], &c.Sent, c.Platform.Handle, &t.properties)
	}
}
