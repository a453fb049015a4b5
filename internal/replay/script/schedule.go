package script

import "slices"

// scheduling is the part of a Step that decides when it runs.
type scheduling struct {
	ticks      uint64
	awaitsData bool // the window holds it until a later call brings its Data

	queue     *queue  // nil for what the host does at once
	after     []*Step // the steps of its wait list
	waitsAll  bool    // it waits for all the earlier commands of its queue, even if that is out of order
	isBarrier bool
	then      []*Step // these run right after it
	target    *Step   // of a setEvent or a renew
	fails     bool    // a setEvent sets an error; another step is dropped because of one

	done      bool
	blockers  int
	followers []follower
}

type follower struct {
	*Step
	byEvent bool // it fails if the step that it follows does
}

// queue holds those of a queue's commands that a user event is holding back.
type queue struct {
	outOfOrder bool
	held       []*Step
	barrier    *Step
}

// scheduler lets a step run once all that it waits for has run. Without user events, that is at once.
type scheduler struct {
	ready []*Step // to be drained
	held  int     // how many steps are blocked
	frees []*Step // that wait until none is, since those may use the storage
}

func (s *scheduler) add(step *Step) {
	switch step.Kind {
	case setEvent:
		step.target.fails = step.fails
		s.finish(step.target)
	case renew:
		if !step.target.done {
			step.target.Data = step.Data
		}
	case Free:
		s.frees = append(s.frees, step)
	default:
		s.link(step)
		if step.blockers == 0 {
			s.finish(step)
		} else {
			s.held++
		}
	}
	if s.held == 0 {
		s.ready, s.frees = append(s.ready, s.frees...), nil
	}
}

func (s *scheduler) link(step *Step) {
	follow := func(earlier *Step, byEvent bool) {
		switch {
		case earlier == nil:
		case !earlier.done:
			earlier.followers = append(earlier.followers, follower{step, byEvent})
			step.blockers++
		case byEvent && earlier.fails:
			step.fails = true
		}
	}
	for _, earlier := range step.after {
		follow(earlier, true)
	}
	step.after = nil
	q := step.queue
	if q == nil {
		return
	}
	follow(q.barrier, false)
	if step.waitsAll {
		q.held = slices.DeleteFunc(q.held, func(earlier *Step) bool { return earlier.done })
		for _, earlier := range q.held {
			follow(earlier, false)
		}
		q.held = nil
	}
	if !q.outOfOrder || step.isBarrier {
		q.barrier = step
	} else if step.blockers > 0 {
		if len(q.held) == cap(q.held) {
			q.held = slices.DeleteFunc(q.held, func(earlier *Step) bool { return earlier.done })
		}
		q.held = append(q.held, step)
	}
}

// finish runs a step, and then those that it frees.
func (s *scheduler) finish(first *Step) {
	for freed := []*Step{first}; len(freed) > 0; freed = freed[1:] {
		step := freed[0]
		if step.done {
			continue
		}
		if step.done = true; !step.fails {
			s.run(step)
		}
		for _, f := range step.followers {
			f.fails = f.fails || f.byEvent && step.fails
			if f.blockers--; f.blockers == 0 {
				freed = append(freed, f.Step)
				s.held--
			}
		}
		step.followers = nil
	}
}

func (s *scheduler) run(step *Step) {
	switch step.Kind {
	case order:
	case sharedBefore:
		// While a command may be at work, a difference is not the host's.
		if !step.To.used {
			s.patch(step)
		}
	case sharedAfter:
		s.settle(step)
	default:
		s.ready = append(s.ready, step)
		markUsed(step)
	}
	for _, next := range step.then {
		s.run(next)
	}
}

func markUsed(step *Step) {
	storages := []*Storage{step.From.Storage, step.To.Storage}
	if step.Launch != nil {
		storages = step.Launch.Storages
	}
	for _, storage := range storages {
		if storage != nil && step.queue != nil {
			storage.used = true
		}
	}
}

func (s *scheduler) patch(step *Step) {
	switch baseline := step.To.baseline; {
	case baseline == nil:
		s.ready = append(s.ready, &Step{Kind: Write, At: step.At, To: step.To, Data: step.Data})
	case !baseline.Equal(&step.Data):
		s.ready = append(s.ready, &Step{Kind: Patch, At: step.At, To: step.To, Data: step.Data, Earlier: *baseline})
	}
	step.To.baseline = new(step.Data)
}

func (s *scheduler) settle(step *Step) {
	switch {
	case step.Unsure: // the host may have been at work too, and whoever has made a change, it is there now
		s.patch(step)
	case step.To.isFineGrained: // the program reads this memory with no further call
		s.ready = append(s.ready, &Step{Kind: Check, At: step.At, From: step.To, Data: step.Data})
	}
	step.To.baseline, step.To.used = new(step.Data), false
}

func (s *scheduler) drain(yield func(*Step) bool) {
	ready := s.ready
	s.ready = nil
	for _, step := range ready {
		if !yield(step) {
			return
		}
	}
}
