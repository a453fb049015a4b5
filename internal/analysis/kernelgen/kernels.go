package kernelgen

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
)

// method launches a kernel.
type method struct {
	clc.Kernel
	name                  string
	program               int
	parameters, arguments string // each begins with a comma
}

func (g *generator) methods(sources []*source) (all []method, err error) {
	names, places := scope{"Close": true, "Kernel": true}, map[string]clc.Place{}
	for program, s := range sources {
		for _, k := range s.Kernels {
			if other, twice := places[k.Name]; twice {
				return nil, fmt.Errorf("%s: the kernel %q is also at %s: rename one, or name each file once", g.files.place(k.Place), k.Name, g.files.place(other))
			}
			m, taken := method{Kernel: k, name: names.take(exported(k.Name), "%Async"), program: program}, scope{"k": true, "q": true, "grid": true, "cl": true}
			for _, p := range k.Parameters {
				kind, failure := g.parameterType(p, k.Name+"_"+p.Name)
				if failure != nil {
					err = errors.Join(err, fmt.Errorf("%s: in the parameter %q of the kernel %q, Go cannot express %w", g.files.place(k.Place), p.Name, k.Name, failure))
				}
				name := taken.take(parameterName(p.Name))
				m.parameters, m.arguments = m.parameters+", "+name+" "+kind, m.arguments+", "+name
			}
			places[k.Name], all = k.Place, append(all, m)
		}
	}
	return all, err
}

func (g *generator) parameterType(p clc.Parameter, hint string) (string, error) {
	switch t := p.Type; {
	case p.IsLocal:
		return "cl.LocalMemory", nil
	case t.Kind == clc.Image:
		return "cl.AnyImage", nil
	case t.Kind == clc.Sampler:
		return "*cl.Sampler", nil
	case t.Kind == clc.Pointer && t.Element.Kind == clc.Void:
		return "*cl.Buffer[byte]", nil
	case t.Kind == clc.Pointer:
		inGo, err := g.goTypeOf(t.Element, hint)
		return "*cl.Buffer[" + inGo.name + "]", err
	}
	inGo, err := g.goTypeOf(p.Type, hint)
	return inGo.name, err
}

// common takes the type, its builder, the variable with the sources, the number of kernels, and the names of each program's.
const common = `// %[1]s launches the kernels. Its methods may be called from many goroutines.
type %[1]s struct {
	scope   *cl.Context
	kernels [%[4]d]*cl.Kernel
}

// %[2]s compiles the sources for a context. A flag that changes a type or a constant does not change it here.
func %[2]s(c *cl.Context, options ...cl.BuildOption) (*%[1]s, error) {
	k, next := &%[1]s{scope: c.Scope()}, 0
	for i, names := range [...][]string{%[5]s} {
		program, err := k.scope.Build(%[3]s[i], options...)
		for j := 0; j < len(names) && err == nil; j, next = j+1, next+1 {
			k.kernels[next], err = program.Kernel(names[j])
		}
		if err != nil {
			return nil, errors.Join(err, k.Close())
		}
	}
	return k, nil
}

// Kernel returns the kernel with a name as the source spells it, or nil.
func (k *%[1]s) Kernel(name string) *cl.Kernel {
	for _, kernel := range k.kernels {
		if kernel.Name() == name {
			return kernel
		}
	}
	return nil
}

// Close releases the kernels. Closing their context does that too.
func (k *%[1]s) Close() error { return k.scope.Close() }

`

// launchers takes the type, the method, its parameters, its arguments, and the kernel's index.
const launchers = `func (k *%[1]s) %[2]s(q *cl.Queue, grid cl.Range%[3]s) error {
	return q.Launch(k.kernels[%[5]d], grid%[4]s)
}

// %[2]sAsync is %[2]s with an event.
func (k *%[1]s) %[2]sAsync(q *cl.Queue, grid cl.Range%[3]s) (*cl.Event, error) {
	return q.LaunchAsync(k.kernels[%[5]d], grid%[4]s)
}

`

func (g *generator) writeKernels(out *strings.Builder, sources []*source, methods []method) {
	names := make([]string, len(sources))
	for _, m := range methods {
		names[m.program] += strconv.Quote(m.Name) + ", "
	}
	fmt.Fprintf(out, common, g.Name, g.builderName(), g.sourcesName(), len(methods), "{"+strings.Join(names, "}, {")+"}")
	for i, m := range methods {
		out.WriteString(doc(fmt.Sprintf("%s launches %s.", m.name, m.Name), g.files.above(m.Place)))
		fmt.Fprintf(out, launchers, g.Name, m.name, m.parameters, m.arguments, i)
	}
}
