package refusals

import (
	"hash/maphash"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Nearly all of a trace's calls succeed, and the rules take microseconds. So a call is checked only if it
// differs, in something that the rules look at, from those that have been checked.

// fingerprint is a hash of those things.
type fingerprint uint64

func (f *fingerprint) add(word uint64) {
	mixed := (uint64(*f) ^ word) * 0x9E3779B97F4A7C15
	*f = fingerprint(mixed ^ mixed>>29)
}

// checkedCalls is a cache of the verdicts on recent calls.
type checkedCalls struct {
	verdicts       [4096]verdict
	usualArguments [1024]fingerprint // see isUnusualArgument
	pending        fingerprint       // of the call that is being checked
}

type verdict struct {
	fingerprint
	finding *draft.Finding // nil if the call breaks no rule
}

func (c *checkedCalls) slot() *verdict { return &c.verdicts[c.pending%fingerprint(len(c.verdicts))] }

// record keeps the verdict on the call for which needsCheck has last returned true.
func (c *checkedCalls) record(f *draft.Finding) { *c.slot() = verdict{c.pending, f} }

// needsCheck reports whether the rules have to be applied to a call. If an equal call broke one, it counts this one too.
func (p *process) needsCheck(c *model.Call) bool {
	if c.ID == api.SetKernelArg && !p.isUnusualArgument(c) {
		return false
	}
	p.checked.pending = fingerprintOf(c)
	known := p.checked.slot()
	if known.fingerprint != p.checked.pending {
		return true
	}
	if known.finding != nil {
		known.finding.Count++
	}
	return false
}

// isUnusualArgument is true for an image, an object of another context, a handle in the place of its address,
// and the first value of its size that a parameter gets. It is there because a fingerprint takes longer.
func (p *process) isUnusualArgument(c *model.Call) bool {
	const indexParam, sizeParam, valueParam = 1, 2, 3
	switch {
	case len(c.Uses) > 1:
		return c.Uses[1].PixelSize != 0 || c.Uses[1].Context != c.Uses[0].Context
	case c.Kernel == nil || c.Raw.Args[valueParam] == 0:
		return false
	}
	f := fingerprint(c.Kernel.ID<<32 ^ c.Raw.Args[indexParam]<<20 ^ c.Raw.Args[sizeParam])
	f.add(c.Raw.Site << 16)
	usual := &p.checked.usualArguments[f%fingerprint(len(p.checked.usualArguments))]
	if *usual == f {
		return false
	}
	p.checked.pending = fingerprintOf(c)
	if known := p.checked.slot(); known.fingerprint == p.checked.pending && known.finding == nil {
		*usual = f
	}
	return true
}

func fingerprintOf(c *model.Call) (f fingerprint) {
	f.add(c.Raw.Site ^ uint64(c.ID)<<48)
	for i := range c.Uses {
		f.addObject(c.Uses[i].Object)
	}
	if c.Is(api.Launches) {
		f.addLaunch(c)
		return f
	}
	for i := range c.Func.Params {
		switch p, arg := &c.Func.Params[i], c.Raw.Args[i]; {
		case p.Object != api.NoObject:
		case p.Shape == api.Value && (api.Types[p.Type].Class != api.Address || c.ID == api.EnqueueSVMMemcpy):
			f.add(arg)
		case p.Shape == api.Argument:
			if c.Process.Object(arg) != nil {
				f.add(arg)
			}
		case arg != 0:
			f.add(uint64(i))
			if c.Func.Inputs&(1<<i) != 0 {
				for _, word := range c.Words(i) {
					f.add(word)
				}
			}
		}
	}
	return f
}

var nameSeed = maphash.MakeSeed()

// addObject takes short-lived objects by what they are like, so that a stream of them is checked once.
func (f *fingerprint) addObject(o *model.Object) {
	switch {
	case o.Kind == api.Event && o.Parent != nil:
		f.add(o.Parent.ID)
	case o.Kind == api.Kernel && o.Parent != nil:
		f.add(o.Parent.ID)
		f.add(maphash.String(nameSeed, o.Name))
	default:
		f.add(o.ID)
	}
}

// addLaunch leaves out the global size, which often changes, apart from whether the local size divides it.
func (f *fingerprint) addLaunch(c *model.Call) {
	const dimensionsParam, localSizeParam = 2, 5
	list := c.Func.Event - 1 // which follows its count
	f.add(min(c.Raw.Args[list-1], 1)<<1 | min(c.Raw.Args[list], 1))
	if c.ID == api.EnqueueNDRangeKernel && c.Raw.Args[localSizeParam] != 0 {
		for i, side := range &c.Local {
			if uint64(i) < c.Raw.Args[dimensionsParam] {
				f.add(side<<1 | min(c.Global[i]%max(side, 1), 1))
			}
		}
	}
	if c.Kernel == nil {
		return
	}
	f.add(uint64(len(c.Kernel.Arguments)))
	for i := range c.Kernel.Arguments {
		if a := &c.Kernel.Arguments[i]; a.Form == model.UnsetArgument || a.Form == model.LocalArgument {
			f.add(a.Size<<8 ^ uint64(i))
		}
	}
}
