package main

import (
	"cmp"
	"strconv"
	"strings"
)

func emitFuncs(m *model, out *source) {
	out.line("package api\n\n// The entry points.\nconst (")
	for id, f := range m.funcs {
		out.line("%s ID = %d", f.goName(), id)
	}
	out.line(")\n\n// NumFuncs is the number of entry points.\nconst NumFuncs = %d\n", len(m.funcs))
	out.line("// Funcs describes each entry point.\nvar Funcs = [NumFuncs]Func{")
	for _, f := range m.funcs {
		var peers, lists, inputs, outputs, narrow uint16
		for i, p := range f.params {
			for set, member := range map[*uint16]bool{
				&peers:   p.holdsHandle() && i != f.route && p.shape == "Value",
				&lists:   p.holdsHandle() && p.shape != "Value",
				&inputs:  p.reads,
				&outputs: p.writes,
				&narrow:  p.shape == "Value" && p.typ.size == 4,
			} {
				if member {
					*set |= 1 << i
				}
			}
		}
		creates := "NoObject"
		if f.result != nil {
			creates = cmp.Or(f.result.object, creates)
		}
		out.line("%s: {\nName: %q, Since: %s, Extension: %q, Traits: %s,", f.goName(), f.name,
			strings.ReplaceAll(f.version, ".", "")+"0", f.extension, cmp.Or(strings.Join(f.traits, "|"), "0"))
		out.line("Returns: %s, Creates: %s, Errcode: %d, Route: %d, Moves: Transfer{%s, %d, %d},",
			f.returns, creates, f.errcode, f.route, f.direction, f.extent, f.image)
		if f.until != 0 {
			out.line("Until: %#x,", f.until)
		}
		if f.alsoIn != "" {
			out.line("AlsoIn: %q,", f.alsoIn)
		}
		event, blocking, host := f.commandParams()
		out.line("Event: %d, Blocking: %d, Host: %d, Freed: %d,", event, blocking, host, f.freed)
		out.line("Peers: %#b, Lists: %#b, Inputs: %#b, Outputs: %#b, Narrow: %#b,\nParams: []Param{", peers, lists, inputs, outputs, narrow)
		for _, p := range f.params {
			out.line("{%q, %s, %s, %s, %s, %d, %d, %d, %d, %d, %t, %t},", p.Name, p.invalid, p.typ.constName(),
				p.shape, p.object, p.typ.size, p.fixed, p.count, p.other, p.query, p.isNew, p.optional)
		}
		out.line("},\n},")
	}
	out.line("}")
	emitProvisionals(m, out)
}

func (t *cType) constName() string {
	return "T_" + strings.NewReplacer(" ", "_", "*", "_pointer").Replace(t.name)
}

func emitTypes(m *model, out *source) {
	out.line("package api\n\n// The types.\nconst (")
	for _, t := range m.types {
		out.line("%s TypeID = %d", t.constName(), t.id)
	}
	out.line(")\n\n// Types describes each type.\nvar Types = [...]Type{")
	for _, t := range m.types {
		out.line("%s: {\nName: %q, Class: %s, Size: %d, Object: %s,", t.constName(), t.name, t.class, t.size, cmp.Or(t.object, "NoObject"))
		if len(t.names) > 0 {
			emitNames(out, "Names: []Constant", t.names, ",")
		}
		if t.fields != nil {
			out.line("Fields: []Field{")
			for _, f := range t.fields {
				out.line("{%q, %s, %d, %d},", f.name, f.typ.constName(), f.offset, f.len)
			}
			out.line("},")
		}
		out.line("},")
	}
	out.line("}\n\nvar queries = [...]Query{")
	for _, q := range m.queries {
		out.line("{%s, %s, %t, %t, %d},", q.name, q.typ.constName(), q.array, q.typ.class == "Char", q.typ.size)
	}
	out.line("}\n")
	emitNames(out, "var statusNames = [...]Constant", m.constantsWhere(constant.isStatus), "\n")
	emitNames(out, "var constantNames = [...]Constant", m.constantsWhere(func(c constant) bool {
		return c.value >= firstDistinctValue && (strings.HasPrefix(c.group, "enums.") || strings.HasSuffix(c.group, "_info"))
	}), "\n")
}

func emitNames(out *source, start string, names []constant, end string) {
	out.line("%s{", start)
	for _, c := range names {
		out.line("{%s, %q},", c.literal(), c.name)
	}
	out.line("}%s", end)
}

func (c constant) literal() string {
	if c.value < 10 {
		return strconv.FormatInt(c.value, 10)
	}
	return "0x" + strings.ToUpper(strconv.FormatInt(c.value, 16))
}

func emitConstants(m *model, out *source, pkg string) {
	out.line("package %s\n\n// The status codes. Each is an error that errors.Is can match.\nconst (", pkg)
	for _, c := range m.constants {
		if c.isStatus() {
			out.line("%s Status = %d", c.name, c.value)
		}
	}
	out.line(")\n\n// The other constants are untyped, so that they fit wherever they do in C.\nconst (")
	for _, c := range m.constants {
		switch {
		case c.isStatus():
		case c.value == -1 && c.group != "cl_build_status": // all bits set, in an unsigned type
			out.line("%s = 1<<64 - 1", c.name)
		default:
			out.line("%s = %s", c.name, c.literal())
		}
	}
	out.line(")")
}
