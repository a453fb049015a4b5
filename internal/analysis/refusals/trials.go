package refusals

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// A correct program may find a device's limits by running into them: it tries smaller values until one works, or
// larger ones until one fails. Such a failure is a trial, and gets only a note.

// evidenceOfTrial says why a failure seems to be a trial. The stronger reasons come later.
type evidenceOfTrial uint8

const (
	noTrial    evidenceOfTrial = iota
	didWithout                 // the call needs an optional feature
	endOfSweep                 // the same place had just tried other values, with success
	fellBack                   // another place at once made the same request, with success
	retried                    // the same place made it again, with success
)

// maxTrials bounds each of the maps in trials. A map that is full starts afresh.
const maxTrials = 1024

// trials is what a process has tried.
type trials struct {
	awaited [api.NumFuncs]bool // the functions that have had a request in pending
	pending map[request]attempt
	sweeps  map[launchSite]sweep

	lastAllocation *model.Object
	// allocationsInTurn counts the memory objects before it that one place has made, each released before the next.
	allocationsInTurn int
}

// request is what stays the same when a program tries again.
type request struct {
	function      api.ID
	kernel        string
	object, query uint64 // of a query
}

// attempt is a request that has failed.
type attempt struct {
	*failure
	site, call uint64
	launch
}

// launch is what a tuner may vary, and the work that it keeps the same.
type launch struct {
	global, local model.WorkSize
	localBytes    uint64
	program       *model.Object
	arguments     fingerprint
}

type launchSite struct {
	kernel string
	site   uint64
}

// sweep is a series of successful launches that are variants of each other.
type sweep struct {
	last     launch
	variants int
}

func requestOf(c *model.Call) request {
	r := request{function: c.ID, kernel: c.KernelName()}
	for set := c.Func.Outputs; set != 0; set = set.Rest() {
		if query := c.Func.Params[set.First()].Query; query != api.None {
			r.object, r.query = c.Raw.Args[0], c.Raw.Args[query]
			if len(c.Uses) > 0 {
				r.object = c.Uses[0].ID // drivers reuse the handles of events
			}
		}
	}
	return r
}

func launchOf(c *model.Call) (l launch) {
	if !c.Is(api.Launches) || c.Kernel == nil {
		return l
	}
	l = launch{global: c.Global, local: c.Local, program: c.Kernel.Parent}
	for _, a := range c.Kernel.Arguments {
		if a.Form == model.LocalArgument {
			l.localBytes += a.Size
		} else {
			l.arguments.add(a.Word)
		}
	}
	return l
}

// varies reports whether two launches of a kernel do the same work in different ways.
func (l launch) varies(other launch) bool {
	if l.program != other.program {
		return true
	}
	if l.local == other.local && l.localBytes == other.localBytes {
		return false
	}
	sameItems, sameGroups := true, l.arguments == other.arguments
	for i := range l.global {
		a, b := l.global[i], other.global[i]
		// Each may have rounded the global size up to its own local size.
		sameItems = sameItems && max(a, b)-min(a, b) < max(l.local[i], other.local[i], 1) && (a == b || a > l.local[i] && b > other.local[i])
		sameGroups = sameGroups && a/max(l.local[i], 1) == b/max(other.local[i], 1)
	}
	return sameItems || sameGroups
}

func bounded[K comparable, V any](m map[K]V) map[K]V {
	if m == nil || len(m) >= maxTrials {
		return map[K]V{}
	}
	return m
}

// noteLaunch takes a successful launch that differs from recent ones.
func (p *process) noteLaunch(c *model.Call) {
	p.sweeps = bounded(p.sweeps)
	key, l := launchSite{c.KernelName(), c.Raw.Site}, launchOf(c)
	if s := p.sweeps[key]; s.variants > 0 && l.varies(s.last) {
		p.sweeps[key] = sweep{l, s.variants + 1}
	} else {
		p.sweeps[key] = sweep{l, max(s.variants, 1)}
	}
}

func (p *process) followsReleasedAllocation(c *model.Call) bool {
	return p.lastAllocation != nil && p.lastAllocation.Ended() && p.lastAllocation.Made.Direct() == c.Origin().Direct()
}

func (p *process) noteAllocation(c *model.Call) {
	if p.allocationsInTurn++; !p.followsReleasedAllocation(c) {
		p.allocationsInTurn = 0
	}
	p.lastAllocation = c.Made[0]
}

// awaitRetry takes a call that has run into a limit.
func (p *process) awaitRetry(c *model.Call, f *failure) {
	l := launchOf(c)
	s := p.sweeps[launchSite{c.KernelName(), c.Raw.Site}]
	if c.Is(api.Launches) && s.variants > 1 && l.varies(s.last) || p.allocationsInTurn > 0 && p.followsReleasedAllocation(c) {
		f.trial = max(f.trial, endOfSweep)
	}
	r := requestOf(c)
	if c.ID == api.CreateProgramWithBinary { // a stale cache is followed by a build from source
		r.function = api.CreateProgramWithSource
	}
	// A search may break several rules on its way, and each has a finding of its own.
	if earlier, ok := p.pending[r]; ok && earlier.site == c.Raw.Site && earlier.failure != f {
		earlier.next = f
	}
	p.pending = bounded(p.pending)
	p.pending[r], p.awaited[r.function] = attempt{f, c.Raw.Site, p.Calls, l}, true
}

// maxCallsToFallBack leaves a program room to ask for a limit, or to set an argument, before it tries again.
const maxCallsToFallBack = 8

// checkRetry takes a successful call of a function that has run into a limit before.
func (p *process) checkRetry(c *model.Call) {
	r := requestOf(c)
	failed, ok := p.pending[r]
	if !ok {
		return
	}
	delete(p.pending, r)
	p.awaited[c.ID] = len(p.pending) > 0
	switch {
	case c.Is(api.Launches) && !failed.varies(launchOf(c)):
	case failed.site == c.Raw.Site || r.query != 0 || c.Func.Creates == api.Program:
		failed.trial = retried
	case p.Calls-failed.call <= maxCallsToFallBack && (c.Is(api.Launches) || c.Func.Creates != api.NoObject):
		failed.trial = max(failed.trial, fellBack)
	}
}

func (f *failure) concludeTrial() {
	trial := f.trial
	for later, steps := f.next, 0; later != nil && steps < maxTrials; later, steps = later.next, steps+1 {
		trial = max(trial, later.trial)
	}
	run := f.process.Run()
	switch {
	case trial == noTrial, trial < retried && run != nil && run.Status != 0:
		return
	case trial == didWithout:
	case trial == endOfSweep:
		f.Say("The same call had just worked with other values, so the program seems to be looking for the limit.")
	default:
		f.Say("The program tried again, and that worked.")
	}
	f.Severity = finding.Note
}
