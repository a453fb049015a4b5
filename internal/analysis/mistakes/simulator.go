package mistakes

import (
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func (a *Analysis) noteFirstLaunch(c *model.Call) {
	if a.firstLaunches == nil {
		a.firstLaunches = map[string]model.Origin{}
	}
	if platform := c.Platform(); platform != nil && platform.Name == oclgrind.Platform {
		a.firstLaunches[c.KernelName()] = c.Origin()
	}
}

// concludeKernelErrors makes findings of Oclgrind's messages. Those name a kernel, and not a launch.
func (a *Analysis) concludeKernelErrors() {
	for _, e := range a.source.KernelErrors() {
		at := a.firstLaunches[e.Kernel]
		f, isNew := a.findings.At(at, oclgrind.Kind(e.Message), finding.Error, e.Kernel+e.Message)
		if !isNew {
			continue
		}
		if at.Func == nil {
			f.Say("Oclgrind finds an error in the kernel %q", e.Kernel)
		} else {
			f.Headline(at, "is the first to launch %q, in which Oclgrind finds an error", e.Kernel)
		}
		f.Say("%s", e.Message)
		f.Calls, f.Fix = e.Repeats, oclgrind.Fix(e.Message)
	}
}
