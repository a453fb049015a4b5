package tracer

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// Site is the place in a program that made a call. What is not known is empty.
type Site struct {
	Module   string `json:"module"` // the program or the library
	Function string `json:"function,omitempty"`
	Offset   uint64 `json:"offset"` // in the function, or without one, in the module
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// String gives the file and the line, or else the function or the module and an offset.
func (s *Site) String() string {
	switch module := filepath.Base(s.Module); {
	case s.File != "":
		return fmt.Sprintf("%s:%d", filepath.Base(s.File), s.Line)
	case s.Function != "":
		return fmt.Sprintf("%s+%#x in %s", s.Function, s.Offset, module)
	case s.Module == "":
		return "generated code"
	default:
		return fmt.Sprintf("%s+%#x", module, s.Offset)
	}
}

// site is a Site that is looked up when it is first needed, unless cleat trace has done so.
type site struct {
	Site
	stamp uint64
	found bool
}

func (s *site) set(p symbol.Place) {
	s.Function, s.Offset, s.File, s.Line, s.found = p.Function, p.Offset, p.File, p.Line, true
}

func (p *Process) applySite(n tracefile.Note) {
	address := n.Number(record.HandleField)
	if s := p.sites[address]; s == nil && n.Kind == record.SiteNote {
		p.sites[address] = &site{Site: Site{Module: n.Text(record.PathField), Offset: n.Number(record.OffsetField)}, stamp: n.Number(record.StampField)}
	} else if n.Kind == record.PlaceNote {
		if s == nil { // a Go program names its own
			s = &site{Site: Site{Module: strings.Join(p.Command[:min(len(p.Command), 1)], "")}}
			p.sites[address] = s
		}
		s.set(symbol.Place{Function: n.Text(record.NameField), Offset: n.Number(record.OffsetField), File: n.Text(record.PathField), Line: int(n.Number(record.LineField))})
	}
}

// Site returns the place that made the call, or nil if that was not recorded. It outlasts the event.
func (e *Event) Site() *Site {
	s := e.Process.sites[e.call.Site]
	if s == nil {
		return nil
	}
	if !s.found {
		s.set(e.files.Find(s.Module, s.stamp, s.Offset))
	}
	return &s.Site
}
