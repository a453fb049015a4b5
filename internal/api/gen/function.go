package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const none = -1

// function is an entry point. Its strings are the names of package api's constants.
type function struct {
	name, version, extension string
	result                   *cType // nil for a status or for nothing
	returns                  string
	params                   []*param
	traits                   []string
	manual                   bool
	route, errcode, freed    int
	direction                string
	extent, image            int
	alsoIn                   string // a second extension that provides it

	changed bool   // it has a former signature
	until   uint32 // of a former signature: the revision that replaced it
	suffix  string // tells the Go name of a former signature from that of the current one
}

type param struct {
	declaration
	typ                            *cType
	shape, object, invalid         string
	optional, reads, writes, isNew bool
	fixed, count, other, query     int
}

func (f *function) has(trait string) bool { return slices.Contains(f.traits, trait) }
func (f *function) goName() string        { return strings.TrimPrefix(f.name, "cl") + f.suffix }

// inLoader reports whether package loader has a function for it.
func (f *function) inLoader() bool { return !f.has("Private") && f.until == 0 }

func (f *function) find(name string) int {
	return slices.IndexFunc(f.params, func(p *param) bool { return p.Name == name })
}

// commandParams returns the indexes of an enqueue's event, of its blocking flag, and of a transfer's host pointer.
func (f *function) commandParams() (event, blocking, host int) {
	event, host = none, none
	if len(f.params) > 0 && f.params[0].object == "Queue" && f.params[0].shape == "Value" || f.name == "clEnqueueCommandBufferKHR" {
		event = slices.IndexFunc(f.params, func(p *param) bool { return p.isNew && p.object == "Event" })
	}
	if f.direction == "Read" || f.direction == "Write" {
		host = max(f.find("ptr"), f.find("host_ptr"))
	}
	return event, slices.IndexFunc(f.params, func(p *param) bool { return strings.HasPrefix(p.Name, "blocking") }), host
}

func (m *model) paramIndex(f *function, name string) int {
	i := f.find(name)
	if i == none && name != "" {
		m.fail("%s has no parameter %s", f.name, name)
	}
	return i
}

func (m *model) command(name string) (command, bool) {
	i := slices.IndexFunc(m.reg.Commands, func(c command) bool { return c.Proto.Name == name })
	if i == none {
		m.fail("%s is not in the registry", name)
		return command{}, false
	}
	return m.reg.Commands[i], true
}

// addFunction adds a line of the overlay's [functions] section.
func (m *model) addFunction(name string, annotations []string) {
	if len(annotations) > 0 && strings.HasPrefix(annotations[0], "until=") {
		m.addFormer(name, strings.TrimPrefix(annotations[0], "until="), annotations[1:])
	} else if c, ok := m.command(name); ok {
		m.addCommand(c, annotations)
	}
}

func (m *model) addCommand(c command, annotations []string) *function {
	name := c.Proto.Name
	f := &function{name: name, route: none, freed: none, direction: "NoTransfer", extent: none, image: none}
	m.funcs = append(m.funcs, f)
	m.findProvider(f)
	switch {
	case c.Proto.pointerDepth() > 0:
		f.returns, f.result = "ReturnsValue", m.typeNamed("void*")
	case c.Proto.Type == "void":
		f.returns = "ReturnsNothing"
	case c.Proto.Type == "cl_int":
		f.returns = "ReturnsStatus"
	default:
		f.returns, f.result = "ReturnsValue", m.typeNamed(c.Proto.Type)
	}
	for _, d := range c.Params {
		f.params = append(f.params, &param{declaration: d, shape: "Value", object: "NoObject", invalid: "0", count: none, other: none, query: none})
	}
	f.errcode = f.find("errcode_ret")

	rules := m.annotate(f, annotations)
	for i, p := range f.params {
		m.classify(f, p, cmp.Or(rules[p.Name], strings.Join(m.overlay.lookup("pointers", p.Name), "")))
		if f.route == none && p.holdsHandle() {
			f.route = i
		}
	}
	if f.route == none && !f.has("Local") && !f.has("Private") {
		m.fail("%s has no handle to route it by: mark it local or private", name)
	}
	f.deriveTraits()
	return f
}

func (m *model) findProvider(f *function) {
	for _, p := range slices.Concat(m.reg.Features, m.reg.Extensions) {
		for _, r := range p.Requires {
			if slices.Contains(r.Commands, named{f.name}) {
				if f.version = p.Number; f.version == "" {
					f.extension = p.Name
				}
				return
			}
		}
	}
}

// annotate applies the rest of a function's line, and returns the rules that it has for pointers.
func (m *model) annotate(f *function, annotations []string) map[string]string {
	rules := map[string]string{}
	for _, a := range annotations {
		key, value, _ := strings.Cut(a, "=")
		switch key {
		case "local", "private", "retains", "releases", "launches", "signals", "describe", "waits", "marker", "allocates", "builds":
			f.traits = append(f.traits, exportedName(key))
		case "sets":
			f.traits = append(f.traits, "SetsArgument")
		case "frees":
			f.traits, f.freed = append(f.traits, "Frees"), m.paramIndex(f, value)
		case "also":
			f.alsoIn = value
		case "manual":
			f.manual = true
		case "optional":
			if i := m.paramIndex(f, value); i != none {
				f.params[i].optional = true
			}
		case "route":
			f.route = m.paramIndex(f, value)
		case "moves":
			parts := strings.Split(value+"::", ":")
			f.direction, f.extent, f.image = exportedName(parts[0]), m.paramIndex(f, parts[1]), m.paramIndex(f, parts[2])
		default:
			if f.find(key) == none {
				m.fail("%s: unknown annotation %q", f.name, a)
			}
			rules[key] = value
		}
	}
	return rules
}

func (m *model) classify(f *function, p *param, rule string) {
	depth := p.pointerDepth()
	switch {
	case p.isCallback():
		p.typ = m.typeNamed("void*")
	case depth == 0 && slices.Contains([]string{"execution_status", "command_exec_callback_type"}, p.Name):
		p.typ = m.typeNamed("execution_status")
	case depth == 0:
		p.typ = m.typeNamed(p.Type)
	case depth == 1 && p.Type == "char":
		p.typ, p.shape, p.reads = m.typeNamed("char"), "String", true
	case rule != "":
		m.applyRule(f, p, rule)
	case p.Name == "errcode_ret" || p.Type == "void" || !strings.HasPrefix(p.Type, "cl_") && p.Type != "size_t" || p.Type == "cl_icd_dispatch":
		p.typ = m.typeNamed("void*")
	default:
		p.typ, p.shape, p.reads = m.typeNamed(p.Type), "Properties", true
		if p.typ.class != "Property" {
			m.fail("%s: no rule for the pointer %s", f.name, p.Name)
		}
	}

	holder := p.typ
	switch {
	case p.Type == "cl_context_properties":
		holder = m.typeNamed("cl_platform_id")
	case p.Type == "cl_image_desc" || p.shape == "Argument":
		holder = m.typeNamed("cl_mem")
	}
	if holder.object != "" {
		p.object = holder.object
		p.invalid = cmp.Or(strings.Join(m.overlay.lookup("invalid", p.Name), ""), holder.invalid)
	}
}

func (m *model) applyRule(f *function, p *param, rule string) {
	rule, element, _ := strings.Cut(rule, "@")
	parts := strings.Split(rule+"::", ":")
	kind, count := parts[0], parts[1]
	switch {
	case kind == "strings":
		element = "char"
	case p.pointerDepth() > 1:
		element = "void*"
	case p.Name == "binary_status":
		element = "status"
	}
	p.typ = m.typeNamed(cmp.Or(element, p.Type))
	p.isNew = kind == "new"
	p.writes = kind == "out" || p.isNew
	p.reads = !p.writes
	p.shape = map[string]string{"in": "Array", "out": "Array", "new": "Array", "argument": "Argument", "strings": "Strings"}[kind]
	if p.shape == "" {
		m.fail("%s: unknown rule %q", f.name, rule)
	}
	if count == "" {
		p.shape, count = "One", "1"
	}
	var err error
	if p.fixed, err = strconv.Atoi(count); err != nil {
		name, most, _ := strings.Cut(count, "<=")
		p.count = m.paramIndex(f, name)
		p.fixed, _ = strconv.Atoi(most)
	}
	p.other = m.paramIndex(f, parts[2])
	if p.Name == "param_value" {
		p.query = m.paramIndex(f, "param_name")
	}
}

func (p *param) holdsHandle() bool { return p.object != "NoObject" && !p.writes }

// These repeat api.Object's methods, because the generator must build when its output does not.
func dispatchable(object string) bool {
	return slices.Contains(strings.Fields("Device Context Queue Mem Program Kernel Event Sampler"), object)
}

func tracked(object string) bool {
	return !slices.Contains(strings.Fields("NoObject Platform Device Context Program Kernel Event"), cmp.Or(object, "NoObject"))
}

func (f *function) deriveTraits() {
	if strings.HasPrefix(f.name, "clEnqueue") {
		f.traits = append(f.traits, "Enqueues")
	}
	if f.result != nil && tracked(f.result.object) ||
		(f.has("Retains") || f.has("Releases")) && tracked(f.params[0].object) ||
		slices.ContainsFunc(f.params, func(p *param) bool { return p.isNew && tracked(p.object) }) {
		f.traits = append(f.traits, "Tracks")
	}
	if f.route == 0 && f.params[0].shape == "Value" && dispatchable(f.params[0].object) &&
		!f.has("Tracks") && !f.has("Signals") && !f.has("Private") && (f.returns == "ReturnsStatus" || f.errcode != none) {
		f.traits = append(f.traits, "Direct")
	}
}
