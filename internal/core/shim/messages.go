//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// tellUser writes to the standard error what the pipeline has changed about a call, once for each function and reason.
func (t *thread) tellUser(c *call) {
	if c.Defaulted && t.beginMessage(c.ID, check.NullPlatform) {
		say(t.line.Add(" was given no platform, so it went to ").Quote(c.Platform.Name.Bytes()).Add(": pass one from clGetPlatformIDs"))
	}
	if c.Repaired && t.beginMessage(c.ID, check.NoFault) {
		t.line.Add(" is newer than ").Quote(c.Platform.Name.Bytes())
		if c.StandIn == "" {
			say(t.line.Add(", where it has nothing to do, so it succeeds"))
		} else {
			say(t.line.Add(", so ", c.StandIn, " does its work"))
		}
	}
	if c.Refused() && t.beginMessage(c.ID, c.Verdict.Fault) {
		t.line.Add(" was refused with ", api.StatusName(c.Status), ": ")
		c.Verdict.Explain(&t.line, c.ID, &c.Given, c.Platform)
		say(&t.line)
	}
}

// sawAllPlatforms says that the program has listed every platform, not just the first.
var sawAllPlatforms bool

// explainSearch follows a search for devices that has found none. It names another platform that has them,
// unless the program seems to be trying each platform in turn.
func (t *thread) explainSearch(c *call) {
	wanted := check.WantedDeviceType(c.ID, &c.Given)
	other := dispatch.Choose(preferred[:numOffered], wanted)
	if c.Platform == nil || other == nil || other == c.Platform || !other.Has(wanted) || sawAllPlatforms {
		return
	}
	if t.beginMessage(c.ID, check.ForeignHandle) {
		t.line.Add(" found no such device on ").Quote(c.Platform.Name.Bytes()).Add(", but ").Quote(other.Name.Bytes())
		say(t.line.Add(" has one: choose that with cleat run --platform"))
	}
}

// told has, for each function, a bit for each fault that the user has been told about.
var told [api.NumFuncs]atomic.Uint32

// beginMessage starts the thread's line with a function's name. It returns false if that message has been given before.
func (t *thread) beginMessage(id api.ID, fault check.Fault) bool {
	if told[id].Or(1<<fault)&(1<<fault) != 0 {
		return false
	}
	t.line = bare.Line{}
	t.line.Add("cleat: ", api.Funcs[id].Name)
	return true
}
