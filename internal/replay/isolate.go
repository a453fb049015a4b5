package replay

import (
	"cmp"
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
}

// playUpTo takes the steps before the launch that is studied, and returns that one.
func (s *session) playUpTo(p *player) (launch *script.Step, err error) {
	err = s.eachStep("replaying up to "+s.Only.String(), func(_ int, step *script.Step) (bool, error) {
		if s.Only.is(step) {
			launch = step
			return false, p.failure(step, p.provideFor(step))
		}
		return true, p.play(step)
	})
	return launch, err
}

// isolate copies the inputs of a launch that is about to run. It takes only the parts of storages that the launch is given,
// and arguments share a memory only if they overlap. With asBuffers, a pointer becomes a buffer that begins where it points.
func (p *player) isolate(step *script.Step, asBuffers bool) (*isolated, error) {
	launch, copied := *step.Launch, *step
	launch.Arguments, copied.Launch = slices.Clone(launch.Arguments), &launch
	one := &isolated{step: &copied}
	var views []*device.View
	for i, a := range launch.Arguments {
		if a.View != nil {
			launch.Arguments[i].View = new(*a.View)
			launch.Arguments[i].View.IsPointer = a.View.IsPointer && !asBuffers
			views = append(views, launch.Arguments[i].View)
		}
	}
	start := func(v *device.View) uint64 {
		if v.IsPointer {
			return 0
		}
		return v.Offset
	}
	slices.SortStableFunc(views, func(a, b *device.View) int {
		return cmp.Or(cmp.Compare(a.Memory, b.Memory), cmp.Compare(start(a), start(b)))
	})
	for len(views) > 0 {
		first, end, n := views[0], views[0].End(), 1
		for ; n < len(views) && views[n].Memory == first.Memory && start(views[n]) < end; n++ {
			end = max(end, views[n].End())
		}
		if err := one.add(p, views[:n], api.Range(start(first), end-start(first))); err != nil {
			one.spill.close()
			return nil, p.failure(step, err)
		}
		views = views[n:]
	}
	return one, nil
}

// add makes a memory of the part of a storage that some views cover, and moves the views there.
func (one *isolated) add(p *player, views []*device.View, part api.Box) error {
	first := *views[0]
	m := device.Memory{ID: device.MemoryID(len(one.memories) + 1), Shared: slices.ContainsFunc(views, func(v *device.View) bool { return v.IsPointer })}
	isOneImage := first.Image != nil && first.Image.Type != api.CL_MEM_OBJECT_IMAGE1D_BUFFER &&
		!slices.ContainsFunc(views, func(v *device.View) bool { return v.Box != first.Box || v.Image == nil || *v.Image != *first.Image })
	if isOneImage {
		m.Image, m.Access, part = first.Image, first.Access, first.Box
	}
	m.Size = part.Size()
	for _, v := range views {
		if v.Memory, v.Offset = m.ID, v.Offset-part.Offset; isOneImage {
			v.Box = m.Image.Box(0)
		}
	}
	input, err := one.spill.keep(place{p, device.Region{Memory: first.Memory, Box: part}})
	one.memories, one.inputs = append(one.memories, m), append(one.inputs, input)
	return err
}

func whole(m device.Memory) device.Region {
	return device.Region{Memory: m.ID, Box: api.Range(0, m.Size)}
}

// run puts the inputs into place, and launches. The player has no other memory.
func (one *isolated) run(p *player, local []uint64) (device.Outcome, error) {
	for i, m := range one.memories {
		var err error
		if !p.present[m.ID] {
			if err = p.create(m); err == nil { // a simulator would object to the reading of its undefined bytes
				err = p.Fill(whole(m), []byte{0}, nil)
			}
		}
		if err == nil {
			err = place{p, whole(m)}.take(one.inputs[i])
		}
		if err != nil {
			return device.Outcome{}, p.failure(one.step, err)
		}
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
