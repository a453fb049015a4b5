package replay

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/oclgrind"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/explain"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// player takes steps on one device.
type player struct {
	*device.Device
	session *session
	target  device.Target
	change  *script.Change // or nil
	// isQuiet keeps it from making findings that it has made before, or that are beside the point.
	isQuiet bool
	filling byte // of memory that nothing has written

	present     map[device.MemoryID]bool
	lastScratch device.MemoryID
	kernels     map[kernelKey]device.Kernel
	probers     map[device.ProgramID]*element.Prober
	misfits     map[string]bool // the kernels and local sizes that the device has refused
	defined     map[string]bool // whether the source of the change has a kernel
}

type kernelKey struct {
	program device.ProgramID
	name    string
}

// firstScratch is above the ID of any storage.
const firstScratch = device.MemoryID(1) << 62

// restart gives the player a new process, with no memory.
func (p *player) restart() error {
	if p.Device != nil {
		p.Close()
	}
	d, err := device.Open(p.target, max(p.session.Timeout, time.Minute))
	if err != nil {
		return err
	}
	d.Timeout = p.session.timeoutOn(d.Platform)
	p.Device, p.present, p.lastScratch = d, map[device.MemoryID]bool{}, firstScratch
	p.kernels, p.probers, p.misfits, p.defined = map[kernelKey]device.Kernel{}, map[device.ProgramID]*element.Prober{}, map[string]bool{}, map[string]bool{}
	return nil
}

// play takes any step but a Check.
func (p *player) play(step *script.Step) (err error) {
	if err = p.provideFor(step); err != nil {
		return p.failure(step, err)
	}
	switch step.Kind {
	case script.Write:
		err = p.write(step)
	case script.Patch:
		err = p.patch(step)
	case script.Fill:
		err = p.Fill(step.To.OnDevice(), step.Pattern, step.Image)
	case script.Copy:
		err = p.Copy(device.Copy{From: step.From.OnDevice(), To: step.To.OnDevice(), FromPosition: step.FromPosition, ToPosition: step.ToPosition, Size: step.Size})
	case script.Run:
		_, err = p.launch(step, step.Launch.Launch)
	case script.Free:
		err = p.free(step.To.ID)
	}
	return p.failure(step, err)
}

// provideFor makes the memory that a step needs, when it is first needed.
func (p *player) provideFor(step *script.Step) error {
	storages := []*script.Storage{step.From.Storage, step.To.Storage}
	if step.Launch != nil {
		storages = step.Launch.Storages
	}
	for _, s := range storages {
		if s == nil || p.present[s.ID] || step.Kind == script.Free {
			continue
		}
		if err := p.create(s.Memory); err != nil {
			return err
		}
		if step.Kind != script.Write || step.To.Size() < s.Size {
			if err := p.Fill(s.Whole().OnDevice(), []byte{p.filling}, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *player) create(m device.Memory) error {
	err := p.Create(m)
	p.present[m.ID] = err == nil
	return err
}

// scratch makes a buffer of the player's own.
func (p *player) scratch(size uint64) (place, error) {
	p.lastScratch++
	return place{p, device.Region{Memory: p.lastScratch, Box: api.Range(0, size)}}, p.create(device.Memory{ID: p.lastScratch, Size: size})
}

func (p *player) free(id device.MemoryID) error {
	wasPresent := p.present[id]
	if delete(p.present, id); !wasPresent {
		return nil
	}
	return p.Free(id)
}

func (p *player) freeAll() (err error) {
	for id := range p.present {
		err = errors.Join(err, p.free(id))
	}
	return err
}

func (p *player) write(step *script.Step) error {
	for i, position := range step.Data.Positions() {
		data, err := p.session.script.Store.Piece(&step.Data, i)
		if err == nil {
			err = p.Write(step.To.OnDevice(), position, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// patch writes whole words, since the host may have stored a number that shares some bytes with the one that it replaced.
func (p *player) patch(step *script.Step) error {
	const word = 8
	store, now, before := p.session.script.Store, step.Data.Digests(), step.Earlier.Digests()
	for i, position := range step.Data.Positions() {
		if now[i] == before[i] {
			continue
		}
		earlier, err := store.Piece(&step.Earlier, i)
		earlier = slices.Clone(earlier)
		later, laterErr := store.Piece(&step.Data, i)
		current, readErr := p.Read(step.To.OnDevice(), i)
		if err = errors.Join(err, laterErr, readErr); err != nil {
			return err
		}
		for at := 0; at < len(later); at += word {
			if end := min(at+word, len(later)); string(earlier[at:end]) != string(later[at:end]) {
				copy(current[at:end], later[at:])
			}
		}
		if err := p.Write(step.To.OnDevice(), position, current); err != nil {
			return err
		}
	}
	return nil
}

// changeFor returns the change that applies to a launch, or nil. Another source applies only to the kernels that it has.
func (p *player) changeFor(l *script.Launch) *script.Change {
	if p.change == nil || p.change.Source == nil || p.session.Only != (model.LaunchName{}) {
		return p.change
	}
	if _, known := p.defined[l.Kernel]; !known {
		p.defined[l.Kernel] = script.Defines(p.change.Source.Text, l.Kernel)
	}
	if p.defined[l.Kernel] {
		return p.change
	}
	return p.change.WithoutSource()
}

func (p *player) recipe(l *script.Launch) (*device.Recipe, error) {
	return l.Program.Recipe(p.session.script.Store, p.changeFor(l))
}

// describe builds a launch's program, unless that has been done.
func (p *player) describe(l *script.Launch) (device.Kernel, error) {
	recipe, err := p.recipe(l)
	if err != nil {
		return device.Kernel{}, err
	}
	key := kernelKey{recipe.ID, l.Kernel}
	k, known := p.kernels[key]
	if !known {
		if k, err = p.Describe(recipe, l.Kernel); err != nil {
			return k, err
		}
		declareFromSource(&k, recipe, l.Kernel)
		p.kernels[key] = k
	}
	return k, nil
}

// declareFromSource describes the parameters of a kernel whose driver does not, as PoCL does not after a link.
func declareFromSource(k *device.Kernel, recipe *device.Recipe, name string) {
	for _, unit := range recipe.Units {
		if len(k.Parameters) == 0 || k.Parameters[0].Name != "" {
			return
		}
		if declared := explain.Declared(unit.Source, name); len(declared) == len(k.Parameters) {
			for i, d := range declared {
				k.Parameters[i] = device.Parameter{Name: d.Name, Type: d.Type, Space: uint32(d.Space)}
			}
		}
	}
}

// parameter returns what the driver tells about one of a launch's parameters, which may be nothing.
func (p *player) parameter(l *script.Launch, index int) device.Parameter {
	if k, _ := p.describe(l); index < len(k.Parameters) { // if it cannot be built, launching it says so
		return k.Parameters[index]
	}
	return device.Parameter{}
}

// typeOf returns the type of the elements of a launch's argument, or of its value. It returns nil if that is not known.
func (p *player) typeOf(l *script.Launch, index int) *element.Type {
	if v := l.Arguments[index].View; v != nil && v.Image != nil {
		return element.Pixel(v.Image)
	}
	recipe, err := p.recipe(l)
	if err != nil || len(recipe.Units) == 0 {
		return nil
	}
	if p.probers[recipe.ID] == nil {
		p.probers[recipe.ID] = p.newProber(recipe.Units[0])
	}
	return p.probers[recipe.ID].Type(p.parameter(l, index).Type)
}

func (p *player) newProber(unit device.Unit) *element.Prober {
	return &element.Prober{Source: unit.Source, Run: func(source string, size uint64) []byte {
		out := device.Region{Memory: firstScratch, Box: api.Range(0, size)}
		if unit.Source = source; p.Create(device.Memory{ID: firstScratch, Size: size}) != nil {
			return nil
		}
		defer func() { _ = p.Free(firstScratch) }() // if the device has died, its next user is told
		launch := device.Launch{Kernel: element.ProbeKernel, Global: []uint64{1}, Arguments: []device.Argument{{View: &device.View{Region: out}}}}
		if _, err := p.Launch(device.NewRecipe(device.Program{Units: []device.Unit{unit}}), launch); err != nil {
			return nil
		}
		data, _ := p.Read(out, 0)
		return data
	}}
}

// launch runs a step's kernel with some sizes and arguments. If the device refuses the captured local size, its driver chooses one.
func (p *player) launch(step *script.Step, l device.Launch) (device.Outcome, error) {
	recipe, err := p.recipe(step.Launch)
	if err != nil {
		return device.Outcome{}, err
	}
	if p.misfits[misfit(&l)] {
		l.Local = nil
	}
	outcome, err := p.Launch(recipe, l)
	if refusal, refused := errors.AsType[*device.Refusal](err); refused && !refusal.IsFault && l.Local != nil && slices.Equal(l.Local, step.Launch.Local) && concernsLocalSize(refusal.Status) {
		free := l
		free.Local = nil
		if outcome, err = p.Launch(recipe, free); err == nil {
			p.noteMisfit(step, refusal)
		} else if !p.IsDead() {
			err = bothRefused(refusal, err)
		}
	}
	if p.Platform == oclgrind.Platform && !p.isQuiet {
		p.reportSimulated(step, outcome.Output)
	}
	return outcome, err
}

func bothRefused(given *device.Refusal, chosen error) error {
	first, _, _ := strings.Cut(given.Message, "; fix: ")
	second, _, _ := strings.Cut(chosen.Error(), "; fix: ")
	return &device.Refusal{Status: given.Status, Message: first + "\nNor does it run with a local size that the driver chooses:\n" + second +
		"; fix: capture again on a device whose limits are no higher; PoCL takes its limit from POCL_MAX_WORK_GROUP_SIZE"}
}

func misfit(l *device.Launch) string { return fmt.Sprint(l.Kernel, l.Local) }

// NVIDIA says CL_OUT_OF_RESOURCES of a group that needs too many registers.
func concernsLocalSize(status api.Status) bool {
	return status == api.CL_INVALID_WORK_GROUP_SIZE || status == api.CL_INVALID_WORK_ITEM_SIZE || status == api.CL_OUT_OF_RESOURCES
}

func (p *player) noteMisfit(step *script.Step, refusal *device.Refusal) {
	l := step.Launch
	p.misfits[misfit(&l.Launch)] = true
	if f, isNew := p.session.findings.At(step.At, LocalSizeChanged, finding.Note, misfit(&l.Launch)); isNew {
		f.Headline(step.At, "launches %s with the local size %s, which does not fit on %s, so the driver chooses one", l.Name(), formatSize(l.Local), p)
		cause, _, _ := strings.Cut(refusal.Message, "; fix: ")
		f.Say("%s", cause)
		f.Fix = "choose the local size by the device's limits; if the kernel depends on that size, its results will differ here"
	}
}

func (p *player) reportSimulated(step *script.Step, output string) {
	for _, e := range oclgrind.Errors(output) {
		if f, isNew := p.session.findings.At(step.At, oclgrind.Kind(e.String()), finding.Error, e.Kernel+e.What+e.Line); isNew {
			f.Headline(step.At, "launches %s, in which Oclgrind finds an error", step.Launch.Name())
			f.Say("%s", e.String())
			f.Fix = oclgrind.Fix(e.String())
		}
	}
}
