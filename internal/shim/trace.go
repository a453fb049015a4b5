package shim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/cleat-cl/cleat/internal/probe"
	"github.com/cleat-cl/cleat/internal/record"
	"github.com/cleat-cl/cleat/internal/symbol"
	"github.com/cleat-cl/cleat/internal/tracefile"
)

// Session is the tracing of one command.
type Session struct {
	attach    probe.Attach
	command   []string
	program   string
	directory string
	variables []string
	collector *tracefile.Collector
	ending    Ending
}

// StartError is a failure to start the program. Its Status is the one that shells use.
type StartError struct {
	Status int
	error
}

func startError(name string, err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{127, fmt.Errorf("cannot run %q: it, or its interpreter, was not found: check its name and PATH", name)}
	}
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return &StartError{126, fmt.Errorf("cannot run %q: %w", name, err)}
}

// Prepare writes the shim and begins the trace. Finish must follow.
func Prepare(output string, attach probe.Attach, command []string) (s *Session, err error) {
	s = &Session{attach: attach, command: command}
	if s.program, err = exec.LookPath(command[0]); err != nil && !errors.Is(err, exec.ErrDot) {
		return nil, startError(command[0], err)
	}
	if s.directory, err = makeDirectory(); err != nil {
		return nil, err
	}
	if s.variables, err = install(s.directory, attach, os.Getenv); err == nil {
		s.collector, err = tracefile.Collect(output, record.Replace)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.directory))
	}
	s.variables = append(s.variables, record.FileVariable+"="+tracefile.Literal(s.Path()), record.AppendVariable+"=1")
	return s, nil
}

// Path returns the trace's absolute path.
func (s *Session) Path() string { return s.collector.Path() }

// Run runs the program to its end.
func (s *Session) Run() (_ Ending, err error) {
	if s.ending, err = supervise(s.program, s.command, s.variables); err != nil {
		err = startError(s.command[0], err)
	}
	return s.ending, err
}

// Finish adds to the trace what only this machine knows, and shrinks it. The trace is readable whatever it returns.
func (s *Session) Finish() error {
	file := s.collector.File()
	var run record.Note
	run.Text(record.NameField, []byte(roles[s.attach].name))
	run.Number(record.NumberField, uint64(s.ending.Status))
	run.Number(record.SignalField, uint64(s.ending.Signal))
	if file.Header.Processes.Load() == 0 {
		reason, fix := s.explainSilence()
		run.Text(record.ReasonField, []byte(reason))
		run.Text(record.FixField, []byte(fix))
	}
	run.Text(record.CommandField, []byte(strings.Join(s.command, "\x00")+"\x00"))
	file.Write(record.RunNote, &run)

	err := errors.Join(s.nameSites(), s.collector.Finish())
	if !s.ending.Survivors {
		err = errors.Join(err, os.RemoveAll(s.directory))
	}
	return err
}

// nameSites looks up call sites now, so that the trace tells them after a rebuild and on other machines.
func (s *Session) nameSites() error {
	notes, err := tracefile.ReadNotes(s.Path())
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
		s.collector.File().WriteAbout(site.Process, record.PlaceNote, &n)
	}
	return files.Close()
}
