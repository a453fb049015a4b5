package symbol

import "github.com/cleat-cl/cleat/internal/trace/model"

// Complete implements model.Symbols.
func (f *Files) Complete(s *model.Site, stamp uint64) (callers []model.Site) {
	p := f.Find(s.Module, stamp, s.Offset)
	s.Function, s.Offset, s.File, s.Line = p.Function, p.Offset, p.File, p.Line
	for _, caller := range p.Callers {
		callers = append(callers, model.Site{Module: s.Module, Function: caller.Function, Offset: s.Offset, File: caller.File, Line: caller.Line})
	}
	return callers
}
