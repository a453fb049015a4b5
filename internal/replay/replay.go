// Package replay runs a capture on a device: to see whether its results repeat, to compare two devices or two builds,
// or to study one launch.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// The kinds of finding that only a replay makes.
const (
	ResultDiffers     = "result-differs"
	CannotReplay      = "cannot-replay"
	LocalSizeChanged  = "local-size-changed"
	CaptureIncomplete = "capture-incomplete"
)

// Options say what to replay, and how.
type Options struct {
	// Device and Compare select devices as --device does. Without the first, it is the one that was captured.
	Device, Compare string
	// Change, unless nil, applies to the programs on Device.
	Change    *script.Change
	Tolerance element.Tolerance
	// Timeout is how long a command may take. With 0 it follows from the length of the capture.
	Timeout time.Duration

	// Only, unless it is zero, is the one launch to study. The fields after it need it.
	Only   model.LaunchName
	Local  *[]uint64 // nil keeps the launch's own, and an empty one lets the driver choose
	Repeat int       // with 0, as often as it takes to see the spread
	Tune   bool

	isSanitizing bool

	// Progress is told what is going on, and which share of the work is done.
	Progress func(doing string, done, of int)
}

// session is one use of a capture.
type session struct {
	Options
	script   *script.Script
	survey   survey
	findings draft.List
	report   Report
	players  []*player
}

// errReported ends a session whose failure has become a finding.
var errReported = errors.New("the replay has failed")

// Run replays a capture. What goes wrong on a device is a finding, and not an error.
func Run(path string, options Options) (*Report, error) {
	return inSession(path, options, func(s *session) error {
		switch {
		case s.Only != model.LaunchName{}:
			return s.studyLaunch()
		case s.Compare != "":
			return s.compareDevices()
		}
		return s.checkAgainstCapture()
	})
}

func inSession(path string, options Options, work func(*session) error) (_ *Report, err error) {
	s := &session{Options: options}
	if s.script, err = script.Open(path); err != nil {
		return nil, err
	}
	defer func() {
		for _, p := range s.players {
			p.Close()
		}
		err = errors.Join(err, s.script.Close())
	}()
	if s.Progress == nil {
		s.Progress = func(string, int, int) {}
	}
	if err = s.surveyCapture(); err == nil {
		err = work(s)
	}
	if err = s.explain(err); err != nil {
		return nil, err
	}
	s.report.Findings = append([]finding.Finding{}, s.findings.Final(true)...)
	return &s.report, nil
}

// find resolves a selector, or with "" finds the captured device. Find all devices before opening any,
// because the search kills the child processes that it does not know.
func (s *session) find(selector string) (device.Target, error) {
	if selector != "" {
		return device.Find(context.Background(), "", selector)
	}
	target, err := device.Find(context.Background(), s.survey.platform, s.survey.device)
	if err != nil && s.survey.platform != "" { // the same driver on another machine will do
		target, err = device.Find(context.Background(), s.survey.platform, "")
	}
	if err != nil {
		return target, fmt.Errorf("the capture is from %q of %q, which is not here: choose another with --device\n%w", s.survey.device, s.survey.platform, err)
	}
	return target, nil
}

// open starts a player. Its new memory is filled with zeros.
func (s *session) open(target device.Target, change *script.Change) (*player, error) {
	p := &player{session: s, target: target, change: change}
	if err := p.restart(); err != nil {
		return nil, fmt.Errorf("cannot open the device: %w: run cleat doctor", err)
	}
	s.players = append(s.players, p)
	return p, nil
}

func (s *session) timeoutOn(platform string) time.Duration {
	usual := max(time.Minute, 10*min(s.script.Length, 24*time.Hour))
	if platform == oclgrind.Platform {
		usual *= 10
	}
	return cmp.Or(s.Timeout, usual)
}

// eachStep goes through the capture until the function returns false or an error, or the launch that is studied comes.
func (s *session) eachStep(doing string, take func(index int, step *script.Step) (more bool, err error)) error {
	index := 0
	for step, err := range s.script.Steps() {
		if err != nil {
			return err
		}
		s.Progress(doing, index, s.survey.steps)
		if more, err := take(index, step); !more || err != nil {
			return err
		}
		index++
	}
	return nil
}
