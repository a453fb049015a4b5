package replay

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/replay/device"
)

// study is the work on one launch.
type study struct {
	*session
	*isolated
	original *player  // on which the launch gets its inputs, and runs as it was captured
	expected []output // of the run that later ones are compared with
	// isUnsteady is set if the launch differs from itself, so that other differences prove nothing.
	isUnsteady bool
}

// findForLaunch returns the device on which the steps before the launch are taken, and the one that the user wants it on.
func (s *session) findForLaunch() (original, wanted device.Target, err error) {
	if wanted, err = s.find(s.Device); err != nil || s.Device == "" && s.Compare == "" {
		return wanted, wanted, err
	}
	original, err = s.find(s.Compare)
	if err == nil || s.Compare != "" {
		return original, wanted, err
	}
	s.report.Warnings = append(s.report.Warnings, fmt.Sprintf("%q of %q is not here, so the launch gets its inputs from a replay on the chosen device", s.survey.device, s.survey.platform))
	return wanted, wanted, nil
}

// beginStudy replays up to the launch. The caller closes the study's spill.
func (s *session) beginStudy(on device.Target, asBuffers bool) (t *study, err error) {
	t = &study{session: s}
	if t.original, err = s.open(on, nil); err != nil {
		return nil, err
	}
	if err := s.checkBinaries(t.original, nil); err != nil {
		return nil, err
	}
	t.original.isQuiet = true
	step, err := s.playUpTo(t.original)
	if t.original.isQuiet = false; err != nil {
		return nil, err
	}
	if t.isolated, err = t.original.isolate(step, asBuffers); err != nil {
		return nil, err
	}
	return t, t.original.failure(step, t.original.freeAll())
}

func (s *session) studyLaunch() error {
	first, second, err := s.findForLaunch()
	if err != nil {
		return err
	}
	t, err := s.beginStudy(first, false)
	if t != nil {
		defer t.spill.close()
	}
	if err != nil {
		return err
	}
	l := t.step.Launch
	s.report.Launch = &LaunchReport{Name: l.Name(), Site: t.step.At.Place(), Global: l.Global, CapturedTime: s.survey.tookInCapture}
	s.report.Device, s.report.Launches = describeDevice(t.original), 1
	local := l.Local
	if s.Local != nil {
		if local = append([]uint64(nil), *s.Local...); local != nil && len(local) != len(l.Global) {
			return fmt.Errorf("--local %s has %s, and %s has the global size %s: give a number for each of its dimensions", formatSize(local), text.Count(len(local), "dimension"), l.Name(), formatSize(l.Global))
		}
	}
	// A launch that crashes its own device is most worth studying on another.
	failure := t.measureAndReport("original", t.original, l.Local, "")
	if failure != nil && (first.Is(second) && s.Change == nil && s.Local == nil || s.explain(failure) != nil) {
		return failure
	}
	return t.vary(!first.Is(second), second, local)
}

// vary runs the launch as the user has asked for, after it has run as it was captured.
func (t *study) vary(isElsewhere bool, target device.Target, local []uint64) (err error) {
	p, l := t.original, t.step.Launch
	if isElsewhere || t.Change != nil || p.IsDead() {
		if p, err = t.open(target, nil); err != nil {
			return err
		}
		t.report.Device = describeDevice(p)
	}
	isChanged := t.Change != nil || t.Local != nil
	if isElsewhere && (l.Program.BinaryFor == nil || t.Change == nil) {
		t.report.Compare = describeDevice(t.original)
		if err := t.checkBinaries(p, t.step); err != nil {
			return err
		}
		// A change may be just what the launch needs on this device.
		if err := t.measureAndReport("unchanged", p, l.Local, "on "+p.String()); err != nil && (!isChanged || p.restart() != nil) {
			return err
		}
	}
	p.change = t.Change
	if err := t.checkBinaries(p, t.step); err != nil {
		return err
	}
	if isChanged {
		if err := t.measureAndReport("changed", p, local, "with the change"); err != nil {
			return err
		}
	}
	if t.Tune {
		return t.tune(p)
	}
	return nil
}

// measureAndReport adds a run to the report. The words say how it differs from the original.
func (t *study) measureAndReport(label string, p *player, local []uint64, how string) error {
	t.Progress("timing "+t.step.Launch.Name(), 0, 0)
	r, a, d, err := t.measure(p, local)
	if err != nil {
		return err
	}
	r.Label, t.report.Launch.Runs = label, append(t.report.Launch.Runs, r)
	if d == nil || how != "" && t.isUnsteady {
		return nil
	}
	f, _ := t.findings.At(t.step.At, ResultDiffers, finding.Error, label)
	if t.isUnsteady = how == ""; t.isUnsteady {
		p.sayDiffersFromItself(f, a, d)
		return nil
	}
	f.Headline(t.step.At, "launches %s, whose output %s differs from the original's on %s", t.step.Launch.Name(), how, t.original)
	f.Say("%s: %s", t.original.name(a), d.describe("now", "in the original"))
	f.Fix = "look for what the kernel assumes about its local size, its options or its device; if it is only rounding, raise --tolerance"
	return nil
}

const (
	// usualRepeats is how often a launch is timed, unless that takes longer than usualPatience.
	usualRepeats, usualPatience = 10, time.Second
)

// measure times a launch, and returns the first difference in the output of any repetition.
// The first run is not timed, since a driver may compile the kernel then. A simulator runs only once.
func (t *study) measure(p *player, local []uint64) (r *Timing, a argument, d *difference, err error) {
	r = &Timing{Device: describeDevice(p), Local: local}
	knowsTypes := t.original
	if knowsTypes.IsDead() {
		knowsTypes = p
	}
	var times []time.Duration
	for began, isSimulated := time.Now(), p.Platform == oclgrind.Platform; ; {
		outcome, err := t.run(p, local)
		if times = append(times, outcome.Took); err == nil && t.expected == nil {
			t.expected, err = t.keepOutputs(p)
		} else if err == nil && d == nil {
			a, d, err = firstDifference(p, knowsTypes, t.expected)
		}
		if err != nil {
			return nil, a, nil, err
		}
		if len(times) == 1 {
			began = time.Now()
		}
		if timed := len(times) - 1; t.Repeat > 0 && timed == t.Repeat ||
			t.Repeat == 0 && (isSimulated || timed == usualRepeats || timed > 0 && time.Since(began) > usualPatience) {
			break
		}
	}
	times = slices.Sorted(slices.Values(times[min(len(times)-1, 1):]))
	r.Repeats, r.Median, r.Min, r.Max, r.Equal = len(times), times[len(times)/2], times[0], times[len(times)-1], d == nil
	if p.misfits[misfit(&device.Launch{Kernel: t.step.Launch.Kernel, Local: local})] {
		r.Local = nil
	}
	return r, a, d, nil
}

func isDeviceError(err error) bool {
	_, ok := errors.AsType[*stepError](err)
	return ok
}
