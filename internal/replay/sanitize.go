package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/analysis/hazards"
	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// UnwrittenRead is the kind of finding for a result that depends on bytes which nothing wrote.
const UnwrittenRead = "unwritten-read"

// Verdict is the result of sanitizing a capture. Its JSON is documented in docs/sanitize.md.
type Verdict struct {
	Findings []finding.Finding `json:"findings"`
	Warnings []string          `json:"warnings,omitempty"`
	Device   *DeviceName       `json:"device,omitempty"`
	Calls    uint64            `json:"calls"`
	Launches uint64            `json:"launches"`
	// LaunchesChecked were run between guard zones.
	LaunchesChecked uint64 `json:"launches_checked"`
}

// Failed reports whether there is an error or a warning.
func (v *Verdict) Failed() bool { return anyIsSerious(v.Findings) }

func (v *Verdict) String() string {
	var page text.Page
	writeFindings(&page, v.Warnings, v.Findings)
	outcome := "and found no mistake"
	if v.Failed() {
		outcome = "with the findings above"
	}
	if v.Device == nil {
		page.Line("Checked %s, %s.", text.Count(v.Calls, "call"), outcome)
	} else {
		page.Line("Checked %s, and %d of %s on %s, %s.", text.Count(v.Calls, "call"), v.LaunchesChecked, text.Count(v.Launches, "launch"), v.Device, outcome)
	}
	return page.String()
}

// Sanitize finds the mistakes in a trace's calls, and then replays it to find those in its launches.
// Unless first is 0, it checks only so many launches of each kernel and size.
func Sanitize(path string, options Options, first int) (*Verdict, error) {
	suspects := &hazards.Analysis{KeepsSuspicions: true}
	source, err := report.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }() // it was only read
	summary, err := mistakes.DiagnoseWith(source, suspects)
	if err != nil {
		return nil, err
	}
	v := &Verdict{Calls: summary.Calls}
	for _, k := range summary.Kernels {
		v.Launches += k.Count
	}
	// Notes on speed and on leaks are for cleat report.
	v.Findings = slices.DeleteFunc(summary.Findings, func(f finding.Finding) bool {
		return f.Severity == finding.Note && f.Kind != hazards.SharedKernel && f.Kind != hazards.OverlappingMemory
	})
	confirmed := map[*hazards.Suspicion]bool{}
	options.Tolerance, options.isSanitizing = 0, true
	replayed, err := inSession(path, options, func(s *session) error {
		if len(s.survey.launches) == 0 {
			return nil
		}
		v.Launches = 0
		for _, count := range s.survey.launches { // with the one in which the program may have died
			v.Launches += count
		}
		z := &sanitizer{session: s, first: first, verdict: v, suspicions: suspects.Suspicions, confirmed: confirmed}
		return z.run()
	})
	switch {
	case errors.Is(err, script.ErrNoData) && v.Calls > 0:
		v.Warnings = append(v.Warnings, "the trace holds no data, so only its calls were checked: run cleat sanitize -- PROGRAM")
	case errors.Is(err, script.ErrNoData):
	case err != nil:
		return nil, err
	default:
		v.Findings, v.Warnings = append(v.Findings, replayed.Findings...), replayed.Warnings
	}
	var races draft.List
	for _, s := range suspects.Suspicions {
		if isReal, isJudged := confirmed[s]; isReal || !isJudged && s.IsPlain {
			s.Report(&races)
		}
	}
	if suspects.LeftOut > 0 {
		v.Warnings = append(v.Warnings, fmt.Sprintf("%s between unordered launches, past the first %d, went unchecked", text.Count(suspects.LeftOut, "possible conflict"), len(suspects.Suspicions)))
	}
	v.Findings = append(append([]finding.Finding{}, v.Findings...), races.Final(true)...)
	putCrashesAfterCauses(v.Findings)
	slices.SortStableFunc(v.Findings, func(a, b finding.Finding) int { return finding.Rank(b.Severity) - finding.Rank(a.Severity) })
	return v, nil
}

// putCrashesAfterCauses takes from a crash its advice on finding the cause, if there are errors that may be it.
func putCrashesAfterCauses(findings []finding.Finding) {
	isCrash := func(f finding.Finding) bool { return f.Kind == "crash" }
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Severity == finding.Error && !isCrash(f) }) {
		return
	}
	crashes := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return !isCrash(f) })
	for i := range crashes {
		crashes[i].Fix = "mend the errors above first"
	}
	copy(findings[len(slices.DeleteFunc(findings, isCrash)):], crashes)
}

// sanitizer replays a capture with each launch between guard zones. A second replay then takes out the launches that need a closer look.
type sanitizer struct {
	*session
	p          *player
	first      int
	verdict    *Verdict
	suspicions []*hazards.Suspicion
	confirmed  map[*hazards.Suspicion]bool // has those that could be judged

	// These last for one pass.
	states map[device.MemoryID]*definedness
	mixed  int
	labs   []*lab // that are not in use
	seen   map[string]int

	causes   map[string]*cause  // by kernel and place
	overruns map[string]bool    // the kernels that write outside their arguments
	uniform  [256]record.Digest // see digestOfAll
	guilty   []guilt
	fatal    map[model.LaunchName]bool // the launches whose experiments kill the driver
	redoing  bool                      // the findings up to here have been made
}

// maxRestarts is how often an experiment may kill the driver. After that, the launches only run between guard zones.
const maxRestarts = 8

// errFatalExperiment makes the sanitizer begin again.
var errFatalExperiment = errors.New("an experiment has killed the driver")

func (z *sanitizer) run() error {
	target, err := z.find(z.Device)
	if err != nil {
		return err
	}
	if z.p, err = z.open(target, nil); err != nil {
		return err
	}
	if z.verdict.Device = describeDevice(z.p); z.checkBinaries(z.p, nil) != nil {
		return nil
	}
	z.causes, z.overruns, z.fatal = map[string]*cause{}, map[string]bool{}, map[model.LaunchName]bool{}
	for reached := 0; ; {
		z.verdict.LaunchesChecked = 0
		err = z.pass("checking launches", func(index int, step *script.Step) (bool, error) {
			z.redoing, reached = index < reached, max(reached, index+1)
			return true, z.take(step)
		})
		if !errors.Is(err, errFatalExperiment) {
			break
		}
	}
	if failed, ok := errors.AsType[*stepError](err); ok && failed.step.Launch != nil && isFault(err) {
		z.guilty = append(z.guilty, guilt{step: failed.step})
	}
	if err = z.explain(err); err != nil {
		return err
	}
	return z.lookCloser()
}

// pass goes through the capture on a device that has no memory yet, as far as the capture can be replayed.
func (z *sanitizer) pass(doing string, take func(index int, step *script.Step) (bool, error)) error {
	if z.states != nil {
		if err := z.p.restart(); err != nil {
			return err
		}
	}
	z.states, z.mixed, z.labs, z.seen = map[device.MemoryID]*definedness{}, 0, nil, map[string]int{}
	return z.eachStep(doing, func(index int, step *script.Step) (bool, error) {
		if step.Kind == script.Obstacle {
			return false, nil
		}
		return take(index, step)
	})
}

func (z *sanitizer) statesOf(s *script.Storage) *definedness {
	if z.states[s.ID] == nil {
		z.states[s.ID] = newDefinedness(s.Size, &z.mixed)
	}
	return z.states[s.ID]
}

func (z *sanitizer) take(step *script.Step) error {
	if step.Kind == script.Run {
		return z.checkLaunch(step)
	}
	if err := z.p.play(step); err != nil { // it has refused any size that is too large to keep states for
		return err
	}
	switch step.Kind {
	case script.Write, script.Patch, script.Fill:
		z.statesOf(step.To.Storage).change(step.To.Box, 0, step.To.Size(), nil, defined)
	case script.Copy:
		z.copyStates(step)
	case script.Check:
		z.checkRead(step)
	case script.Free:
		if states := z.states[step.To.ID]; states != nil {
			states.release()
			delete(z.states, step.To.ID)
		}
	}
	return nil
}

func (z *sanitizer) copyStates(step *script.Step) {
	from, to := z.statesOf(step.From.Storage), z.statesOf(step.To.Storage)
	for done := uint64(0); done < step.Size; done += chunkBytes {
		size := min(step.Size-done, chunkBytes)
		var states []state
		if present := from.present(step.From.Box, step.FromPosition+done, size); present != 1<<defined {
			if states = from.read(step.From.Box, step.FromPosition+done, size); present&(1<<derived) != 0 {
				to.origin = from.origin
			}
		}
		to.change(step.To.Box, step.ToPosition+done, size, states, defined)
	}
}
