package replay

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func isLaunch(step *script.Step, name model.LaunchName) bool {
	return step.Launch != nil && nameOf(step) == name
}

// survey is what is known about a capture before any of it runs. If one launch is studied, it covers the steps up to that one.
type survey struct {
	steps            int
	platform, device string                        // of the first launch, or of the one that is studied
	devices          map[string]bool               // the names of all that launches ran on
	launches         map[string]uint64             // by kernel
	binaries         map[model.Origin]*script.Step // the first launch of each binary, by the call that gave it
	studied          *script.Step
	tookInCapture    time.Duration // of that launch, or 0
}

// surveyCapture names all that cannot be replayed, so that nobody waits for a replay that is bound to fail.
func (s *session) surveyCapture() error {
	v := &s.survey
	v.devices, v.launches, v.binaries = map[string]bool{}, map[string]uint64{}, map[model.Origin]*script.Step{}
	s.script.Timed = func(kernel string, number uint64, took time.Duration) {
		if s.Only == (model.LaunchName{Kernel: kernel, Number: number}) {
			v.tookInCapture = took
		}
	}
	defer func() { s.script.Timed = nil }()
	var failure error
	for step, err := range s.script.Steps() {
		if v.studied != nil { // only its time is still to come
			continue
		} else if err != nil {
			return err
		}
		if v.steps++; step.Launch != nil {
			s.surveyLaunch(step)
		}
		if step.Kind == script.Obstacle {
			failure = s.cannotReplay(step.At, step.Problem, step.Way)
		}
	}
	if v.platform == "" {
		v.platform, v.device = s.script.Platform, s.script.Device
	}
	if s.script.Stop != "" && v.studied == nil {
		f, _ := s.findings.At(model.Origin{}, CaptureIncomplete, finding.Note, "")
		f.Message, f.Fix = s.script.Stop, "only what came before is replayed; to replay all, capture again"
	}
	if failure == nil && v.studied == nil && s.Only != (model.LaunchName{}) {
		return s.noSuchLaunch()
	}
	if s.isSanitizing {
		return nil
	}
	return failure
}

func (s *session) surveyLaunch(step *script.Step) {
	v, l := &s.survey, step.Launch
	v.launches[l.Kernel] = max(v.launches[l.Kernel], l.Number)
	if isLaunch(step, s.Only) {
		v.studied = step
	}
	if l.Device != nil && l.Platform != nil {
		if v.devices[l.Device.Name] = true; v.platform == "" || v.studied != nil {
			v.platform, v.device = l.Platform.Name, l.Device.Name
		}
	}
	if l.Program.BinaryFor != nil && v.binaries[l.Program.Made] == nil {
		v.binaries[l.Program.Made] = step
	}
}

func (s *session) cannotReplay(at model.Origin, problem, way string) error {
	if f, isNew := s.findings.At(at, CannotReplay, s.severityOf(nil), problem); isNew {
		f.Headline(at, "%s", problem)
		if f.Fix = way; s.isSanitizing {
			f.Say("Launches from here on are not checked.")
		}
	}
	return errReported
}

// checkBinaries is the part of the survey that depends on the device. With a step, it checks only that launch.
func (s *session) checkBinaries(p *player, only *script.Step) (failure error) {
	steps := slices.SortedFunc(maps.Values(s.survey.binaries), func(a, b *script.Step) int { return strings.Compare(a.Launch.Kernel, b.Launch.Kernel) })
	if only != nil {
		steps = []*script.Step{only}
	}
	for _, step := range steps {
		program := step.Launch.Program
		if change := p.changeFor(step.Launch); program.BinaryFor == nil || change != nil && change.Source != nil {
			continue
		}
		const way = "capture again with --from-source, which makes the program build its kernels instead of loading them from its cache"
		if program.BinaryFor.Name != p.Name {
			failure = s.cannotReplay(program.Made, fmt.Sprintf("loads %q as a binary for %q, which does not run on %s", step.Launch.Kernel, program.BinaryFor.Name, p), way)
		} else if p.changeFor(step.Launch) != nil {
			failure = s.cannotReplay(program.Made, fmt.Sprintf("loads %q as a binary, which --options cannot change", step.Launch.Kernel), way)
		}
	}
	return failure
}

func (s *session) noSuchLaunch() error {
	err := report.NoSuchLaunch(s.Only, s.survey.launches)
	if s.script.Stop != "" {
		return fmt.Errorf("%w; %s", err, s.script.Stop)
	}
	return err
}
