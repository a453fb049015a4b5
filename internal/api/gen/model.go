package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// model is the registry and the overlay combined.
type model struct {
	reg     *registry
	overlay overlay
	faults  []error

	constants []constant
	types     []*cType // in order of first use
	funcs     []*function
	queries   []query

	provisionals []provisional
}

type constant struct {
	name, group string
	value       int64
}

func (c constant) isStatus() bool { return strings.HasPrefix(c.group, "ErrorCodes") }

type query struct {
	constant
	typ   *cType
	array bool
}

func buildModel(reg *registry, o overlay) (*model, error) {
	m := &model{reg: reg, overlay: o}
	m.readConstants()
	for _, line := range o["functions"] {
		if line[0] != strconv.Itoa(len(m.funcs)) {
			m.fail("%s must be numbered %d", line[1], len(m.funcs))
		}
		m.addFunction(line[1], line[2:])
	}
	m.readProvisionals()
	for _, c := range reg.Commands {
		if !slices.ContainsFunc(m.funcs, func(f *function) bool { return f.name == c.Proto.Name }) {
			m.fail("%s has no line under [functions]", c.Proto.Name)
		}
	}
	for _, line := range o["queries"] {
		name, array := strings.CutSuffix(line[0], "[]")
		for _, short := range line[1:] {
			m.queries = append(m.queries, query{m.constant("CL_" + short), m.typeNamed(name), array})
		}
	}
	slices.SortFunc(m.queries, func(a, b query) int { return cmp.Compare(a.value, b.value) })
	return m, errors.Join(m.faults...)
}

// fail notes a fault and lets the work go on, so that one run lists them all.
func (m *model) fail(format string, args ...any) {
	m.faults = append(m.faults, fmt.Errorf(format, args...))
}

func (m *model) constant(name string) constant {
	i := slices.IndexFunc(m.constants, func(c constant) bool { return c.name == name })
	if i < 0 {
		m.fail("no constant %s", name)
		return constant{}
	}
	return m.constants[i]
}

func (m *model) readConstants() {
	for _, group := range m.reg.Enums {
		if group.Name == "Constants" {
			continue // the limits of C's numeric types, which package math has
		}
		for _, e := range group.Values {
			expression := e.Value
			if e.BitPos != "" {
				expression = "1 << " + e.BitPos
			}
			m.constants = append(m.constants, constant{e.Name, group.Name, m.evaluate(expression)})
		}
	}
	for _, line := range m.overlay["constants"] {
		m.constants = append(m.constants, constant{line[0], "enums.overlay", m.evaluate(line[1])})
	}
}

// evaluate computes the few forms of C expression that the registry uses.
func (m *model) evaluate(expression string) int64 {
	expression = strings.Trim(expression, "() ")
	if strings.HasPrefix(expression, "cl_") {
		_, expression, _ = strings.Cut(expression, ")") // a cast
	}
	if a, b, ok := strings.Cut(expression, "<<"); ok {
		return m.evaluate(a) << m.evaluate(b)
	}
	if a, b, ok := strings.Cut(expression, " - "); ok {
		return m.evaluate(a) - m.evaluate(b)
	}
	if expression == "SIZE_MAX" {
		return -1
	}
	if value, err := strconv.ParseInt(expression, 0, 64); err == nil {
		return value
	}
	return m.constant(expression).value
}

// distinct sorts constants by value and keeps the shortest name of each, which is the core one.
func distinct(constants []constant) []constant {
	slices.SortStableFunc(constants, func(a, b constant) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(len(a.name), len(b.name)))
	})
	return slices.CompactFunc(constants, func(a, b constant) bool { return a.value == b.value })
}

func (m *model) constantsWhere(keep func(constant) bool) []constant {
	return distinct(slices.DeleteFunc(slices.Clone(m.constants), func(c constant) bool { return !keep(c) }))
}
