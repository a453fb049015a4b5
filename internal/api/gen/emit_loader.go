package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const module = "github.com/cleat-cl/cleat"

// public reports whether package loader declares the type. Other APIs' types appear as plain numbers.
func (t *cType) public() bool {
	return t.goBase != "" && strings.HasPrefix(t.name, "cl_") && !strings.HasPrefix(t.name, "cl_GL")
}

func (t *cType) loaderName() string {
	switch {
	case t.public() || t.goBase == "":
		return t.goName
	case t.class == "Address":
		return "ForeignHandle"
	}
	return t.goBase
}

func emitLoaderTypes(m *model, out *source) {
	out.line("package loader\n\nimport (\n\"structs\"\n\"unsafe\"\n)\n")
	for _, t := range m.types {
		if !t.public() {
			continue
		}
		out.line("// %s is %s.", t.goName, t.name)
		if t.class != "Struct" {
			out.line("type %s %s\n", t.goName, t.goBase)
			continue
		}
		out.line("type %s struct {\n_ structs.HostLayout", t.goName)
		for _, f := range t.fields {
			array := ""
			if f.len > 0 {
				array = fmt.Sprintf("[%d]", f.len)
			}
			out.line("%s %s%s", exportedName(f.name), array, f.typ.loaderName())
		}
		out.line("}\n")
	}
}

func emitLoaderFuncs(m *model, out *source) {
	out.line("package loader\n\nimport (\n\"unsafe\"\n")
	out.line("%q\n%q\n%q\n%q\n)\n", module+"/internal/api", module+"/internal/ccall", module+"/internal/core/dispatch", module+"/internal/invoke")
	for _, f := range m.funcs {
		if !f.manual && !f.has("Local") && f.inLoader() {
			m.emitLoaderFunc(f, out)
		}
	}
}

func (m *model) emitLoaderFunc(f *function, out *source) {
	var params, before, args, after []string
	for i, p := range f.params {
		name, goType := localName(p.Name), "unsafe.Pointer"
		arg := "uintptr(" + name + ")"
		switch {
		case i == f.errcode:
			args = append(args, "0")
			continue
		case p.isCallback():
			var adapter string
			goType, adapter = m.callback(p, name)
			arg = "callback.Function"
			before = append(before, "var callback ccall.Callback\nif "+name+" != nil {\n"+adapter+"\n}")
			after = append(after, fmt.Sprintf("invoke.SettleCallback(api.%s, callback, frame.Result, err)", f.goName()))
		case p.Name == "user_data":
			arg = "callback.Key"
		case p.shape == "String":
			goType, arg = "string", name+"C.Address()"
			before = append(before, name+"C := ccall.NewString("+name+")")
			after = append(after, name+"C.Free()")
		case p.pointerDepth() == 0:
			goType = p.typ.loaderName()
			if p.typ.size == 4 {
				arg = "uintptr(uint32(" + name + "))"
			}
		default:
			pointer := name
			if goType = m.pointerType(p.declaration, p.typ); goType != "unsafe.Pointer" {
				pointer = "unsafe.Pointer(" + name + ")"
			}
			arg = "uintptr(" + pointer + ")"
			after = append(after, "ccall.Keep("+pointer+")")
		}
		params, args = append(params, name+" "+goType), append(args, arg)
	}

	results, values := "error", "err"
	if f.result != nil {
		results, values = "("+f.result.loaderName()+", error)", f.result.loaderName()+"(frame.Result), err"
		if f.result.object == "" {
			values = "frame.Pointer(), err"
		}
	}
	out.line("// %s calls %s (%s).", f.goName(), f.name, cmp.Or(f.extension, "OpenCL "+f.version))
	if f.changed {
		out.line("// The function has changed between revisions of the extension: see the package's documentation.")
	}
	out.line("func %s(%s) %s {", f.goName(), strings.Join(params, ", "), results)
	out.line("%s", strings.Join(slices.Concat(before, []string{
		"var frame ccall.Frame",
		fmt.Sprintf("%s = %s", argumentSlots(len(args)), strings.Join(args, ", ")),
		callStatement(f),
	}, after), "\n"))
	out.line("return %s\n}\n", values)
}

// callStatement returns the code that makes the call. For the commonest kind of function it inlines the checks of
// invoke.Call, because reading them from the table at run time would make a call slower than one through cgo.
func callStatement(f *function) string {
	general := fmt.Sprintf("invoke.Call(api.%s, &frame)", f.goName())
	if f.changed {
		return fmt.Sprintf("err := invoke.CallRevised(api.%s, &frame)", f.goName())
	}
	if !f.has("Direct") || f.returns != "ReturnsStatus" {
		return "err := " + general
	}
	conditions := []string{fmt.Sprintf("invoke.Undisturbed(api.%s)", f.goName()), fmt.Sprintf("invoke.Aim(api.%s, &frame, dispatch.TableOf(frame.Args[0]))", f.goName())}
	for i, p := range f.params {
		switch {
		case i == f.route || !p.holdsHandle():
		case p.shape == "Value":
			conditions = append(conditions, fmt.Sprintf("dispatch.TableOf(frame.Args[%d]) == api.Word(frame.Args[0], 0)", i))
		case p.shape == "Argument":
			conditions = append(conditions, fmt.Sprintf("(frame.Args[%d] != 8 || invoke.Native(frame.Args[0], frame.Args[%d]))", p.count, i))
		default:
			conditions = append(conditions, fmt.Sprintf("frame.Args[%d] == 0", i))
		}
	}
	return fmt.Sprintf("var err error\nif %s {\nif status := frame.Status(%d); status != CL_SUCCESS {\nerr = invoke.Failure(api.%s, &frame.Args, status)\n}\n} else {\nerr = %s\n}",
		strings.Join(conditions, " && "), len(f.params), f.goName(), general)
}

// argumentSlots lists the frame's arguments, to be assigned one by one. A composite literal would be built elsewhere and copied.
func argumentSlots(n int) string {
	slots := make([]string, n)
	for i := range slots {
		slots[i] = fmt.Sprintf("frame.Args[%d]", i)
	}
	return strings.Join(slots, ", ")
}

func (m *model) pointerType(d declaration, element *cType) string {
	switch {
	case d.pointerDepth() > 1 && d.Type == "void":
		return "*unsafe.Pointer"
	case d.pointerDepth() > 1:
		return "**byte"
	case d.Type == "void" || element.name == "void*":
		return "unsafe.Pointer"
	}
	return "*" + element.loaderName()
}

// callback returns a callback's Go type, and the statement that registers it.
func (m *model) callback(p *param, name string) (goType, register string) {
	var params, args []string
	declared := p.callbackParams()
	for i, d := range declared {
		var goType, arg string
		switch {
		case d.Name == "user_data":
			goType, arg = "unsafe.Pointer", "userData"
		case d.Type == "char":
			goType, arg = "string", fmt.Sprintf("ccall.GoString(args[%d])", i)
		case d.pointerDepth() > 1:
			goType, arg = "*unsafe.Pointer", fmt.Sprintf("api.Pointer[unsafe.Pointer](args[%d])", i)
		case d.pointerDepth() > 0:
			goType, arg = "unsafe.Pointer", fmt.Sprintf("unsafe.Pointer(api.Pointer[byte](args[%d]))", i)
		default:
			goType = m.typeNamed(d.Type).loaderName()
			arg = fmt.Sprintf("%s(args[%d])", goType, i)
		}
		params, args = append(params, localName(d.Name)+" "+goType), append(args, arg)
	}
	lifetime := "Once"
	if declared[0].Type == "char" { // a context reports any number of errors
		lifetime = "Repeating"
	}
	return "func(" + strings.Join(params, ", ") + ")",
		fmt.Sprintf("callback = ccall.NewCallback(%d, ccall.%s, func(args ccall.CallbackArgs) {\n%s(%s)\n})",
			len(declared), lifetime, name, strings.Join(args, ", "))
}

func emitEntryPointList(m *model, out *source) {
	out.line("package calls\n\nimport (\n%q\n%q\n)\n", module+"/internal/api", module+"/loader")
	out.line("var loaderFuncs = map[api.ID]any{")
	for _, f := range m.funcs {
		if f.inLoader() {
			out.line("api.%s: loader.%[1]s,", f.goName())
		}
	}
	out.line("}")
}
