//go:build linux

package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
)

// Session is one run of cleat trace: a program, and the collector that compresses its trace while it runs.
type Session struct {
	*launch
	Collector    *collect.Collector
	release      func() // stops handling SIGTERM
	simulatorLog string // the file that Oclgrind writes its messages to, or ""
}

// Prepare writes the shim and begins the trace. Finish must follow.
func Prepare(output string, plan collect.Plan, options Options, command []string) (s *Session, err error) {
	s = &Session{release: func() {}}
	if s.launch, err = prepare(options, command); err != nil {
		return nil, err
	}
	if s.Collector, err = collect.StartAs(output, plan); err != nil {
		return nil, errors.Join(err, s.cleanUp())
	}
	s.variables = append(s.variables, record.FileVariable+"="+s.Collector.Name(), record.AppendVariable+"=1")
	s.catchSimulatorLog(options.Choice)
	return s, nil
}

// Path returns the absolute path of the finished trace.
func (s *Session) Path() string { return s.Collector.Destination() }

// Run runs the program to its end, and notes how it ended.
func (s *Session) Run() (Ending, error) {
	// Job schedulers send SIGKILL soon after SIGTERM, so the trace is saved without waiting for the program to end.
	s.release = onTermination(func() { _ = s.Collector.Save() }) // Finish will meet and report the same error
	defer s.noteRun()
	defer s.noteKernelErrors()
	return s.launch.Run()
}

// noteRun writes into the trace how the program ended and, if it made no call, the likely reason.
func (s *Session) noteRun() {
	file := s.Collector.File()
	var run record.Note
	run.Text(record.NameField, []byte(roles[s.attach].name))
	run.Number(record.NumberField, uint64(s.ending.Status))
	run.Number(record.SignalField, uint64(s.ending.Signal))
	if s.Collector.GatherTallies(); file.Header.Processes.Load() == 0 && file.Header.Dropped.Load() == 0 {
		reason, fix := s.explainSilence()
		run.Text(record.ReasonField, []byte(reason))
		run.Text(record.FixField, []byte(fix))
	}
	run.Text(record.CommandField, []byte(strings.Join(s.command, "\x00")+"\x00"))
	file.Write(record.RunNote, &run)
}

// Finish adds the source lines of the calls to the trace, compacts it, and removes the shim.
// The trace is readable even if Finish returns an error.
func (s *Session) Finish() error {
	defer s.release()
	return errors.Join(s.nameSites(), s.Collector.Finish(), s.cleanUp())
}

// nameSites looks up the file and line of each call site now,
// so that the trace still shows them after the program is rebuilt, and on other machines.
func (s *Session) nameSites() error {
	notes, err := s.Collector.Notes()
	if err != nil {
		return err
	}
	var files symbol.Files
	for _, site := range notes {
		if site.Kind != record.SiteNote {
			continue
		}
		place := files.Find(site.Text(record.PathField), site.Number(record.StampField), site.Number(record.OffsetField))
		var n record.Note
		n.Number(record.HandleField, site.Number(record.HandleField))
		n.Number(record.OffsetField, place.Offset)
		n.Number(record.LineField, uint64(place.Line))
		n.Text(record.PathField, []byte(place.File))
		n.Text(record.NameField, []byte(place.Function))
		var callers []byte
		for _, caller := range slices.Backward(place.Callers) { // the outer ones matter most, if not all fit
			callers = fmt.Appendf(callers, "%s\x00%s\x00%d\x00", caller.Function, caller.File, caller.Line)
		}
		if callers != nil {
			n.Text(record.CallersField, callers)
		}
		s.Collector.File().WriteAbout(site.Process, record.PlaceNote, &n)
	}
	return files.Close()
}
