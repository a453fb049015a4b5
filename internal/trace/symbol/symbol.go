// Package symbol finds the function and the source line of a place in a program or a library.
package symbol

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Place is as much as a file tells about a return address.
type Place struct {
	Function string
	Offset   uint64 // in the function, or without one, the address in the file
	File     string
	Line     int
	// Callers are the functions that its code was inlined into, from the innermost.
	Callers []Place
}

// Files keeps what it has read of each file.
type Files struct {
	modules map[string]*module
	open    []*elf.File
}

type module struct {
	stamp     uint64
	segments  []*elf.Prog
	functions []elf.Symbol // by address
	debug     *dwarf.Data
	units     map[dwarf.Offset]*unit
}

// Find looks up a return address, given by its offset in a file. It learns nothing from a file whose stamp has changed.
func (f *Files) Find(path string, stamp, offset uint64) Place {
	if f.modules == nil {
		f.modules = map[string]*module{}
	}
	if f.modules[path] == nil {
		f.modules[path] = f.read(path)
	}
	m, p := f.modules[path], Place{Offset: offset}
	i := slices.IndexFunc(m.segments, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD && offset-s.Off < s.Filesz })
	if i < 0 || m.stamp != stamp {
		return p
	}
	p.Offset += m.segments[i].Vaddr - m.segments[i].Off
	call := p.Offset - 1
	after, _ := slices.BinarySearchFunc(m.functions, p.Offset, func(s elf.Symbol, address uint64) int { return cmp.Compare(s.Value, address) })
	if after > 0 {
		if s := m.functions[after-1]; call < s.Value+s.Size {
			p.Function, p.Offset = readable(s.Name), p.Offset-s.Value
		}
	}
	m.locate(&p, call)
	return p
}

// Close closes the files.
func (f *Files) Close() (err error) {
	for _, file := range f.open {
		err = errors.Join(err, file.Close())
	}
	return err
}

// read takes what it can get: most installed programs have neither lines nor all their symbols.
func (f *Files) read(path string) *module {
	m := &module{units: map[dwarf.Offset]*unit{}}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return m
	}
	file, err := elf.Open(path)
	if err != nil {
		return m
	}
	m.stamp, m.segments, f.open = record.Stamp(info.ModTime().UnixNano(), info.Size()), file.Progs, append(f.open, file)
	exported, _ := file.DynamicSymbols()
	if separate, err := elf.Open(debugPath(file)); err == nil {
		file, f.open = separate, append(f.open, separate)
	}
	all, _ := file.Symbols()
	m.functions = slices.DeleteFunc(append(all, exported...), func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	slices.SortFunc(m.functions, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	m.debug, _ = file.DWARF()
	return m
}

// debugPath returns where distributions install a file's debugging information.
func debugPath(file *elf.File) string {
	const noteHeader = 16
	if section := file.Section(".note.gnu.build-id"); section != nil {
		if note, _ := section.Data(); len(note) > noteHeader {
			return fmt.Sprintf("/usr/lib/debug/.build-id/%02x/%x.debug", note[noteHeader], note[noteHeader+1:])
		}
	}
	return ""
}
