package cl

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/loader"
)

// member is a field of a struct, at any depth.
type member struct {
	path   string // such as "Pos.X"
	offset uint64
	number number // unless it is a struct or an array
}

// sameName is equal for names that differ only as Go's and C's habits do.
func sameName(path string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "[0]", "").Replace(path))
}

// goMembers lists the fields of a type in their order, without blank ones. An array stands for its first element.
func goMembers(t reflect.Type, path string, offset uint64) (all []member) {
	for t.Kind() == reflect.Array {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		n, _ := goNumber(t)
		return []member{{path, offset, n}}
	}
	if path != "" {
		all, path = []member{{path: path, offset: offset}}, path+"."
	}
	for field := range t.Fields() {
		if field.Name != "_" && field.Type.Size() > 0 {
			all = append(all, goMembers(field.Type, path+field.Name, offset+uint64(field.Offset))...)
		}
	}
	return all
}

// deviceMembers is goMembers for a kernel's type. A vector's components count as its fields.
func deviceMembers(t *element.Type) (all []member) {
	seen := map[string]bool{}
	for _, f := range t.Fields {
		name, _, isUnknown := strings.Cut(strings.ReplaceAll(f.Name, "[0]", ""), ",")
		if name == "" || strings.Contains(name, "[") {
			continue
		}
		steps := strings.Split(name[1:], ".")
		for i := range steps {
			m := member{path: strings.Join(steps[:i+1], "."), offset: f.Offset}
			if i == len(steps)-1 && !isUnknown {
				m.number = number{f.Kind == element.Float && f.Size > 2, int(f.Size), 1}
			}
			if !seen[m.path] {
				seen[m.path], all = true, append(all, m)
			}
		}
	}
	return all
}

// firstDifference names a field that has another place or type in Go than in the kernel, or returns "".
// Fields are matched by name or by place, since a Go struct may spell out padding, or leave out what only the device uses.
func firstDifference(inGo, inKernel []member) string {
	byName, byOffset := map[string]member{}, map[uint64]member{}
	for _, m := range inGo {
		byName[sameName(m.path)], byOffset[m.offset] = m, m
	}
	for _, wanted := range inKernel {
		if m, found := byName[sameName(wanted.path)]; found && m.offset != wanted.offset {
			return misplaced(m, wanted)
		}
		m, a := byOffset[wanted.offset], wanted.number
		if b := m.number; a.size > 1 && b.size > 1 && (a.float != b.float || a.float && a.size != b.size) {
			b.width = 1
			return fmt.Sprintf("%s at byte %d is of %s in Go, where the kernel's %s is of %s", m.path, m.offset, b.inGo(), wanted.path, a.inGo())
		}
	}
	return ""
}

func misplaced(inGo, inKernel member) string {
	return fmt.Sprintf("%s is at byte %d in Go, and %s at byte %d in the kernel", inGo.path, inGo.offset, inKernel.path, inKernel.offset)
}

// differenceInOrder is for structs of different sizes whose names do not tell. It pairs their outermost fields.
func differenceInOrder(inGo, inKernel []member) string {
	outermost := func(all []member) (kept []member) {
		for _, m := range all {
			if !strings.Contains(m.path, ".") {
				kept = append(kept, m)
			}
		}
		return kept
	}
	inGo, inKernel = outermost(inGo), outermost(inKernel)
	for i, wanted := range inKernel {
		if i == len(inGo) {
			return fmt.Sprintf("Go has no field for %s, at byte %d", wanted.path, wanted.offset)
		} else if inGo[i].offset != wanted.offset {
			return misplaced(inGo[i], wanted)
		}
	}
	switch {
	case len(inKernel) == 0:
		return ""
	case len(inGo) > len(inKernel):
		return fmt.Sprintf("the kernel has no field for %s, at byte %d", inGo[len(inKernel)].path, inGo[len(inKernel)].offset)
	}
	return fmt.Sprintf("they differ in the size of the last field, %s, or in the padding after it", inGo[len(inGo)-1].path)
}

// endsOpen reports whether a struct ends in an array that begins within some size. C's idiom declares such an array too short.
func endsOpen(t reflect.Type, size uint64) bool {
	last := t.Field(t.NumField() - 1)
	return uint64(t.Size()) > size && last.Name != "_" && last.Type.Kind() == reflect.Array && uint64(last.Offset) <= size
}

// compareLayouts returns an error unless a Go struct can stand for a kernel's type, by value or as the element of a buffer.
func compareLayouts(t reflect.Type, declared *element.Type, name string, inBuffer bool) error {
	size := uint64(t.Size())
	if vector, isNumber := declaredNumber(declared.Name); isNumber { // a buffer of structs may be read as a stream of numbers
		if inBuffer && (vector.width != 3 || size%declared.Size == 0) || !inBuffer && size == declared.Size {
			return nil
		}
	} else if first := t.Field(0).Type; inBuffer && size > declared.Size && first.Kind() == reflect.Struct && uint64(first.Size()) == declared.Size && size%declared.Size == 0 {
		return nil // it holds several
	}
	inGo, inKernel := goMembers(t, "", 0), deviceMembers(declared)
	difference := firstDifference(inGo, inKernel)
	if difference == "" && (size == declared.Size || inBuffer && endsOpen(t, declared.Size)) {
		return nil
	} else if difference == "" {
		difference = differenceInOrder(inGo, inKernel)
	}
	if difference != "" {
		difference = ": " + difference
	}
	return fmt.Errorf("%s has %s, and the kernel's %s has %d%s; add padding as the device does, where a vector is aligned to its size and 3 components take the room of 4, or let cleat gen write the type: %w",
		t, text.Count(size, "byte"), name, declared.Size, difference, loader.CL_INVALID_ARG_VALUE)
}

// checkLayout takes the type of a value, or of a buffer's elements. Anything but a struct passes.
func (k *Kernel) checkLayout(p *parameter, t reflect.Type, inBuffer bool, d *Device) error {
	for inBuffer && t.Kind() == reflect.Array {
		t = t.Elem()
	}
	name := element.Plain(p.typeName)
	if t.Kind() != reflect.Struct || p.space == 0 || name == "void" || p.accepted[t] {
		return nil
	}
	var err error
	declared := k.code.read(k, name)
	if declared != nil {
		err = compareLayouts(t, declared, name, inBuffer)
	}
	if declared == nil || err != nil { // the device's own compiler has the last word
		if declared = k.code.probe(k, d, name); declared != nil {
			err = compareLayouts(t, declared, name, inBuffer)
		}
	}
	if err == nil {
		if p.accepted == nil {
			p.accepted = map[reflect.Type]bool{}
		}
		p.accepted[t] = true
	}
	return err
}
