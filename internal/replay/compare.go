package replay

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

// comparison runs each launch on two devices. The reference takes all the steps. The candidate is given the reference's
// inputs before each launch, so that one difference neither hides nor causes the next.
type comparison struct {
	*session
	candidate, reference *player
	// equal has the regions in which the two are known to hold the same bytes.
	equal map[device.MemoryID]map[device.Region]bool
	// examined has the kernels that have been run again, to see whether they differ from themselves.
	examined map[string]bool
}

func (s *session) compareDevices() error {
	c := &comparison{session: s, equal: map[device.MemoryID]map[device.Region]bool{}, examined: map[string]bool{}}
	first, err := s.find(s.Device)
	second, otherErr := s.find(s.Compare)
	if err = errors.Join(err, otherErr); err != nil {
		return err
	}
	if c.candidate, err = s.open(first, s.Change); err != nil {
		return err
	}
	if c.reference, err = s.open(second, nil); err != nil {
		return err
	}
	s.report.Device, s.report.Compare = describeDevice(c.candidate), describeDevice(c.reference)
	if err := errors.Join(s.checkBinaries(c.candidate, nil), s.checkBinaries(c.reference, nil)); err != nil {
		return err
	}
	return s.eachStep("comparing", func(_ int, step *script.Step) (bool, error) {
		switch step.Kind {
		case script.Run:
			return true, c.launch(step)
		case script.Check:
			return true, nil
		case script.Free:
			if err := c.candidate.play(step); err != nil {
				return false, err
			}
		}
		delete(c.equal, step.To.ID)
		return true, c.reference.play(step)
	})
}

func (c *comparison) launch(step *script.Step) error {
	views := viewsOf(step)
	if err := c.shareInputs(step, views); err != nil {
		return err
	}
	var inputs []saved
	if !c.examined[step.Launch.Kernel] {
		inputs = c.reference.save(views)
		defer c.reference.discard(inputs)
	}
	if err := c.reference.play(step); err != nil {
		return err
	}
	if err := c.candidate.play(step); err != nil {
		if clear(c.equal); c.candidate.IsDead() {
			return err
		}
		return c.explain(err) // the later launches get their inputs all the same
	}
	c.report.Launches++
	var differing []argument
	var differences []*difference
	for _, a := range views { // a kernel may write even to a const parameter, by a cast
		v := a.view()
		d, err := c.reference.compareViews(place{c.candidate, v.Region}, place{c.reference, v.Region}, a)
		if err != nil {
			return c.blame(step, err)
		}
		if !d.identical {
			delete(c.equal, v.Memory)
		}
		if d.Count > 0 {
			differing, differences = append(differing, a), append(differences, d)
		}
	}
	if differing == nil {
		return nil
	}
	return c.reportDifference(differing, differences, inputs)
}

// blame places an error that may come from either device.
func (c *comparison) blame(step *script.Step, err error) error {
	if c.reference.IsDead() {
		return c.reference.failure(step, err)
	}
	return c.candidate.failure(step, err)
}

func (c *comparison) shareInputs(step *script.Step, views []argument) error {
	for _, p := range []*player{c.reference, c.candidate} {
		if err := p.provideFor(step); err != nil {
			return p.failure(step, err)
		}
	}
	for _, a := range views {
		r := a.view().Region
		if a.view().IsPointer { // the kernel may reach back from it
			r = step.Launch.Storages[a.index].Whole().OnDevice()
		}
		if c.equal[r.Memory][r] {
			continue
		}
		if err := (place{c.candidate, r}).take(place{c.reference, r}); err != nil {
			return c.blame(step, err)
		}
		if c.equal[r.Memory] == nil {
			c.equal[r.Memory] = map[device.Region]bool{}
		}
		c.equal[r.Memory][r] = true
	}
	return nil
}

// saved is a copy of an argument.
type saved struct {
	argument
	copy place
}

// save copies those arguments that the kernel may write. It returns nil if the device has no room for that.
func (p *player) save(views []argument) (all []saved) {
	for _, a := range views {
		if !p.mayWrite(a) {
			continue
		}
		clone, err := place{p, a.view().Region}.clone()
		if all = append(all, saved{a, clone}); err != nil {
			p.discard(all)
			return nil
		}
	}
	return all
}

func (p *player) discard(all []saved) {
	for _, s := range all {
		_ = p.free(s.copy.Memory) // if the device has died, its next user is told
	}
}

// selfChecks is how many times a launch is repeated, to see whether it differs from itself.
const selfChecks = 4

// differsFromItself repeats a launch from its inputs. It returns the first argument that then differs from what it holds now, and how.
func (p *player) differsFromItself(step *script.Step, inputs []saved) (argument, *difference, error) {
	first := p.save(viewsOf(step))
	defer p.discard(first)
	for i := 0; i < selfChecks && first != nil && inputs != nil; i++ {
		for _, input := range inputs {
			if err := (place{p, input.view().Region}).take(input.copy); err != nil {
				return argument{}, nil, p.failure(step, err)
			}
		}
		if err := p.play(step); err != nil {
			return argument{}, nil, err
		}
		for _, output := range first {
			if d, err := p.compareViews(place{p, output.view().Region}, output.copy, output.argument); err != nil || d.Count > 0 {
				return output.argument, d, p.failure(step, err)
			}
		}
	}
	return argument{}, nil, nil
}

func (c *comparison) reportDifference(differing []argument, differences []*difference, inputs []saved) error {
	step := differing[0].step
	c.report.LaunchesDiffering++
	f, isNew := c.findings.At(step.At, ResultDiffers, finding.Error, step.Launch.Kernel)
	if !isNew {
		return nil
	}
	here, there := "on "+c.candidate.String(), "on "+c.reference.String()
	f.Headline(step.At, "launches %s, whose output %s differs from that %s", step.Launch.Name(), here, there)
	if here == there && c.Change != nil {
		here, there, f.Message = "with the change", "without it", ""
		f.Headline(step.At, "launches %s, whose output differs between the two builds on %s", step.Launch.Name(), c.candidate)
	} else if c.candidate.Platform != c.reference.Platform {
		here, there = fmt.Sprintf("on %q", c.candidate.Platform), fmt.Sprintf("on %q", c.reference.Platform)
	}
	for i, a := range differing {
		f.Say("%s: %s", c.reference.name(a), differences[i].describe(here, there))
	}
	f.Fix = fmt.Sprintf("look for undefined behaviour in the kernel: cleat replay --device oclgrind --kernel %s %s", text.ShellWord(step.Launch.Name()), text.ShellWord(c.script.Path))
	if differences[0].Field.Kind == element.Float {
		f.Fix += "; if it is only rounding, raise --tolerance"
	}
	for _, p := range []*player{c.candidate, c.reference} {
		if p.misfits[misfit(&step.Launch.Launch)] {
			f.Say("On %s the driver chose the local size, which the kernel may depend on.", p)
		}
	}
	c.examined[step.Launch.Kernel] = true
	for _, a := range viewsOf(step) {
		delete(c.equal, a.view().Memory)
	}
	for _, p := range []*player{c.reference, c.candidate} {
		a, d, err := p.differsFromItself(step, inputs)
		if err != nil {
			return err
		}
		if d != nil {
			f.Message = ""
			p.sayDiffersFromItself(f, a, d)
			return nil
		}
	}
	if inputs != nil {
		f.Say("Both had the same inputs, and each repeats its own output.")
	}
	return nil
}

func (p *player) sayDiffersFromItself(f *draft.Finding, a argument, d *difference) {
	f.Headline(a.step.At, "launches %s, which differs from itself on %s, with the same inputs", a.step.Launch.Name(), p)
	f.Say("%s: %s", p.name(a), d.describe("in one run", "in another"))
	f.Fix = "look for a race between its work-items; atomics, too, may give their results in any order"
}
