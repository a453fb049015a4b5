//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// This is the path of a call when the probe does more than record: it is the loader, checks, watches, or shows one platform.

var (
	watcher timing.Tracker
	// steered says which entry points take it.
	steered [api.NumFuncs]bool
)

// configure reads the variables that ask for it, before the process's first call and again after a fork.
func configure() {
	rules.Strict = timing.Flag(getenv(timing.CheckVariable + "\x00"))
	watcher = timing.Tracker{Every: timing.Rate(getenv(timing.TimeVariable + "\x00")), Sync: timing.Flag(getenv(timing.SyncVariable + "\x00"))}
	for id := range steered {
		f := &api.Funcs[id]
		searches := f.Route == api.None || f.Params[f.Route].Object == api.Platform
		steered[id] = enforces() || Config.Choice.Made && searches || watcher.Active() && !timing.Ignores(f)
	}
}

func enforces() bool { return rules.Strict || Config.Attach == Loader }

// outcome is where a call goes next: to a target with a number of arguments, or with no target, back with a result.
type outcome struct{ target, value uintptr }

// steer is enter for such a call.
func (t *thread) steer(c *call, r *route, target, site, stack uintptr) (uintptr, uintptr) {
	count := uintptr(len(api.Funcs[c.id].Params))
	if r.relays {
		return target, count
	}
	errno := t.saveErrno()
	next := t.steerInFull(c, r, outcome{target, count}, site, stack)
	errno.restore()
	if next.target == 0 {
		return 0, t.conclude(c, next.value, t.now())
	}
	return next.target, next.value
}

// owns is apart so that enter needs no room for a verdict.
//
//go:noinline
func owns(f *api.Func, args *api.Args, p *dispatch.Platform) bool {
	var verdict check.Verdict
	return rules.Owns(f, args, p, &verdict)
}

func (t *thread) now() uint64 {
	if !t.recording {
		return 0
	}
	return t.lane.Now()
}

func (t *thread) steerInFull(c *call, r *route, next outcome, site, stack uintptr) outcome {
	f := &api.Funcs[c.id]
	t.depth++
	c.followed, c.steered, c.admitted, c.platform = true, true, false, nil
	var verdict check.Verdict
	alive := rules.Alive(f, &c.args, &verdict)
	t.recordSteered(c, r, alive, site, stack)
	c.lendStatus(f)
	c.watched.ID, c.watched.Given = c.id, c.args
	if t.depth == 1 {
		t.findPlatforms()
	}

	if !alive {
		return t.refuse(c, &verdict)
	}
	if f.Traits&api.Local != 0 {
		return t.answerLocally(c, next)
	}
	if c.platform = t.findOwner(c, &verdict); c.platform == nil {
		if enforces() && (verdict.Fault != check.NullPlatform || Config.Attach == Loader) {
			return t.refuse(c, &verdict)
		}
		c.admitted = verdict.Fault == check.NullPlatform // the loader will choose, and may make a context
		return next
	}
	if next.target == byHandle {
		next.target = c.platform.Entries[c.id]
	}
	p := c.platform
	if enforces() && (!check.Provides(r.platform, f, p, &verdict) || !rules.Owns(f, &c.args, p, &verdict) || !rules.Mapped(&t.ask, f, &c.args, p, &verdict)) {
		return t.refuse(c, &verdict)
	}
	if t.watches {
		c.watched.Platform, t.watch.Nested = p, t.depth > 1
		if status := watcher.Before(&t.watch, &c.watched, &c.args); status != api.CL_SUCCESS {
			return outcome{0, f.Fail(&c.args, status)}
		}
	}
	// Behind another loader, only the table's slots are known.
	missing := enforces() && p.Entries[c.id] == 0 && r.platform == nil && (Config.Attach == Loader || c.id < api.NumSlots)
	if missing && (Config.Attach != Loader || !t.repair(c, &next)) {
		rules.Admit(c.id, &c.args, p, &verdict)
		return t.refuse(c, &verdict)
	}
	next = t.showChoice(c, next)
	if c.admitted = true; enforces() && rules.Tracks(f) {
		rules.Before(f, &c.watched.Given)
	}
	return next
}

// recordSteered follows no handle of a call that uses a released object, whose memory may be gone.
func (t *thread) recordSteered(c *call, r *route, alive bool, site, stack uintptr) {
	if !t.recording {
		return
	}
	site = t.findSite(t.siteSlot(site), site, stack)
	if !alive {
		t.lane.Enter(c.id, &c.args, site, t.lane.Now(), nil)
		t.lane.Inputs(&api.Funcs[c.id], &c.args, 0)
	} else if c.platform = t.lane.Enter(c.id, &c.args, site, t.lane.Now(), &rules.Platforms); c.platform == nil || r.platform != nil {
		t.routeSlowly(c, r.platform)
	}
}

// findOwner returns the call's platform. As the loader, or to show one platform, it puts that in the place of NULL.
func (t *thread) findOwner(c *call, verdict *check.Verdict) *dispatch.Platform {
	f := &api.Funcs[c.id]
	switch route := rules.Route(f, &c.args, verdict); {
	case verdict.Fault == check.NullPlatform && (Config.Attach == Loader || Config.Choice.Made):
		p := dispatch.Choose(defaults(), check.WantedDeviceType(c.id, &c.args))
		if p != nil {
			*verdict = check.Verdict{}
			check.SupplyPlatform(f, &c.args, p.Handle, &t.properties)
			if line := t.explainOnce(c.id, check.NullPlatform); line != nil {
				say(line.Add(" was given no platform, so it went to ").Quote(p.Name.Bytes()).Add(": pass one from clGetPlatformIDs"))
			}
		}
		return p
	case route.Platform != nil && !route.Certain && rules.Platforms.Differ(route.Platform, c.id):
		return rules.Platforms.Exact(&t.ask, route.Platform, route.Object, route.Handle)
	default:
		return route.Platform
	}
}

// conclude is leave for a call that has been steered.
func (t *thread) conclude(c *call, result uintptr, now uint64) uintptr {
	errno := t.saveErrno()
	f := &api.Funcs[c.id]
	c.args = c.watched.Given
	status := c.takeStatus(f, result)
	watched := t.watches && c.admitted && c.platform != nil && status == api.CL_SUCCESS
	if c.admitted && f.Yields(status, result) && enforces() && rules.Tracks(f) {
		rules.After(c.id, &c.args, result, c.platform)
	}
	if status == api.CL_DEVICE_NOT_FOUND && Config.Attach == Loader {
		t.explainSearch(c)
	}
	if t.recording && !t.counter {
		now = t.lane.Now()
	}
	result = t.learn(c, status, result, now)
	if watched {
		t.watch.Nested = t.depth > 1
		watcher.After(&t.watch, &c.watched, result, now)
	}
	if t.recording {
		t.lane.Return(c.id, &c.args, status, result, now)
	}
	if watched {
		watcher.AfterReturnRecorded(&t.watch, &c.watched)
		t.finishAtExit(f)
	}
	t.depth--
	errno.restore()
	return result
}
