package model

import (
	"fmt"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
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

// Symbols looks call sites up in programs and libraries. Package symbol implements it. It is an interface because
// every Go program on cleat links the model, and should not have to link a reader of debugging information.
type Symbols interface {
	// Complete takes a site that has only its module and its offset there, and the record.Stamp of that module.
	Complete(s *Site, stamp uint64)
}

// Origin says which function was called, and from where. The zero value stands for no call.
type Origin struct {
	Func *api.Func
	site *site
}

// Site returns the place of the call, or nil if that was not recorded.
func (o Origin) Site() *Site { return o.site.resolve() }

// Place is Site as text, or "".
func (o Origin) Place() string {
	if o.site == nil {
		return ""
	}
	if o.site.text == "" {
		o.site.text = o.Site().String()
	}
	return o.site.text
}

// String returns words such as "clCreateBuffer at blur.c:31".
func (o Origin) String() string {
	switch {
	case o.Func == nil:
		return "a call that is not in the trace"
	case o.site == nil:
		return o.Func.Name
	}
	return o.Func.Name + " at " + o.Place()
}

// site is a Site whose function and line may still have to be looked up in its module.
type site struct {
	Site
	address uint64
	stamp   uint64  // of the module's file
	symbols Symbols // nil once the Site is complete
	text    string
}

func (s *site) resolve() *Site {
	if s == nil {
		return nil
	}
	if s.symbols != nil {
		s.symbols.Complete(&s.Site, s.stamp)
		s.symbols = nil
	}
	return &s.Site
}

func (p *Process) siteAt(address uint64) *site {
	if p.lastSite == nil || p.lastSite.address != address {
		p.lastSite = p.sites[address]
	}
	return p.lastSite
}

func (p *Process) applySiteNote(n tracefile.Note) {
	address := n.Number(record.HandleField)
	s := p.sites[address]
	if s == nil {
		s = &site{address: address}
		p.sites[address] = s
		if n.Kind == record.SiteNote {
			s.Module, s.Offset = n.Text(record.PathField), n.Number(record.OffsetField)
			s.stamp, s.symbols = n.Number(record.StampField), p.model.Symbols
		} else if len(p.Command) > 0 { // a Go program writes only the place
			s.Module = p.Command[0]
		}
	}
	if n.Kind == record.PlaceNote {
		s.Function, s.Offset = n.Text(record.NameField), n.Number(record.OffsetField)
		s.File, s.Line = n.Text(record.PathField), int(n.Number(record.LineField))
		s.symbols, s.text = nil, ""
	}
}
