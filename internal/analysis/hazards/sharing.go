package hazards

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// A kernel holds one value for each argument, whichever thread has set it. Threads may well take turns with a kernel, and a goroutine
// moves between threads. So only a value that was overwritten before any launch had used it counts as lost.

// kernel is what threads have done with a kernel.
type kernel struct {
	lost      []loss
	launchers []int // the first few threads that have launched it
}

// loss is an argument that another thread has overwritten.
type loss struct {
	index     int
	own, over model.Argument
}

func (l *loss) isOf(thread int) bool { return int(l.own.Thread) == thread }

func differ(a, b *model.Argument) bool { return a.Size != b.Size || a.Word != b.Word }

// sharing has a process's findings, whose severity depends on what the other thread went on to do.
type sharing struct{ shared []sharedKernel }

type sharedKernel struct {
	*draft.Finding
	*kernel
	other int
}

const maxThreads = 64

func (p *process) setArgument(c *model.Call) {
	index := int(min(c.Raw.Args[1], check.MaxArguments))
	if c.Kernel == nil || index >= len(c.Kernel.Arguments) {
		return
	}
	k, a := p.kernels.Of(c.Kernel), &c.Kernel.Arguments[index]
	if len(k.lost) > 0 {
		k.lost = slices.DeleteFunc(k.lost, func(l loss) bool { return l.index == index && l.isOf(c.TID) })
	}
	if c.Overwritten != nil && differ(c.Overwritten, a) && len(k.lost) < maxThreads {
		k.lost = append(k.lost, loss{index, *c.Overwritten, *a})
	}
}

// checkSharing takes a launch.
func (p *process) checkSharing(c *model.Call) {
	k := p.kernels.Of(c.Kernel)
	if len(k.launchers) < maxThreads && !slices.Contains(k.launchers, c.TID) {
		k.launchers = append(k.launchers, c.TID)
	}
	if len(k.lost) == 0 {
		return
	}
	k.lost = slices.DeleteFunc(k.lost, func(l loss) bool {
		if l.isOf(c.TID) && l.index < len(c.Kernel.Arguments) && differ(&l.own, &c.Kernel.Arguments[l.index]) {
			p.reportSharing(c, k, l)
		}
		return l.isOf(c.TID)
	})
}

func (p *process) reportSharing(c *model.Call, k *kernel, l loss) {
	f, isNew := p.Findings.At(c.Origin(), SharedKernel, finding.Warning, c.KernelName())
	if !isNew {
		return
	}
	name := ""
	if parameter := p.ParameterName(p.Process, c.Kernel, l.index); parameter != "" {
		name = " (" + parameter + ")"
	}
	f.Headline(c.Origin(), "launches %s with an argument that another thread has set over this thread's own", c.LaunchName())
	f.Say("Thread %d set argument %d%s by %s.", c.TID, l.index, name, l.own.Set)
	f.Say("Before any launch, thread %d set it to another value, by %s.", l.over.Thread, l.over.Set)
	f.NeedsWholeTrace, f.Fix = true, "give each thread a kernel of its own, from clCreateKernel or clCloneKernel; or hold one lock from the first clSetKernelArg to the launch"
	p.shared = append(p.shared, sharedKernel{f, k, int(l.over.Thread)})
}

func (p *process) concludeSharing() {
	for _, s := range p.shared {
		if len(s.launchers) < maxThreads && !slices.Contains(s.launchers, s.other) {
			s.Severity = finding.Note
			s.Say("That thread never launches the kernel, so it may have set the argument for this one.")
		}
	}
}
