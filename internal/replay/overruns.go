package replay

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/draft"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
)

// evidence is how an access outside an argument has shown.
type evidence int

const (
	changedZone evidence = iota
	dependsOnZone
	touchedPage
)

// nearEnd is how close to the far end of a guard zone an access must come, to be taken to go on beyond it.
const nearEnd = 256

// guilt is a launch that a finding is about.
type guilt struct {
	step    *script.Step
	finding *draft.Finding // nil for a launch that has killed its driver
	// unwritten is the argument of an unwritten-read, if nothing at all has written it.
	unwritten *argument
}

// checkZones follows a run on one set of copies.
func (x *experiment) checkZones(labOf func(*area) *lab) error {
	var zones []device.Zone
	guarded := slices.DeleteFunc(slices.Clone(x.areas), func(a *area) bool { return a.actual.kind.guard == 0 })
	for _, a := range guarded {
		zones = append(zones, labOf(a).zones[:]...)
	}
	changes, err := x.p.Scan(zones)
	for i, changed := range changes {
		if changed.End == 0 {
			continue
		}
		a, side, size, reach := guarded[i/2], i%2, zones[i].Size(), changed.End
		if labOf(a).isClean[side] = false; side == before {
			reach = size - changed.Start
		}
		x.overruns[x.step.Launch.Kernel] = true
		x.writes = append(x.writes, overrun{a, side, reach, reach+nearEnd < size})
	}
	return err
}

// overrun is a change in a guard zone. The two runs may each show a part of it, since a byte may equal one of the fillings.
type overrun struct {
	*area
	side    int
	reach   uint64
	isExact bool
}

// reportAccesses follows all the runs of a launch.
func (x *experiment) reportAccesses() {
	slices.SortStableFunc(x.writes, func(a, b overrun) int { return cmp.Compare(b.reach, a.reach) })
	for _, o := range x.writes {
		x.reportOverrun(o.area, o.side, changedZone, o.reach, o.isExact)
	}
	for _, o := range x.dependences {
		x.reportOverrun(o.area, o.side, dependsOnZone, o.reach, o.isExact)
	}
	guarded := slices.DeleteFunc(slices.Clone(x.areas), func(a *area) bool { return a.actual.kind.guard == 0 })
	for i, touched := range x.outcome.Touched {
		if touched.End == 0 {
			continue
		}
		a, side, pageSize := guarded[i/2], i%2, uint64(os.Getpagesize())
		pages := a.actual.watchedPages(side)
		reach := pages.Offset + touched.End - pageSize + 1 - a.actual.End()
		if side == before {
			reach = a.actual.Offset - (pages.Offset + touched.Start + pageSize - 1)
		}
		x.reportOverrun(a, side, touchedPage, reach, false)
	}
}

func (x *experiment) reportOverrun(a *area, side int, how evidence, reach uint64, isExact bool) {
	l, culprit := x.step.Launch, a.argument
	if side == after {
		culprit.index = slices.MaxFunc(a.arguments, func(i, j int) int { return cmp.Compare(l.Arguments[i].View.End(), l.Arguments[j].View.End()) })
	}
	detail := fmt.Sprint(l.Kernel, culprit.index, side)
	if x.redoing || slices.Contains(x.told, detail) {
		return
	}
	x.told = append(x.told, detail)
	severity := finding.Error
	if how == touchedPage {
		severity = finding.Warning
	}
	f, isNew := x.findings.At(x.step.At, oclgrind.OutOfBounds, severity, detail)
	if !isNew {
		return
	}
	x.guilty = append(x.guilty, guilt{step: x.step, finding: f})
	where, distance := "before the start of", text.Count(reach, "byte")
	if side == after {
		where = "past the end of"
	}
	if !isExact {
		distance = "at least " + distance
	}
	verb := [...]string{changedZone: "writes", dependsOnZone: "reads", touchedPage: "reads"}[how]
	f.Headline(x.step.At, "launches %s, which %s %s %s", l.Name(), verb, where, x.p.name(culprit))
	f.Say("The argument has %d bytes, and the access goes %s %s them.", culprit.view().Size(), distance, strings.Fields(where)[0])
	f.Say("It is %s.", describeView(culprit))
	switch how {
	case dependsOnZone:
		f.Say("The output changes with what lies there.")
	case touchedPage:
		f.Say("The output does not seem to depend on those bytes, but the read crashes wherever they are not mapped.")
	}
	if f.Fix = "test the index in the kernel"; side == after {
		x.sayWhyTooShort(f, culprit)
	}
}

func describeView(a argument) string {
	storage := a.step.Launch.Storages[a.index]
	if a.view().Size() == storage.Size {
		return storage.String()
	}
	return fmt.Sprintf("the part from byte %d of %s", a.view().Offset, storage)
}

// sayWhyTooShort adds what the sizes suggest.
func (x *experiment) sayWhyTooShort(f *draft.Finding, a argument) {
	l, size := x.step.Launch, a.view().Size()
	f.Fix = "test the index in the kernel, or make the buffer larger"
	t := x.p.typeOf(l, a.index)
	if t == nil {
		return
	}
	count, items := size/t.Size, product(l.Global)
	if items > count && count > 0 {
		f.Say("The global size is %s, but the buffer holds only %s of %s.", describeItems(l.Global), text.Count(count, "element"), text.Count(t.Size, "byte"))
		f.Fix = fmt.Sprintf("pass the number of elements, and return from the work-items at or past it; or make the buffer %d bytes, if each work-item has an element", items*t.Size)
	}
	hasTriple := t.HasVectorOfThree()
	if size%t.Size != 0 {
		f.Say("In the kernel each %s takes %d bytes, which does not divide %d, so the host's type seems to differ.", t.Name, t.Size, size)
		f.Fix = fmt.Sprintf("give the host's type the kernel's size of %d bytes, and the same offsets", t.Size)
	}
	if hasTriple && (size%t.Size != 0 || items > count) {
		f.Say("A vector of three, such as a float3, has the size and the alignment of a vector of four.")
		f.Fix += "; use cl_float3 and its kin on the host"
	}
}

func describeItems(global []uint64) string {
	if len(global) == 1 {
		return formatSize(global)
	}
	return fmt.Sprintf("%s = %d", formatSize(global), product(global))
}

// unwrittenRead is a launch whose output depends on bytes of an argument that nothing wrote.
type unwrittenRead struct {
	argument
	name             string
	count, first, of uint64 // bytes
}

// checkRead reports an unwrittenRead only now that its result reaches the host. A kernel may well compute on padding that nobody uses.
func (z *sanitizer) checkRead(step *script.Step) {
	states := z.statesOf(step.From.Storage)
	if z.redoing || states.present(step.From.Box, 0, step.From.Size())&(1<<derived) == 0 {
		return
	}
	r := states.origin
	f, isNew := z.findings.At(r.step.At, UnwrittenRead, finding.Warning, fmt.Sprint(r.step.Launch.Kernel, r.index))
	if !isNew {
		return
	}
	g := guilt{step: r.step, finding: f}
	f.Headline(r.step.At, "launches %s, whose result depends on bytes of %s that nothing wrote", r.step.Launch.Name(), r.name)
	if r.count == r.of {
		g.unwritten = &r.argument
		f.Say("Nothing has written any of its %d bytes.", r.of)
	} else {
		f.Say("Nothing has written %d of its %d bytes, the first of them at byte %d.", r.count, r.of, r.first)
	}
	f.Say("It is %s.", describeView(r.argument))
	f.Say("The result reaches the host by %s. New memory often holds zeros, but no driver promises that.", step.At)
	f.Fix = "give the memory its first values, with clEnqueueFillBuffer, a write or CL_MEM_COPY_HOST_PTR"
	z.guilty = append(z.guilty, g)
}

// reportFatal takes an experiment that has killed the driver, after the true run went well.
func (x *experiment) reportFatal(undefined []string, err error) {
	x.fatal[nameOf(x.step)] = true
	kind, what, fix := oclgrind.OutOfBounds, "the bytes around its arguments", "test the indexes in the kernel"
	if undefined != nil {
		kind, what = UnwrittenRead, "the unwritten bytes of "+strings.Join(undefined, " and of ")+", and those around its arguments,"
		fix = "give that memory its first values, and test the indexes in the kernel"
	}
	if f, isNew := x.findings.At(x.step.At, kind, finding.Error, x.step.Launch.Kernel); isNew {
		f.Headline(x.step.At, "launches %s, which works only while %s are zeros", x.step.Launch.Name(), what)
		f.Say("With other values there, %s.", strings.SplitN(err.Error(), "; fix: ", 2)[0])
		f.Fix, x.guilty = fix, append(x.guilty, guilt{step: x.step, finding: f})
	}
}
