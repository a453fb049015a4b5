package main

import (
	"fmt"
	"slices"
	"strings"
)

// provisional is a line of the overlay's [provisional] section.
type provisional struct {
	name           string
	oldest, newest uint32
	family         int
}

// lastMinorAndPatch sets every bit of a cl_version below the major number.
const lastMinorAndPatch = 1<<22 - 1

// revision packs MAJOR.MINOR.PATCH as a cl_version. MAJOR.x is the last revision with that major number.
func (m *model) revision(text string) uint32 {
	var major, minor, patch uint32
	if _, err := fmt.Sscanf(text, "%d.x", &major); err == nil {
		return major<<22 | lastMinorAndPatch
	}
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch); err != nil {
		m.fail("%q is no revision: write MAJOR.MINOR.PATCH", text)
	}
	return major<<22 | minor<<12 | patch
}

func (m *model) findProvisional(name string) int {
	return slices.IndexFunc(m.provisionals, func(p provisional) bool { return p.name == name })
}

// readProvisionals reads the [provisional] section, and checks that it keeps up with the registry.
func (m *model) readProvisionals() {
	for _, line := range m.overlay["provisional"] {
		if len(line) < 3 {
			m.fail("%s needs its oldest and newest revision", line[0])
			continue
		}
		p := provisional{line[0], m.revision(line[1]), m.revision(line[2]), len(m.provisionals)}
		if len(line) > 3 {
			if p.family = m.findProvisional(line[3]); p.family == none {
				m.fail("%s builds on %s, which must come before it", line[0], line[3])
			}
		}
		m.provisionals = append(m.provisionals, p)
	}
	for _, e := range m.reg.Extensions {
		hasFunctions := slices.ContainsFunc(m.funcs, func(f *function) bool { return f.extension == e.Name })
		switch i := m.findProvisional(e.Name); {
		case i == none && e.Experimental && hasFunctions:
			m.fail("%s is experimental: give it a line under [provisional]", e.Name)
		case i != none && m.revision(e.Revision) > m.provisionals[i].newest:
			m.fail("the registry has %s %s: add the former signatures of the functions that changed, and update [provisional]", e.Name, e.Revision)
		}
	}
}

// addFormer adds a signature that a function had before some revision of its extension. The line
// says how it differs from the function's current one, whose annotations hold for it too.
func (m *model) addFormer(name, until string, changes []string) {
	current := slices.IndexFunc(m.funcs, func(f *function) bool { return f.name == name })
	c, ok := m.command(name)
	if !ok || current == none {
		m.fail("%s has a former signature and no current one", name)
		return
	}
	annotations := slices.Clone(m.overlay["functions"][current][2:])
	c.Params = slices.Clone(c.Params)
	for _, change := range changes {
		switch key, param, _ := strings.Cut(change, "="); key {
		case "without":
			m.paramIndex(m.funcs[current], param)
			c.Params = slices.DeleteFunc(c.Params, func(d declaration) bool { return d.Name == param })
			annotations = slices.DeleteFunc(annotations, func(a string) bool { return strings.HasPrefix(a, param+"=") })
		case "with":
			c.Params = append(c.Params, declaration{Type: "void", Name: param, Markup: "void*"})
		default:
			m.fail("%s: unknown change %q", name, change)
		}
	}
	f := m.addCommand(c, annotations)
	f.until, f.suffix = m.revision(until), "_before_"+strings.ReplaceAll(until, ".", "_")
	m.funcs[current].changed = true
}

func emitProvisionals(m *model, out *source) {
	out.line("\n// Provisionals lists the extensions whose signatures depend on their revision.\nvar Provisionals = [...]Provisional{")
	for _, p := range m.provisionals {
		out.line("{%q, %#x, %#x, %d},", p.name, p.oldest, p.newest, p.family)
	}
	out.line("}")
}
