package cl

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/loader"
)

// parameter is one of a kernel's parameters: the last argument that it was given, and its declaration.
type parameter struct {
	typeWord uintptr // identifies the Go type of that argument
	class    class
	size     int                  // of a value in Go
	value    []uint64             // where C reads it
	image    loader.MemObjectType // the kind of image that was last accepted
	local    LocalMemory
	accepted map[reflect.Type]bool // the structs whose layout has been checked

	name, typeName string
	space          uint32 // the address space, or 0 if the driver does not provide the declaration
}

// describe asks the driver for the declaration of parameter i, and reports whether it answers.
func (p *parameter) describe(kernel loader.Kernel, i int) bool {
	about := func(name uintptr) query {
		return newQuery(api.GetKernelArgInfo, uintptr(kernel), uintptr(i), name).optional()
	}
	space, err := queryValue[uint32](about(loader.CL_KERNEL_ARG_ADDRESS_QUALIFIER))
	if err != nil {
		return false
	}
	p.name, _ = about(loader.CL_KERNEL_ARG_NAME).text()
	if p.typeName, _ = about(loader.CL_KERNEL_ARG_TYPE_NAME).text(); p.typeName != "" {
		p.space = space
	}
	return true
}

func (p *parameter) declaration() string {
	if p.space == 0 {
		return ""
	}
	return fmt.Sprintf(" (%s %s)", p.typeName, p.name)
}

// number is a scalar or vector type, in Go or in OpenCL C.
type number struct {
	float       bool
	size, width int
}

var numbers = map[string]number{
	"char": {false, 1, 1}, "short": {false, 2, 1}, "int": {false, 4, 1}, "long": {false, 8, 1},
	"half": {false, 2, 1}, "float": {true, 4, 1}, "double": {true, 8, 1}, // Go holds a half in a uint16
}

// declaredNumber parses the name of an OpenCL C type. It ignores signedness, which does not change the bits.
func declaredNumber(name string) (number, bool) {
	name = strings.TrimPrefix(strings.TrimPrefix(strings.TrimRight(name, "* "), "unsigned "), "u")
	scalar := strings.TrimRight(name, "0123456789")
	n, ok := numbers[scalar]
	if width, err := strconv.Atoi(name[len(scalar):]); err == nil {
		n.width = width
	}
	return n, ok
}

func goNumber(t reflect.Type) (number, bool) {
	switch kind := t.Kind(); kind {
	case reflect.Array:
		n, ok := goNumber(t.Elem())
		n.width *= t.Len()
		return n, ok
	case reflect.Complex64, reflect.Complex128:
		return number{true, int(t.Size()) / 2, 2}, true
	default:
		return number{kind == reflect.Float32 || kind == reflect.Float64, int(t.Size()), 1}, kind != reflect.Struct
	}
}

func (n number) inGo() string {
	name := fmt.Sprint(map[bool]string{true: "float", false: "int"}[n.float], 8*n.size)
	if n.width > 1 {
		return fmt.Sprintf("[%d]%s", n.stored(), name)
	}
	return name
}

// stored returns the number of components that a vector takes in memory.
func (n number) stored() int {
	if n.width == 3 {
		return 4
	}
	return n.width
}

// wanted returns the class of argument that the declaration calls for, and a hint for an error.
// It returns 0 if the declaration is unknown.
func (p *parameter) wanted() (class, string) {
	_, isNumber := declaredNumber(p.typeName)
	switch {
	case p.space == 0:
		return 0, ""
	case p.space == loader.CL_KERNEL_ARG_ADDRESS_LOCAL:
		return asLocal, "cl.Local[T](n)"
	case p.namesImage():
		return asImage, "a *cl.Image"
	case p.typeName == "sampler_t":
		return asSampler, "a *cl.Sampler"
	case strings.HasSuffix(p.typeName, "*") || p.space != loader.CL_KERNEL_ARG_ADDRESS_PRIVATE:
		return asBuffer, "a *cl.Buffer, or nil"
	case isNumber:
		n, _ := declaredNumber(p.typeName)
		return byValue, n.inGo()
	}
	return byValue, "a value"
}

// check compares an argument of type t with the declaration, and returns the size to pass to clSetKernelArg.
func (p *parameter) check(given class, t, element reflect.Type) (int, error) {
	mismatch := func(hint string) (int, error) {
		return 0, fmt.Errorf("it is given %v: pass %s: %w", t, hint, loader.CL_INVALID_ARG_VALUE)
	}
	wanted, hint := p.wanted()
	declared, isNumber := declaredNumber(p.typeName)
	if given == byValue {
		if err := checkPlain(t); err != nil {
			return 0, fmt.Errorf("it cannot be given %s, because %w: %w", t, err, loader.CL_INVALID_ARG_VALUE)
		}
	}
	// A typedef may stand for an image, which is global, or for a sampler, which is private.
	hidden := !isNumber && !strings.HasSuffix(p.typeName, "*") && (wanted == asBuffer && given == asImage || wanted == byValue && given == asSampler)
	switch {
	case wanted != 0 && given != wanted && (given != asShared || wanted != asBuffer) && !hidden:
		return mismatch(hint)
	case given == byValue && isNumber:
		n, ok := goNumber(t)
		size := declared.size * declared.stored()
		if ok && (n.float != declared.float || n.size != declared.size || n.stored() != declared.stored()) || !ok && int(t.Size()) != size {
			return mismatch(hint)
		}
		return size, nil
	case given == byValue:
		return int(t.Size()), nil
	case element != nil && isNumber && declared.size > 1: // a pointer to char may point at anything
		n, ok := goNumber(element)
		if ok && (n.float != declared.float || n.size != declared.size || n.width == 3 && declared.width == 3) {
			return mismatch(fmt.Sprintf("a buffer of %s, or cl.View of this one", declared.inGo()))
		}
	}
	return 8, nil
}

func (p *parameter) checkImage(m *memory) error {
	if m.image == p.image {
		return nil
	}
	if kind := imageKinds[m.image].declared; p.typeName != kind && p.namesImage() {
		return fmt.Errorf("it is given an %s: %w", kind, loader.CL_INVALID_ARG_VALUE)
	}
	p.image = m.image
	return nil
}

func (p *parameter) namesImage() bool {
	return strings.HasPrefix(p.typeName, "image") && strings.HasSuffix(p.typeName, "_t")
}
