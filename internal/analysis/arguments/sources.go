package arguments

import (
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/include"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// sources finds the declaration of a kernel, where its driver does not tell it or has only a typedef's name.
type sources struct {
	programs model.Attachment[[]unit]
	parsed   map[[sha256.Size]byte][]clc.Kernel
}

// unit is one source as it was compiled.
type unit struct {
	source, options string
	headers         map[string]string // that clCompileProgram was given
}

// maxParsed is how many sources are remembered, for programs that make the same ones again and again.
const maxParsed = 256

func (s *sources) add(c *model.Call) {
	if c.Program() == nil {
		return
	}
	units := s.programs.Of(c.Program())
	switch {
	case c.ID == api.CreateProgramWithSource:
		*units = []unit{{source: c.Source()}}
	case c.ID == api.LinkProgram:
		for _, u := range c.Uses {
			if u.Kind == api.Program {
				*units = append(*units, *s.programs.Of(u.Object)...)
			}
		}
	case c.Is(api.Builds) && len(*units) == 1:
		*units = []unit{{(*units)[0].source, c.BuildOptions(), s.headersOf(c)}}
	}
}

func (s *sources) headersOf(c *model.Call) map[string]string {
	headers, names := map[string]string{}, c.Arg("header_include_names").Items()
	for _, u := range c.Uses {
		if header := *s.programs.Of(u.Object); u.Param.Name == "input_headers" && int(u.Element) < len(names) && len(header) == 1 {
			headers[names[u.Element].Text()] = header[0].source
		}
	}
	return headers
}

// declaration returns nil if the kernel's source is not at hand, or cannot be read.
func (s *sources) declaration(kernel *model.Object) []clc.Parameter {
	if kernel.Parent == nil {
		return nil
	}
	for _, u := range *s.programs.Of(kernel.Parent) {
		kernels := s.parse(u)
		if i := slices.IndexFunc(kernels, func(k clc.Kernel) bool { return k.Name == kernel.Name }); i >= 0 {
			return kernels[i].Parameters
		}
	}
	return nil
}

// parse takes the other headers from this machine's files.
func (s *sources) parse(u unit) []clc.Kernel {
	key := sha256.Sum256([]byte(u.options + "\x00" + u.source))
	if kernels, known := s.parsed[key]; known {
		return kernels
	}
	if s.parsed == nil || len(s.parsed) == maxParsed {
		s.parsed = map[[sha256.Size]byte][]clc.Kernel{}
	}
	onDisk := include.OnDisk(".", u.options)
	whole, _ := include.Flatten(strings.TrimPrefix(u.source, "\ufeff"), u.options, func(d include.Directive) (include.File, bool) {
		if text, given := u.headers[d.Name]; given {
			return include.File{Path: d.Name, Text: text}, true
		}
		return onDisk(d)
	})
	if s.parsed[key] = nil; whole != "" {
		if file, err := clc.Parse("source", whole, u.options); err == nil {
			s.parsed[key] = file.Kernels
		}
	}
	return s.parsed[key]
}
