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

	"github.com/ianlancetaylor/demangle"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Place is as much as a file tells about a return address.
type Place struct {
	Function string
	Offset   uint64 // in the function, or without one, the address in the file
	File     string
	Line     int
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
	p.File, p.Line = m.line(call)
	after, _ := slices.BinarySearchFunc(m.functions, p.Offset, func(s elf.Symbol, address uint64) int { return cmp.Compare(s.Value, address) })
	if after > 0 {
		if s := m.functions[after-1]; call < s.Value+s.Size {
			p.Function, p.Offset = demangle.Filter(s.Name, demangle.NoParams, demangle.NoTemplateParams), p.Offset-s.Value
		}
	}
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
	m := new(module)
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

func (m *module) line(address uint64) (string, int) {
	if m.debug == nil {
		return "", 0
	}
	unit, err := m.debug.Reader().SeekPC(address)
	if err != nil {
		return "", 0
	}
	lines, _ := m.debug.LineReader(unit)
	// SeekPC gives up on sequences that are out of order, as they are when a compiler moves main or cold code.
	for row, next := (dwarf.LineEntry{EndSequence: true}), (dwarf.LineEntry{}); lines != nil && lines.Next(&next) == nil; row = next {
		if !row.EndSequence && row.File != nil && row.Address <= address && address < next.Address {
			return row.File.Name, row.Line
		}
	}
	return "", 0
}
