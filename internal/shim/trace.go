package shim

import (
	"errors"
	"strings"

	"github.com/cleat-cl/cleat/internal/record"
	"github.com/cleat-cl/cleat/internal/symbol"
	"github.com/cleat-cl/cleat/internal/tracefile"
)

// Session is the tracing of one command.
type Session struct {
	*launch
	collector *tracefile.Collector
}

// Prepare writes the shim and begins the trace. Finish must follow.
func Prepare(output string, options Options, command []string) (s *Session, err error) {
	s = new(Session)
	if s.launch, err = prepare(options, command); err != nil {
		return nil, err
	}
	if s.collector, err = tracefile.Collect(output, record.Replace); err != nil {
		return nil, errors.Join(err, s.cleanUp())
	}
	s.variables = append(s.variables, record.FileVariable+"="+tracefile.Literal(s.Path()), record.AppendVariable+"=1")
	return s, nil
}

// Path returns the trace's absolute path.
func (s *Session) Path() string { return s.collector.Path() }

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

	return errors.Join(s.nameSites(), s.collector.Finish(), s.cleanUp())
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
