package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// stack is the frames of some calls, from the innermost.
type stack struct {
	process *Process
	keys    []uint64 // until the frames are needed
	frames  []Site
	site    *site // what those calls have as theirs
}

func (p *Process) applyStackNote(n tracefile.Note) {
	key, data := n.Number(record.HandleField), n.Text(record.FramesField)
	if p.stacks == nil {
		p.stacks = map[uint64]*stack{}
	}
	s := p.stacks[key]
	if s == nil {
		s = &stack{process: p}
		p.stacks[key] = s
	}
	if n.Number(record.OffsetField) != uint64(len(s.keys)) || len(s.keys) > 4*record.MaxFrames { // two threads may have written it
		return
	}
	for ; len(data) >= 8; data = data[8:] {
		s.keys = append(s.keys, tracefile.Number([]byte(data[:8])))
	}
}

// siteWithStack returns the direct site for a call that has no stack.
func (p *Process) siteWithStack(c *Call, direct *site) *site {
	key, _ := c.Raw.Word(record.StackItem)
	s := p.stacks[key]
	if s == nil {
		return direct
	}
	if s.site == nil {
		s.site = &site{stack: s, direct: direct}
	}
	return s.site
}

// Stack returns the frames of the call, from the innermost, or nil if they were not recorded.
func (o Origin) Stack() []Site {
	if o.site == nil || o.site.stack == nil {
		return nil
	}
	o.site.resolve()
	return o.site.stack.frames
}

// Callers returns those frames of the stack that are the user's own, from the call's site outwards.
func (o Origin) Callers() (own []Site) {
	frames := o.Stack()
	if len(frames) == 0 {
		return nil
	}
	first := usersFrame(frames)
	least := min(max(ownershipOf(&frames[first]), installed), usersWithoutLine)
	return slices.DeleteFunc(slices.Clone(frames[first:]), func(s Site) bool { return ownershipOf(&s) < least })
}

// Direct returns the origin with the place that has called OpenCL itself, be that in a wrapper.
// Unlike origins with stacks, those are equal for all calls from one place.
func (o Origin) Direct() Origin {
	if o.site != nil && o.site.stack != nil {
		o.site = o.site.direct
	}
	return o
}

func (s *stack) assemble() {
	native, script := s.keys, []uint64(nil)
	if i := slices.Index(s.keys, record.PythonFrames); i >= 0 {
		native, script = s.keys[:i], s.keys[i+1:]
	}
	for _, key := range native {
		s.frames = append(s.frames, s.process.sites[key].withCallers()...)
	}
	for len(s.frames) > 1 && strings.HasPrefix(path.Base(s.frames[0].Module), "libOpenCL") { // the loader, in front of a layer or a driver
		s.frames = s.frames[1:]
	}
	if s.keys = nil; script != nil {
		s.frames = interleave(s.frames, s.pythonRuns(script))
	}
}

// pythonRuns returns Python's frames, divided by the native calls of the interpreter that run them.
func (s *stack) pythonRuns(keys []uint64) (runs [][]Site) {
	var run []Site
	for _, key := range append(keys, record.LeavesPython) {
		if known := s.process.sites[key]; known != nil {
			run = append(run, Site{Function: known.Function, File: cmp.Or(known.File, "?"), Line: known.Line})
		} else if key == record.LeavesPython && run != nil {
			runs, run = append(runs, run), nil
		}
	}
	return runs
}

// interleave puts Python's frames in the place of the interpreter's own.
func interleave(native []Site, runs [][]Site) (all []Site) {
	evaluates := func(s Site) bool { return strings.HasPrefix(s.Function, "_PyEval_EvalFrameDefault") }
	// Without symbols, or in a stack that was cut, the runs cannot be placed one by one.
	isMatched := len(slices.DeleteFunc(slices.Clone(native), func(s Site) bool { return !evaluates(s) })) == len(runs)
	if !isMatched {
		runs = [][]Site{slices.Concat(runs...)}
	}
	for _, s := range native {
		switch isInterpreter := evaluates(s) || isPython(s.Module); {
		case !isInterpreter:
			all = append(all, s)
		case len(runs) > 0 && (evaluates(s) || !isMatched):
			all, runs = append(all, runs[0]...), runs[1:]
		}
	}
	return append(all, slices.Concat(runs...)...)
}
