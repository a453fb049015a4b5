package model

import "github.com/cleat-cl/cleat/internal/api"

// Most calls of a long trace are "routine": they show nothing that an earlier one did not, so they need only be counted.
//
//   - A setting is routine if the parameter's last value came from the same place and thread, and was of the same sort.
//   - A launch is routine if it has no events, and repeats one since which there have been only such launches and routine settings.
//     No wait or event can then tell the two apart, so whatever races with the later one races with the earlier one too.

// applyRoutine applies a call if it is routine, and reports whether it is.
func (p *Process) applyRoutine(c *Call) bool {
	if c.Raw.IsFollowed && c.Succeeded() && !c.Raw.HasCuts && len(p.phases) == 0 && !p.IsCaptured {
		switch {
		case c.ID == api.SetKernelArg && p.applyRoutineSetting(c):
			return true
		case c.ID == api.EnqueueNDRangeKernel && c.Raw.Args[c.Func.Event]|c.Raw.Args[c.Func.Event-2] == 0 && !p.synced && p.stacks == nil:
			return p.applyRoutineLaunch(c)
		}
	}
	p.stretch++
	return false
}

func (p *Process) applyRoutineSetting(c *Call) bool {
	args := c.Raw.Args
	kernel := p.Object(args[0])
	if !kernel.isHeld(api.Kernel) || args[indexParam] >= uint64(len(kernel.Arguments)) {
		return false
	}
	a := &kernel.Arguments[args[indexParam]]
	if a.Thread != c.Raw.Thread || a.Size != args[sizeParam] || a.Set.site == nil || a.Set.site.address != c.Raw.Site ||
		(a.Form == LocalArgument) != (args[valueParam] == 0) || a.Size > 8 && p.model.KeepsValues {
		return false
	}
	word, _ := c.Raw.Word(valueParam)
	var o *Object
	if a.Size == 8 && a.Form != LocalArgument {
		o = p.Object(word)
	}
	if (a.Form == ObjectArgument) != (o != nil) || o != nil && (o.References == 0 || o != a.Object && !o.isBufferFor(kernel)) {
		return false
	}
	a.Word, a.Object, a.launched = word, o, kernel.launched
	p.Calls++
	return true
}

func (o *Object) isBufferFor(kernel *Object) bool {
	return o.Kind == api.Mem && o.PixelSize == 0 && !o.Unseen && o.Context == kernel.Context && o.Platform == kernel.Platform
}

// recentLaunch is a launch without events.
type recentLaunch struct {
	stretch, site, objects uint64 // the last is a hash of its arguments' objects
	thread                 uint32
	queue, kernel          *Object
	global, local          WorkSize
}

func (p *Process) applyRoutineLaunch(c *Call) bool {
	queue, kernel := p.Object(c.Raw.Args[0]), p.Object(c.Raw.Args[1])
	if !queue.isHeld(api.Queue) || queue.Queue == nil || queue.Queue.OutOfOrder || !kernel.isHeld(api.Kernel) {
		p.stretch++
		return false
	}
	var objects uint64
	for i := range kernel.Arguments {
		if o := kernel.Arguments[i].Object; o != nil {
			if objects = (objects + o.ID) * 0x9E3779B97F4A7C15; o.References == 0 {
				return false
			}
		}
	}
	if p.recentLaunches == nil {
		p.recentLaunches = new([cacheSlots]recentLaunch)
	}
	l := &p.recentLaunches[cacheSlot(objects+kernel.ID)]
	if l.stretch != p.stretch || l.kernel != kernel || l.objects != objects || l.queue != queue || l.site != c.Raw.Site || l.thread != c.Raw.Thread || l.global != c.Global || l.local != c.Local {
		*l = recentLaunch{p.stretch, c.Raw.Site, objects, c.Raw.Thread, queue, kernel, c.Global, c.Local}
		return false
	}
	p.begin(c)
	c.Queue, c.Kernel, c.Launch = queue, kernel, p.nextLaunch(kernel)
	queue.Queue.enqueued++
	p.addCommand(queue.Queue, c, nil)
	p.executions.await(c)
	return true
}

// isHeld reports whether an object, which may be nil, is of a kind, and the program has a reference to it.
func (o *Object) isHeld(kind api.Object) bool { return o != nil && o.Kind == kind && o.References > 0 }
