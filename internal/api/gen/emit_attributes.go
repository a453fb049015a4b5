package main

import (
	"slices"
	"strings"
)

func emitAttributes(m *model, out *source) {
	out.line("package api\n\n// Attributes lists the queries about platforms and devices: those of each version, then those of extensions.")
	out.line("var Attributes = [...]Attribute{")
	emit := func(name, version, extension string) {
		prefix, _, _ := strings.Cut(strings.TrimPrefix(name, "CL_"), "_")
		of := map[string]string{"PLATFORM": "Platform", "DEVICE": "Device", "DRIVER": "Device"}[prefix]
		if of != "" && slices.ContainsFunc(m.queries, func(q query) bool { return q.value >= firstDistinctValue && q.value == m.constant(name).value }) {
			out.line("{%s, %s, %q, %s0, %q},", of, name, name, strings.ReplaceAll(version, ".", ""), extension)
		}
	}
	for _, p := range m.reg.Features {
		for _, name := range p.constants() {
			emit(name, p.Number, "")
		}
	}
	for _, p := range m.reg.Extensions {
		for _, name := range p.constants() {
			emit(name, "", p.Name)
		}
	}
	for _, line := range m.overlay["constants"] {
		for _, extension := range line[2:] {
			emit(line[0], "", extension)
		}
	}
	out.line("}")
}

func (p provider) constants() (names []string) {
	for _, r := range p.Requires {
		for _, e := range r.Enums {
			names = append(names, e.Name)
		}
	}
	return names
}
