package replay

import (
	"errors"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
)

// stepError is a step that a device has refused, or died of.
type stepError struct {
	error
	step   *script.Step
	device string
}

func (e *stepError) Unwrap() error { return e.error }

// failure says where a device's error happened. It leaves other errors, and nil, as they are.
func (p *player) failure(step *script.Step, err error) error {
	_, placed := errors.AsType[*stepError](err)
	_, refused := errors.AsType[*device.Refusal](err)
	_, died := errors.AsType[*device.Death](err)
	if placed || !refused && !died {
		return err
	}
	return &stepError{err, step, p.String()}
}

// isFault reports whether a launch has crashed its driver, or has failed on the device.
func isFault(err error) bool {
	refusal, refused := errors.AsType[*device.Refusal](err)
	death, died := errors.AsType[*device.Death](err)
	return refused && refusal.IsFault || died && !death.Hung
}

// severityOf keeps the sanitizer from blaming a program for what a replay cannot do.
func (s *session) severityOf(err error) string {
	if s.isSanitizing && !isFault(err) {
		return finding.Note
	}
	return finding.Error
}

// explain turns a device's error into a finding. It returns any other error.
func (s *session) explain(err error) error {
	e, ok := errors.AsType[*stepError](err)
	if errors.Is(err, errReported) {
		return nil
	} else if !ok {
		return err
	}
	subject, check := "is replayed", "try another driver"
	if l := e.step.Launch; l != nil {
		subject, check = "launches "+l.Name(), "check the launch's accesses: cleat replay --device oclgrind --kernel "+text.ShellWord(l.Name())+" "+text.ShellWord(s.script.Path)
		if s.isSanitizing {
			check = "check the indexes in the kernel: they reach far outside its arguments"
		}
	}
	death, died := errors.AsType[*device.Death](err)
	if !died {
		s.reportRefusal(e, subject, check)
		return nil
	}
	kind := "crash"
	if death.Hung {
		kind, check = "hang", "if it is only slow, raise --timeout; else look for a loop or a barrier that depends on the device"
	}
	f, _ := s.findings.At(e.step.At, kind, s.severityOf(e), e.device)
	f.Headline(e.step.At, "%s, and the driver of %s %s", subject, e.device, death.Ending)
	const shown = 8
	if output := strings.TrimSpace(death.Output); output != "" {
		lines := strings.Split(output, "\n")
		f.SayList("It printed:", lines[:min(len(lines), shown)])
	}
	f.Fix = check
	return nil
}

func (s *session) reportRefusal(e *stepError, subject, check string) {
	refusal, _ := errors.AsType[*device.Refusal](e)
	kind, what, fix := "refused-call", "refuses that", "replay on a device that has what the call needs"
	switch refusal.Status {
	case api.CL_BUILD_PROGRAM_FAILURE, api.CL_COMPILE_PROGRAM_FAILURE, api.CL_LINK_PROGRAM_FAILURE, api.CL_INVALID_BUILD_OPTIONS, api.CL_INVALID_COMPILER_OPTIONS:
		kind, what, fix = "build-failed", "cannot build its program", "give a source or options that suit this compiler, with --source or --options"
	case api.CL_INVALID_BINARY:
		kind, what, fix = CannotReplay, "refuses its binary", "capture again with --from-source"
	}
	if refusal.IsFault {
		kind, what, fix = "kernel-fault", "fails to run it", check
	}
	f, isNew := s.findings.At(e.step.At, kind, s.severityOf(e), refusal.Message)
	if !isNew {
		return
	}
	f.Headline(e.step.At, "%s, and %s %s", subject, e.device, what)
	cause, driversFix, hasFix := strings.Cut(refusal.Message, "; fix: ")
	if f.Fix = fix; hasFix && kind == "refused-call" {
		f.Fix = driversFix
	} else {
		cause = refusal.Message
	}
	f.Say("%s", cause)
}
