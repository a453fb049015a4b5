package replay

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

const (
	// maxSimulated is how many guilty launches run on Oclgrind, and simulatorPatience is how long each may take.
	maxSimulated      = 4
	simulatorPatience = 15 * time.Second
)

// lookCloser takes out the launches that are guilty or suspect, to find the guilty lines and to judge the suspicions.
func (z *sanitizer) lookCloser() error {
	var simulator device.Target
	if z.guilty = z.guilty[:min(len(z.guilty), maxSimulated)]; len(z.guilty) > 0 {
		z.p.Close()
		var err error
		if simulator, err = z.find(oclgrind.Platform); err != nil {
			z.guilty = nil
		}
	}
	taken, err := z.takeOut()
	defer func() {
		for _, one := range taken {
			if one != nil {
				one.spill.close()
			}
		}
	}()
	if err != nil && !isDeviceError(err) { // a device's error is in the findings already
		return err
	}
	for _, s := range z.suspicions {
		if err := z.judge(s, taken); err != nil {
			return err
		}
	}
	for _, g := range z.guilty {
		if one := taken[nameOf(g.step)]; one != nil && g.step.Launch.Program.BinaryFor == nil {
			z.simulate(simulator, g, one)
		}
	}
	return nil
}

func launchOf(u *hazards.Use) model.LaunchName {
	return model.LaunchName{Kernel: u.Kernel, Number: u.Launch}
}

// takeOut replays the capture again, and isolates those launches. One that it does not reach stays nil.
func (z *sanitizer) takeOut() (taken map[model.LaunchName]*isolated, err error) {
	taken = map[model.LaunchName]*isolated{}
	for _, g := range z.guilty {
		taken[nameOf(g.step)] = nil
	}
	for _, s := range z.suspicions {
		taken[launchOf(&s.Earlier)], taken[launchOf(&s.Later)] = nil, nil
	}
	delete(taken, model.LaunchName{})
	left := len(taken)
	if left == 0 {
		return nil, nil
	}
	z.p.isQuiet = true
	err = z.pass("looking closer", func(_ int, step *script.Step) (bool, error) {
		if step.Kind != script.Run {
			return true, z.p.play(step)
		}
		if _, wanted := taken[nameOf(step)]; wanted {
			err := z.p.failure(step, z.p.provideFor(step))
			if err == nil {
				taken[nameOf(step)], err = z.p.isolate(step, false)
			}
			if left--; left == 0 || err != nil {
				return false, err
			}
		}
		if z.overruns[step.Launch.Kernel] {
			return true, z.inLabs(step, func(*experiment) error { return nil })
		}
		return true, z.p.play(step)
	})
	return taken, err
}

// simulate adds Oclgrind's view of a guilty launch to its finding. Most overruns are in the first or the last work-group, so those go first.
func (z *sanitizer) simulate(simulator device.Target, g guilt, one *isolated) {
	z.Progress("finding the line on Oclgrind", 0, 0)
	wanted, variables := oclgrind.OutOfBounds, []string(nil)
	if g.unwritten != nil {
		one.skipped, wanted, variables = one.step.Launch.Arguments[g.unwritten.index].View.Memory, "", []string{"OCLGRIND_UNINITIALIZED=1"}
		defer func() { one.skipped = 0 }()
	}
	for _, quick := range []string{"OCLGRIND_QUICK=1", "OCLGRIND_QUICK=0"} {
		simulator.Variables = append(slices.Clip(variables), quick)
		p, err := z.open(simulator, nil)
		if err != nil {
			return
		}
		p.Timeout, p.isQuiet = simulatorPatience, true
		outcome, err := one.run(p, one.step.Launch.Local)
		if death, died := errors.AsType[*device.Death](err); died {
			outcome.Output = death.Output
		}
		p.Close()
		found := slices.DeleteFunc(oclgrind.Errors(outcome.Output), func(e oclgrind.Error) bool {
			return oclgrind.Kind(e.String()) != wanted && (wanted != "" || !strings.Contains(e.What, "ninitialized"))
		})
		if len(found) > 0 {
			z.addSimulated(g, found)
			return
		} else if err != nil {
			return
		}
	}
}

func (z *sanitizer) addSimulated(g guilt, found []oclgrind.Error) {
	const shown = 3
	f := g.finding
	if f == nil {
		f, _ = z.findings.At(g.step.At, oclgrind.OutOfBounds, finding.Error, g.step.Launch.Kernel)
		f.Headline(g.step.At, "launches %s, which reaches outside its arguments", g.step.Launch.Name())
		f.Fix = oclgrind.Fix(found[0].String())
	}
	for _, e := range found[:min(len(found), shown)] {
		f.Say("%s", e.String())
	}
}
