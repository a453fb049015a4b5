package replay

import (
	"cmp"
	"io"

	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

// Extract is one launch with all its data, for a program of its own.
type Extract struct {
	device.Launch
	Name, Site string
	Device     DeviceName
	Program    device.Program
	Parameters []device.Parameter
	Types      []*element.Type // of the arguments, or of what they point at; nil where that is not known
	Memories   []Input         // the first has the ID 1
	Outputs    []Output
	// Trouble, unless "", says why there are no Outputs to expect.
	Trouble string
}

// Input is a memory and what it holds before the launch.
type Input struct {
	device.Memory
	Data *io.SectionReader
}

// Output is what an argument holds after the launch.
type Output struct {
	Argument int
	Data     *io.SectionReader
	Type     *element.Type
}

// ExtractLaunch replays a capture up to the launch in Options.Only, runs that, and passes it to a function.
// The report has what kept it from doing so.
func ExtractLaunch(path string, options Options, use func(*Extract) error) (*Report, error) {
	return inSession(path, options, func(s *session) error {
		target, err := s.find(s.Device)
		if err != nil {
			return err
		}
		t, err := s.beginStudy(target, true)
		if t != nil {
			defer t.spill.close()
		}
		if err != nil {
			return err
		}
		x, err := t.extract()
		if err != nil {
			return err
		}
		return use(x)
	})
}

func (t *study) extract() (*Extract, error) {
	p, l := t.original, t.step.Launch
	recipe, err := p.recipe(l)
	if err != nil {
		return nil, err
	}
	x := &Extract{Launch: l.Launch, Name: l.Name(), Site: t.step.At.Place(), Device: *describeDevice(p), Program: recipe.Program}
	for i, a := range l.Arguments {
		x.Parameters = append(x.Parameters, p.parameter(l, i))
		if x.Types = append(x.Types, nil); a.View != nil || a.Value != nil && a.Sampler == nil {
			x.Types[i] = p.typeOf(l, i)
		}
	}
	for i, m := range t.memories {
		x.Memories = append(x.Memories, Input{m, t.inputs[i].SectionReader})
	}
	// A launch that fails is just what a bug report needs.
	t.Repeat = 2
	timing, _, d, err := t.measure(p, l.Local)
	switch {
	case isDeviceError(err):
		x.Trouble = "it fails in a replay: " + err.Error()
	case err != nil:
		return nil, err
	case d != nil:
		x.Local, x.Trouble = timing.Local, "its output differs from one run to the next"
	default:
		x.Local = timing.Local
		for _, out := range t.expected {
			m := out.view().Memory - 1
			if changed, _ := differingPieces(out.spilled, t.inputs[m]); p.mayWrite(out.argument) || changed != nil && out.Size() == t.inputs[m].Size() {
				x.Outputs = append(x.Outputs, Output{out.index, out.SectionReader, cmp.Or(x.Types[out.index], element.Bytes)})
			}
		}
	}
	return x, nil
}
