package model

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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

// AsFrame is String with the function, for a stack.
func (s *Site) AsFrame() string {
	if s.File != "" && s.Function != "" {
		return s.Function + " at " + s.String()
	}
	return s.String()
}

// Symbols looks call sites up in programs and libraries. Package symbol implements it. It is an interface because
// every Go program on cleat links the model, and should not have to link a reader of debugging information.
type Symbols interface {
	// Complete takes a site that has only its module and its offset there, and the record.Stamp of that module.
	// It returns the functions that the site's code was inlined into, from the innermost.
	Complete(s *Site, stamp uint64) (callers []Site)
}

// Origin says which function was called, and from where. The zero value stands for no call.
type Origin struct {
	Func *api.Func
	site *site
}

// Site returns the place of the call, or nil if that was not recorded. As far as the trace tells, it is in the user's code and not in a wrapper.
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
	callers []Site  // see Symbols
	shown   *Site   // nil until it is needed
	text    string

	// A site that stands for a stack has only these.
	stack  *stack
	direct *site
}

func (s *site) resolve() *Site {
	if s == nil {
		return nil
	}
	if s.shown == nil {
		frames := s.withCallers()
		s.shown = &frames[usersFrame(frames)]
	}
	return s.shown
}

// withCallers returns at least one frame.
func (s *site) withCallers() []Site {
	switch {
	case s == nil:
		return []Site{{}}
	case s.stack != nil:
		if s.stack.assemble(); s.stack.frames == nil {
			return s.direct.withCallers()
		}
		return s.stack.frames
	case s.symbols != nil:
		s.callers, s.symbols = s.symbols.Complete(&s.Site, s.stamp), nil
	}
	return append([]Site{s.Site}, s.callers...)
}

func (p *Process) siteAt(address uint64) *site {
	recent := &p.recentSites[cacheSlot(address)]
	if *recent == nil || (*recent).address != address {
		*recent = p.sites[address]
	}
	return *recent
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
		s.symbols, s.callers, s.shown, s.text = nil, nil, nil, ""
		for parts := strings.Split(n.Text(record.CallersField), "\x00"); len(parts) > 3; parts = parts[3:] {
			line, _ := strconv.Atoi(parts[2])
			s.callers = slices.Insert(s.callers, 0, Site{s.Module, parts[0], s.Offset, parts[1], line})
		}
	}
}
