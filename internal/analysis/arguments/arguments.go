// Package arguments gives the arguments of a launch their names and typed values.
package arguments

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/evidence"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Argument is one of a launch's. Its JSON is documented in docs/viewers.md.
type Argument struct {
	Name   string          `json:"name"`
	Type   string          `json:"type,omitempty"`
	Value  json.RawMessage `json:"value"`
	Handle string          `json:"handle,omitempty"`
	Bytes  uint64          `json:"bytes,omitempty"` // of a memory object, or of local memory

	// Text is the value for people.
	Text string `json:"-"`
}

func (a Argument) String() string { return text.Safe(a.Name + "=" + a.Text) }

// parameter is what is known about one of a kernel's.
type parameter struct {
	name, typeName string
	space          uint64    // the driver's CL_KERNEL_ARG_ADDRESS_ value, or 0
	parsed         *clc.Type // or nil
}

type kernel struct {
	parameters []parameter
	count      int // of its parameters, as the driver tells
	isLookedUp bool
}

// Describer is a model.Analysis that learns what kernels declare. The model must keep values.
type Describer struct {
	kernels model.Attachment[kernel]
	sources sources
}

// Add takes the next call.
func (d *Describer) Add(c *model.Call) {
	switch {
	case c.Kind != model.Returned || c.Failed():
	case c.ID == api.CloneKernel && c.Kernel != nil && len(c.Made) > 0:
		*d.kernels.Of(c.Made[0]) = *d.kernels.Of(c.Kernel)
	case c.ID == api.CreateKernel || c.ID == api.CreateKernelsInProgram:
		d.readAnswers(c)
	case c.Func.Creates == api.Program || c.Is(api.Builds):
		d.sources.add(c)
	}
}

// Finish has nothing to do.
func (*Describer) Finish() {}

func (d *Describer) readAnswers(c *model.Call) {
	data, _ := c.Raw.Captured(record.EvidenceItem)
	for q, answer, rest, ok := evidence.Next(data); ok; q, answer, rest, ok = evidence.Next(rest) {
		o := c.Process.Object(q.Handle)
		if o == nil {
			continue
		}
		k := d.kernels.Of(o)
		switch last := len(k.parameters) - 1; {
		case q.Query == api.CL_KERNEL_NUM_ARGS && len(answer) == 4:
			k.count = int(binary.LittleEndian.Uint32(answer))
		case q.Query == api.CL_KERNEL_ARG_NAME && q.Detail == uint64(last+1):
			k.parameters = append(k.parameters, parameter{name: text.BeforeNUL(answer)})
		case q.Query == api.CL_KERNEL_ARG_TYPE_NAME && last >= 0:
			k.parameters[last].typeName = text.BeforeNUL(answer)
		case q.Query == api.CL_KERNEL_ARG_ADDRESS_QUALIFIER && last >= 0 && len(answer) == 4:
			k.parameters[last].space = uint64(binary.LittleEndian.Uint32(answer))
		}
	}
}

// Of describes the arguments of a launch.
func (d *Describer) Of(l *model.Launch) []Argument {
	k, all := d.kernels.Of(l.Kernel), make([]Argument, len(l.Arguments))
	for i := range l.Arguments {
		a := &l.Arguments[i]
		if !k.isLookedUp && (i >= len(k.parameters) || k.parameters[i].name == "" || a.Form == model.ValueArgument && k.parameters[i].valueType() == nil) {
			d.lookUp(k, l)
		}
		var p parameter
		if i < len(k.parameters) {
			p = k.parameters[i]
		}
		all[i] = p.describe(a)
		all[i].Name = cmp.Or(p.name, fmt.Sprint("arg", i))
	}
	return all
}

// lookUp adds what the source declares, unless that disagrees with the driver.
func (d *Describer) lookUp(k *kernel, l *model.Launch) {
	k.isLookedUp = true
	declared := d.sources.declaration(l.Kernel)
	if len(declared) != cmp.Or(k.count, len(l.Arguments)) {
		return
	}
	parameters := make([]parameter, len(declared))
	copy(parameters, k.parameters)
	for i, found := range declared {
		p := &parameters[i]
		if p.name, p.typeName, p.parsed = cmp.Or(p.name, found.Name), cmp.Or(p.typeName, found.Type.String()), found.Type; found.IsLocal {
			p.space = api.CL_KERNEL_ARG_ADDRESS_LOCAL
		}
	}
	k.parameters = parameters
}

func (p *parameter) isPointer() bool {
	return strings.HasSuffix(p.typeName, "*") || p.parsed != nil && p.parsed.Kind == clc.Pointer
}

// valueType returns nil unless the parameter is known to take bytes.
func (p *parameter) valueType() *clc.Type {
	switch {
	case p.isPointer():
		return nil
	case p.parsed == nil || p.parsed.Kind == clc.Image || p.parsed.Kind == clc.Sampler:
		return clc.BuiltIn(element.Plain(p.typeName))
	}
	return cmp.Or(clc.BuiltIn(element.Plain(p.typeName)), p.parsed)
}

func (p *parameter) describe(a *model.Argument) Argument {
	shown := Argument{Type: p.typeName}
	data := []byte(a.Value)
	if a.Size <= 8 {
		data = binary.LittleEndian.AppendUint64(nil, a.Word)[:a.Size]
	}
	var words string
	switch t := p.valueType(); {
	case a.Form == model.UnsetArgument:
		words = "not set"
	case t != nil && t.Size == uint64(len(data)) && (a.Form == model.ValueArgument || a.Form == model.ObjectArgument):
		value := clc.Value{Type: t, Data: data}
		shown.Text = value.String()
		shown.Value, _ = value.MarshalJSON()
		return shown
	case a.Object.Label() != "":
		words, shown.Handle, shown.Bytes = a.Object.Label(), fmt.Sprintf("%#x", a.Word), a.Object.Size
		if offset := a.Word - a.Object.Handle; offset != 0 {
			words += fmt.Sprint("+", offset)
		}
	case a.Form == model.LocalArgument && (p.space == api.CL_KERNEL_ARG_ADDRESS_LOCAL || a.Size != 8):
		words, shown.Bytes = fmt.Sprintf("local[%d bytes]", a.Size), a.Size
	case a.Form == model.LocalArgument && !p.isPointer():
		words = "NULL or local[8 bytes]"
	case a.Word == 0 && (p.isPointer() || a.Form == model.PointerArgument):
		shown.Text, shown.Value = "NULL", json.RawMessage("null")
		return shown
	case a.Size > 8:
		words = fmt.Sprintf("hex:%x", data)
	default:
		words = fmt.Sprintf("%#x", a.Word)
	}
	shown.Value, _ = json.Marshal(words)
	if shown.Text = words; a.Form == model.ValueArgument && a.Size <= 8 && !p.isPointer() {
		shown.Text += readings(a)
	}
	return shown
}

// readings offers what a word of an unknown type may be.
func readings(a *model.Argument) string {
	kind, number := "double", math.Float64frombits(a.Word)
	if a.Size == 4 {
		kind, number = "float", float64(math.Float32frombits(uint32(a.Word)))
	}
	if size := math.Abs(number); a.Size >= 4 && size > 1e-9 && size < 1e12 {
		return fmt.Sprintf(" (%.7g if a %s)", number, kind)
	} else if a.Word > 9 {
		return fmt.Sprintf(" (%d)", a.Word)
	}
	return ""
}
