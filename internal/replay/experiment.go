package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Each launch runs twice, on copies of its arguments. In the true run, the guard zones and the unwritten bytes are zeros. In the other,
// they are not. A zone that changes shows a write. Outputs that differ show a read, or a kernel that differs from itself: more runs tell which.

// experiment is the check of one launch.
type experiment struct {
	*sanitizer
	step    *script.Step
	areas   []*area
	outcome device.Outcome // of the true run

	writes, dependences []overrun
	told                []string // the details of the findings so far
}

// area is a cluster with its two copies.
type area struct {
	cluster
	argument      // the first
	actual, other *lab
	states        *definedness
	hasUndefined  bool
	// key changes its undefined bytes in the other run. Areas have different keys, so that copying from one to another shows.
	key byte
}

// trial says what is not zero in a run on the other copies.
type trial struct {
	area     *area // nil for all of them, or with isControl for none
	part     int   // before, after or inside
	distance uint64
	// isControl makes it a repetition of the true run.
	isControl bool
}

const inside = 2

func (t trial) disturbs(a *area, part int) bool {
	return !t.isControl && (t.area == nil || t.area == a && t.part == part)
}

func nameOf(step *script.Step) model.LaunchName {
	return model.LaunchName{Kernel: step.Launch.Kernel, Number: step.Launch.Number}
}

func (z *sanitizer) checkLaunch(step *script.Step) error {
	l := step.Launch
	key := fmt.Sprint(l.Kernel, l.Global, l.Local)
	z.seen[key]++
	if z.first > 0 && z.seen[key] > z.first && !z.overruns[l.Kernel] { // without guard zones, an overrun could wreck the process
		return z.launchUnchecked(step)
	}
	return z.inLabs(step, func(x *experiment) error {
		z.verdict.LaunchesChecked++
		return x.check()
	})
}

func (z *sanitizer) launchUnchecked(step *script.Step) error {
	err := z.p.play(step)
	for _, a := range viewsOf(step) {
		if v := a.view(); err == nil {
			z.statesOf(step.Launch.Storages[a.index]).change(v.Box, 0, v.Size(), nil, defined)
		}
	}
	return err
}

// inLabs makes the true run of a launch, passes it to a function, and then takes its outputs.
func (z *sanitizer) inLabs(step *script.Step, use func(*experiment) error) error {
	if err := z.p.provideFor(step); err != nil {
		return z.p.failure(step, err)
	}
	x := &experiment{sanitizer: z, step: step}
	labs, err := x.makeAreas()
	if err != nil && !z.p.IsDead() {
		if warning := fmt.Sprintf("the device has no room to check %q, which takes three times its arguments", step.Launch.Kernel); !slices.Contains(z.report.Warnings, warning) {
			z.report.Warnings = append(z.report.Warnings, warning)
		}
		for _, l := range slices.Concat(labs, z.labs) {
			_ = z.p.free(l.Memory) // if the device has died, the launch says so
		}
		z.labs = nil
		return z.launchUnchecked(step)
	}
	if err == nil {
		err = x.runTrue()
	}
	if err == nil {
		err = use(x)
	}
	for _, a := range x.areas {
		if err == nil {
			err = place{z.p, a.source}.take(a.actual.place)
		}
	}
	if err == nil {
		err = z.returnLabs(labs)
	}
	return z.p.failure(step, err)
}

func (x *experiment) makeAreas() (labs []*lab, err error) {
	l := x.step.Launch
	for i, c := range clustersOf(&l.Launch) {
		a := &area{cluster: c, argument: argument{x.step, c.arguments[0]}, key: otherFilling - byte(i%8)}
		a.states = x.statesOf(l.Storages[a.index])
		a.hasUndefined = a.states.present(c.source.Box, 0, c.source.Size()) != 1<<defined
		for _, slot := range []**lab{&a.actual, &a.other} {
			*slot, err = x.borrowLab(&c, product(l.Global), slot == &a.actual)
			if labs = append(labs, *slot); err == nil { // some drivers allocate only when memory is used
				err = (*slot).take(place{x.p, c.source})
			}
			if err != nil {
				return labs, err
			}
		}
		x.areas = append(x.areas, a)
	}
	return labs, nil
}

// launchIn runs the kernel on one of the two sets of copies.
func (x *experiment) launchIn(labOf func(*area) *lab) (device.Outcome, error) {
	l := x.step.Launch.Launch
	l.Arguments = slices.Clone(l.Arguments)
	for _, a := range x.areas {
		lab := labOf(a)
		if a.moveTo(l.Arguments, lab.Memory, lab.Offset); lab.kind.isWatched && lab.kind.guard > 0 {
			l.Watch = append(l.Watch, lab.watchedPages(before), lab.watchedPages(after))
		}
	}
	return x.p.launch(x.step, l)
}

func trueLab(a *area) *lab  { return a.actual }
func otherLab(a *area) *lab { return a.other }

func (x *experiment) runTrue() (err error) {
	for _, a := range x.areas {
		if err := errors.Join(a.actual.fillZone(before, 0), a.actual.fillZone(after, 0)); err != nil {
			return err
		}
	}
	if x.outcome, err = x.launchIn(trueLab); err != nil {
		return err
	}
	return x.checkZones(trueLab)
}

// runOther makes a trial. With isLoaded, the copies already hold the inputs.
func (x *experiment) runOther(t trial, isLoaded bool) error {
	for _, a := range x.areas {
		var err error
		if !isLoaded {
			err = a.other.take(place{x.p, a.source})
		}
		for side := range a.other.zones {
			if t.disturbs(a, side) {
				err = errors.Join(err, a.other.fillBeyond(side, t.distance, otherFilling))
			} else {
				err = errors.Join(err, a.other.fillZone(side, 0))
			}
		}
		if err == nil && a.hasUndefined && t.disturbs(a, inside) {
			err = x.disturbUndefined(a)
		}
		if err != nil {
			return err
		}
	}
	_, err := x.launchIn(otherLab)
	return err
}

// eachPiece calls a function for the pieces of an area, with the states that each has.
func (a *area) eachPiece(use func(index int, position, size uint64, present uint) error) error {
	for position := uint64(0); position < a.source.Size(); position += record.PieceBytes {
		size := min(a.source.Size()-position, record.PieceBytes)
		if err := use(int(position/record.PieceBytes), position, size, a.states.present(a.source.Box, position, size)); err != nil {
			return err
		}
	}
	return nil
}

func (x *experiment) disturbUndefined(a *area) error {
	if a.states.present(a.source.Box, 0, a.source.Size()) == 1<<unwritten {
		return x.p.Fill(a.other.Region, []byte{a.key}, nil)
	}
	return a.eachPiece(func(index int, position, size uint64, present uint) error {
		if present == 1<<defined {
			return nil
		}
		data, err := a.other.piece(index)
		if err != nil {
			return err
		}
		for i, s := range a.states.read(a.source.Box, position, size) {
			if s != defined {
				data[i] ^= a.key
			}
		}
		return x.p.Write(a.other.Region, position, data)
	})
}

// compareRuns follows a trial. It returns the states that the storages would have after the launch, and whether any byte is fresh.
func (x *experiment) compareRuns(t trial) (next map[*definedness]*definedness, varies bool, err error) {
	next = map[*definedness]*definedness{}
	for _, a := range x.areas {
		first, err := a.actual.digests()
		second, otherErr := a.other.digests()
		if err = errors.Join(err, otherErr); err != nil {
			return nil, false, err
		}
		isDisturbed := a.hasUndefined && t.disturbs(a, inside)
		if !isDisturbed && slices.Equal(first, second) {
			continue
		}
		if isDisturbed && !x.p.mayWrite(a.argument) {
			if input, err := x.p.Digests(a.source); err == nil && slices.Equal(input, first) { // so the kernel has kept its word
				continue
			}
		}
		if next[a.states] == nil {
			next[a.states] = a.states.clone()
		}
		err = a.eachPiece(func(i int, position, size uint64, present uint) error {
			switch {
			case first[i] == second[i]:
				next[a.states].change(a.source.Box, position, size, nil, defined)
			case isDisturbed && present == 1<<unwritten && first[i] == x.digestOfAll(0, size) && second[i] == x.digestOfAll(a.key, size):
			default:
				states, err := x.classify(a, i, position, size, isDisturbed)
				if err != nil {
					return err
				}
				varies = varies || bytes.IndexByte(states, fresh) >= 0
				next[a.states].change(a.source.Box, position, size, states, 0)
			}
			return nil
		})
		if err != nil {
			return nil, false, err
		}
	}
	return next, varies, nil
}

// digestOfAll returns that of a piece whose bytes are all the same.
func (z *sanitizer) digestOfAll(filling byte, size uint64) record.Digest {
	if size < record.PieceBytes {
		return record.DigestOf(bytes.Repeat([]byte{filling}, int(size)))
	}
	if z.uniform[filling] == (record.Digest{}) {
		z.uniform[filling] = record.DigestOf(bytes.Repeat([]byte{filling}, record.PieceBytes))
	}
	return z.uniform[filling]
}

// classify returns the states of a piece that differs between the two runs.
func (x *experiment) classify(a *area, index int, position, size uint64, isDisturbed bool) ([]state, error) {
	first, err := a.actual.piece(index)
	second, otherErr := a.other.piece(index)
	if err = errors.Join(err, otherErr); err != nil {
		return nil, err
	}
	states := a.states.read(a.source.Box, position, size)
	var elements *element.Type
	for i, s := range states {
		switch {
		case first[i] == second[i]:
			states[i] = defined
		case isDisturbed && first[i]^second[i] == a.key && (s == derived || s == unwritten && first[i] == 0): // the kernel has left it alone
		default:
			if elements == nil {
				elements = cmp.Or(x.p.typeOf(x.step.Launch, a.index), element.Bytes)
			}
			if states[i] = fresh; len(a.arguments) == 1 && elements.IsPadding(position+uint64(i)+a.source.Offset-a.view().Offset) {
				states[i] = defined // copying a struct may put anything there
			}
		}
	}
	return states, nil
}

// varies makes a trial, and reports whether the output then differs from the true run's.
func (x *experiment) varies(t trial) (bool, error) {
	if err := x.runOther(t, false); err != nil {
		return false, err
	}
	for _, a := range x.areas { // the kernel may write to them, and they are not scanned
		a.other.isClean = [2]bool{}
	}
	_, varies, err := x.compareRuns(t)
	return varies, err
}

// check follows the true run.
func (x *experiment) check() error {
	defer x.reportAccesses()
	l := x.step.Launch
	key := fmt.Sprint(l.Kernel, x.step.At.Place())
	if known := x.causes[key]; known != nil && known.isUnsteady || x.fatal[nameOf(x.step)] || len(x.fatal) == maxRestarts {
		for _, a := range x.areas {
			a.states.change(a.source.Box, 0, a.source.Size(), nil, defined)
		}
		return nil
	}
	if x.Timeout == 0 { // a kernel may take an unwritten number for the length of a loop
		defer func(usual time.Duration) { x.p.Timeout = usual }(x.p.Timeout)
		x.p.Timeout = max(20*time.Second, 20*x.outcome.Took)
	}
	var undefined []string // named now, since a dead driver names nothing
	for _, a := range x.areas {
		if a.hasUndefined {
			undefined = append(undefined, x.p.name(a.argument))
		}
	}
	next, err := x.findCause(key)
	if err != nil && (x.p.IsDead() || isFault(err)) {
		x.reportFatal(undefined, err)
		return errFatalExperiment
	}
	for states, clone := range next {
		states.adopt(clone)
	}
	return err
}
