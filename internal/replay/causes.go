package replay

import (
	"slices"
	"strings"
	"time"
)

// cause is why a kernel's output varies between the two runs.
type cause struct {
	isUnsteady bool  // it differs from itself, so that no difference proves anything
	reads      []int // the arguments whose undefined bytes it depends on
	leaves     bool  // it depends on what lies outside an argument
}

// findCause makes the other run, and returns the states of the storages after the launch.
func (x *experiment) findCause(key string) (map[*definedness]*definedness, error) {
	if err := x.runOther(trial{}, true); err != nil {
		return nil, err
	}
	next, varies, err := x.compareRuns(trial{})
	if err == nil {
		err = x.checkZones(otherLab)
	}
	if err != nil || !varies {
		return next, err
	}
	c := x.causes[key]
	if c == nil || !c.leaves && x.undefinedSource(c) == nil {
		if c, err = x.blame(); err != nil {
			return nil, err
		}
		x.causes[key] = c
	}
	origin, to := x.undefinedSource(c), defined
	if origin != nil {
		to = derived
	}
	for _, a := range x.areas {
		if clone := next[a.states]; clone != nil && clone.present(a.source.Box, 0, a.source.Size())&(1<<fresh) != 0 {
			if clone.resolve(a.source.Box, to); origin != nil {
				clone.origin = origin
			}
		}
	}
	return next, nil
}

// blame disturbs one thing at a time. A thing is guilty only if it changes the output every time, and nothing else ever does.
func (x *experiment) blame() (*cause, error) {
	c, repeats := new(cause), 2
	if recipe, _ := x.p.recipe(x.step.Launch); len(recipe.Units) != 1 || recipe.Units[0].Source == "" || strings.Contains(recipe.Units[0].Source, "atom") {
		repeats = 6
	}
	// always reports whether each repetition of a trial varies, or whether none does.
	always := func(t trial, wanted bool) (bool, error) {
		for range repeats {
			if varies, err := x.varies(t); err != nil || varies != wanted {
				return false, err
			}
		}
		return true, nil
	}
	var guilty []trial
	isSteady, err := always(trial{isControl: true}, false)
	for _, a := range x.areas {
		for part := range inside + 1 {
			if !isSteady || err != nil || part == inside && !a.hasUndefined || part != inside && a.actual.kind.guard == 0 {
				continue
			}
			var isGuilty bool
			if isGuilty, err = always(trial{area: a, part: part}, true); isGuilty {
				guilty = append(guilty, trial{area: a, part: part})
			}
		}
	}
	if isSteady && err == nil {
		isSteady, err = always(trial{isControl: true}, false)
	}
	if c.isUnsteady = !isSteady || guilty == nil; c.isUnsteady || err != nil {
		return c, err
	}
	for _, t := range guilty {
		if t.part == inside {
			c.reads = append(c.reads, t.area.index)
			continue
		}
		reach, isExact, err := x.measureReach(t)
		if c.leaves = true; err != nil {
			return nil, err
		}
		x.dependences = append(x.dependences, overrun{t.area, t.part, reach, isExact})
	}
	return c, nil
}

// measureReach returns how far from an argument lies the furthest byte that the output depends on, by bisection.
func (x *experiment) measureReach(t trial) (reach uint64, isExact bool, err error) {
	const patience = 10 * time.Second
	size := t.area.other.zones[t.part].Size()
	low, high := uint64(0), size // the output depends on what lies beyond low, and not on what lies beyond high
	for began := time.Now(); high-low > 1 && time.Since(began) < patience; {
		t.distance = min((low+high)/2, max(16*low, 64)) // most overruns are short
		varies, err := x.varies(t)
		if err != nil {
			return 0, false, err
		} else if varies {
			low = t.distance
		} else {
			high = t.distance
		}
	}
	return low + 1, high-low == 1 && high+nearEnd < size, nil
}

// undefinedSource returns the launch that first read the undefined bytes which this one depends on, or nil.
func (x *experiment) undefinedSource(c *cause) *unwrittenRead {
	for _, a := range x.areas {
		if !a.hasUndefined || !slices.Contains(c.reads, a.index) {
			continue
		}
		if a.states.present(a.source.Box, 0, a.source.Size())&(1<<derived) != 0 {
			return a.states.origin
		}
		read := &unwrittenRead{argument: a.argument, name: x.p.name(a.argument), of: a.source.Size()}
		read.count, read.first = a.states.census(a.source.Box)
		return read
	}
	return nil
}
