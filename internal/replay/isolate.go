package replay

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
)

// isolated is one launch with its true inputs, which can run any number of times on any device.
type isolated struct {
	step     *script.Step // a copy, whose views lie in the memories
	memories []device.Memory
	inputs   []*spilled // of each memory
	spill    spill
	skipped  device.MemoryID // a memory that is left unwritten, or 0
}

// playUpTo takes the steps before the launch that is studied, and returns that one.
func (s *session) playUpTo(p *player) (launch *script.Step, err error) {
	err = s.eachStep("replaying up to "+s.Only.String(), func(_ int, step *script.Step) (bool, error) {
		if isLaunch(step, s.Only) {
			launch = step
			return false, p.failure(step, p.provideFor(step))
		}
		return true, p.play(step)
	})
	return launch, err
}

// isolate copies the inputs of a launch that is about to run. It takes only the parts of storages that the launch is given.
// With asBuffers, a pointer becomes a buffer that begins where it points.
func (p *player) isolate(step *script.Step, asBuffers bool) (*isolated, error) {
	launch, copied := *step.Launch, *step
	launch.Arguments, copied.Launch = slices.Clone(launch.Arguments), &launch
	one := &isolated{step: &copied}
	for i, a := range launch.Arguments {
		if a.View != nil && asBuffers {
			launch.Arguments[i].View = &device.View{Region: a.View.Region, Image: a.View.Image, Access: a.View.Access}
		}
	}
	for i, c := range clustersOf(&launch.Launch) {
		input, err := one.spill.keep(place{p, c.source})
		if err != nil {
			one.spill.close()
			return nil, p.failure(step, err)
		}
		c.memory.ID = device.MemoryID(i + 1)
		c.moveTo(launch.Arguments, c.memory.ID, 0)
		one.memories, one.inputs = append(one.memories, c.memory), append(one.inputs, input)
	}
	return one, nil
}

// load puts the inputs into place. The player has no other memory.
func (one *isolated) load(p *player) (err error) {
	for i, m := range one.memories {
		all, isNew := device.Region{Memory: m.ID, Box: api.Range(0, m.Size)}, !p.present[m.ID]
		if isNew {
			err = p.create(m)
		}
		if err == nil && isNew && m.ID != one.skipped { // a simulator would object to the reading of undefined bytes
			err = p.Fill(all, []byte{0}, nil)
		}
		if err == nil && m.ID != one.skipped {
			err = place{p, all}.take(one.inputs[i])
		}
		if err != nil {
			return p.failure(one.step, err)
		}
	}
	return nil
}

// run loads the inputs, and launches.
func (one *isolated) run(p *player, local []uint64) (device.Outcome, error) {
	if err := one.load(p); err != nil {
		return device.Outcome{}, err
	}
	l := one.step.Launch.Launch
	l.Local = local
	outcome, err := p.launch(one.step, l)
	return outcome, p.failure(one.step, err)
}

// output is what an argument holds after a launch.
type output struct {
	argument
	*spilled
}

// keepOutputs follows run.
func (one *isolated) keepOutputs(p *player) (outputs []output, err error) {
	for _, a := range viewsOf(one.step) {
		kept, err := one.spill.keep(place{p, a.view().Region})
		if err != nil {
			return nil, p.failure(one.step, err)
		}
		outputs = append(outputs, output{a, kept})
	}
	return outputs, nil
}

// firstDifference follows run. It returns nil if the outputs are equal. The types are asked of a second player.
func firstDifference(p, knowsTypes *player, expected []output) (argument, *difference, error) {
	for _, want := range expected {
		d, err := knowsTypes.compareViews(place{p, want.view().Region}, want.spilled, want.argument)
		if err != nil || d.Count > 0 {
			return want.argument, d, p.failure(want.step, err)
		}
	}
	return argument{}, nil, nil
}
