// Package reproducer writes one launch as a small program with its data, in C or in Go.
//
// A capture may come from a stranger. So its text gets into a program only as an escaped string or a cleaned comment, and never names a file.
package reproducer

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"go/format"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/trace/element"
)

// Language is "c" or "go".
type Language string

// The languages.
const (
	C  Language = "c"
	Go Language = "go"
)

//go:embed main.*.tmpl
var templates embed.FS

// program is what a template is given.
type program struct {
	*replay.Extract
	Units    []unit
	Memories []memory
	Values   []value
	Checks   []check
}

type unit struct {
	device.Unit
	File string
}

type memory struct {
	replay.Input
	Name, File string
}

// value is an argument.
type value struct {
	device.Argument
	Index       int
	Declaration string        // as the kernel has it, or ""
	Type        *element.Type // nil unless it is a scalar or a vector; for a buffer, the kernel must also name it so
	Memory      *memory       // of a view
	IsPart      bool          // the view is a sub-buffer
}

// IsTyped reports whether package cl wants a buffer of the view's own numbers, and not of bytes.
func (v value) IsTyped() bool { return scalarOf(v.Type).Size > 1 }

// NeedsLoader reports whether a Go program names a constant of package loader.
func (p *program) NeedsLoader() bool {
	isNamed := func(values ...uint32) bool {
		return slices.ContainsFunc(values, func(value uint32) bool { return strings.HasPrefix(constant("", value), "CL_") })
	}
	return slices.ContainsFunc(p.Values, func(v value) bool {
		return v.Sampler != nil && isNamed(v.Sampler.Addressing) || v.View != nil && v.Memory.Image != nil && isNamed(v.Memory.Image.Order, v.Memory.Image.ChannelType)
	})
}

type check struct {
	value
	File string
	// Pattern describes an element, with a letter for each of its parts: see the templates.
	Pattern string
	// Tolerance and Typical are for its floating-point numbers, as package element uses them.
	Tolerance, Typical float64
}

// Write writes the program into a directory, and returns the paths of its files.
func Write(directory string, language Language, x *replay.Extract, tolerance element.Tolerance) (paths []string, err error) {
	p, files := &program{Extract: x}, []file(nil)
	for i, u := range x.Program.Units {
		f := unitFile(u, i)
		p.Units, files = append(p.Units, unit{u, f.name}), append(files, f)
	}
	for _, m := range x.Memories {
		name := fmt.Sprint("memory", m.ID)
		p.Memories, files = append(p.Memories, memory{m, name, name + ".in"}), append(files, file{name + ".in", m.Data})
	}
	if err := p.addValues(language); err != nil {
		return nil, err
	}
	for _, out := range x.Outputs {
		c := newCheck(p.Values[out.Argument], &out, tolerance)
		p.Checks, files = append(p.Checks, c), append(files, file{c.File, out.Data})
	}
	source, err := p.generate(language)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the directory %q: %w", directory, errors.Unwrap(err))
	}
	for _, f := range append([]file{{"main." + string(language), bytes.NewReader(source)}}, files...) {
		path := filepath.Join(directory, f.name)
		if err := export.ToFile(path, f.writeTo); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

type file struct {
	name    string
	content io.Reader
}

func (f file) writeTo(w io.Writer) error {
	_, err := io.Copy(w, f.content)
	return err
}

func unitFile(u device.Unit, index int) file {
	name := "kernel"
	if index > 0 {
		name += fmt.Sprint(index + 1)
	}
	switch {
	case u.Binary != nil:
		return file{name + ".bin", bytes.NewReader(u.Binary)}
	case u.IL != nil:
		return file{name + ".spv", bytes.NewReader(u.IL)}
	}
	return file{name + ".cl", strings.NewReader(u.Source)}
}

func (p *program) addValues(language Language) error {
	for i, a := range p.Arguments {
		parameter := p.Parameters[i]
		v := value{Argument: a, Index: i, Declaration: strings.TrimSpace(parameter.Type + " " + parameter.Name), Type: element.BuiltIn(element.Plain(parameter.Type))}
		if t := p.Types[i]; t != nil && a.View == nil {
			v.Type = element.BuiltIn(t.Name)
		}
		if a.Value != nil && parameter.TakesNumber() {
			v.View, v.Sampler = nil, nil
		}
		if v.View == nil && parameter.TakesMemory() {
			v.Value, v.Size = nil, 0 // NULL
		}
		if v.View != nil {
			v.Memory = &p.Memories[v.View.Memory-1]
			v.IsPart = v.View.Size() != v.Memory.Size
			if image := v.View.Image; v.Memory.Image == nil && image != nil && (image.Type != api.CL_MEM_OBJECT_IMAGE1D_BUFFER || v.IsPart) {
				return fmt.Errorf("argument %d is an image that shares its memory with another argument, which an exported program cannot do: use cleat replay --kernel", i)
			} else if v.Memory.Image == nil && image != nil && language == Go {
				return fmt.Errorf("argument %d is an image on a buffer, which package cl does not make: use --format c", i)
			}
		}
		p.Values = append(p.Values, v)
	}
	for _, u := range p.Units {
		if language == Go && (u.Constants != nil || len(p.Units) > 1 && u.Source == "") {
			return errors.New("package cl has no specialization constants, and links only sources: use --format c")
		}
	}
	return nil
}

func newCheck(v value, out *replay.Output, tolerance element.Tolerance) check {
	c, t := check{value: v, File: fmt.Sprintf("argument%d.expected", v.Index)}, out.Type
	if t.Fields == nil {
		t = element.Bytes
	}
	sample := make([]byte, min(out.Data.Size(), 1<<20))
	_, _ = out.Data.ReadAt(sample, 0) // copying the file will meet the same error
	end := uint64(0)
	for _, f := range t.Fields {
		letters := strings.Repeat("b", int(f.Size))
		switch {
		case tolerance == 0 || f.Offset < end:
		case f.Kind == element.Float && f.Size > 2:
			letters = map[uint64]string{4: "f", 8: "d"}[f.Size]
			c.Tolerance = max(c.Tolerance, tolerance.For(f.Scalar))
			c.Typical = max(c.Typical, element.Typical(f.Scalar, sample[min(f.Offset, uint64(len(sample))):], t.Size))
		case f.Kind == element.UnsignedNormalized && f.Size == 1:
			letters = "n"
		}
		c.Pattern += strings.Repeat("-", int(max(f.Offset, end)-end)) + letters
		end = f.Offset + f.Size
	}
	c.Pattern += strings.Repeat("-", int(min(max(t.Size, end)-end, 1<<12)))
	return c
}

func (p *program) generate(language Language) ([]byte, error) {
	name := "main." + string(language) + ".tmpl"
	t, err := template.New(name).Funcs(literals).ParseFS(templates, name)
	if err != nil {
		return nil, err
	}
	var source bytes.Buffer
	if err := t.Execute(&source, p); err != nil || language == C {
		return source.Bytes(), err
	}
	return format.Source(source.Bytes())
}
