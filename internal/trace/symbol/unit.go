package symbol

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/ianlancetaylor/demangle"
)

// unit is what has been read about one source file and its headers.
type unit struct {
	lines   []line // by address
	inlined []inlining
}

type line struct {
	start, end uint64
	file       string
	number     int
}

// inlining is a copy of a function within another. An outer copy precedes those within it.
type inlining struct {
	ranges   [][2]uint64
	function dwarf.Offset
	file     string // of the call
	line     int
}

// unitAt returns nil without debugging information.
func (m *module) unitAt(address uint64) *unit {
	if m.debug == nil {
		return nil
	}
	entries := m.debug.Reader()
	entry, err := entries.SeekPC(address)
	if err != nil {
		return nil
	}
	if m.units[entry.Offset] == nil {
		u := new(unit)
		if lines, _ := m.debug.LineReader(entry); lines != nil {
			u.readLines(lines)
			u.readInlinings(m.debug, entries, lines.Files())
		}
		m.units[entry.Offset] = u
	}
	return m.units[entry.Offset]
}

func (u *unit) readLines(lines *dwarf.LineReader) {
	for row, next := (dwarf.LineEntry{EndSequence: true}), (dwarf.LineEntry{}); lines.Next(&next) == nil; row = next {
		if !row.EndSequence && row.File != nil && row.Address < next.Address {
			u.lines = append(u.lines, line{row.Address, next.Address, row.File.Name, row.Line})
		}
	}
	slices.SortStableFunc(u.lines, func(a, b line) int { return cmp.Compare(a.start, b.start) })
}

func (u *unit) readInlinings(debug *dwarf.Data, entries *dwarf.Reader, files []*dwarf.LineFile) {
	for entry, _ := entries.Next(); entry != nil && entry.Tag != dwarf.TagCompileUnit; entry, _ = entries.Next() {
		if entry.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := debug.Ranges(entry)
		function, _ := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		file, _ := entry.Val(dwarf.AttrCallFile).(int64)
		number, _ := entry.Val(dwarf.AttrCallLine).(int64)
		if uint64(file) < uint64(len(files)) && files[file] != nil {
			u.inlined = append(u.inlined, inlining{ranges, function, files[file].Name, int(number)})
		}
	}
}

// locate adds the file and the line to a place, and makes the functions that its code was inlined into its callers.
func (m *module) locate(p *Place, address uint64) {
	u := m.unitAt(address)
	if u == nil {
		return
	}
	for _, in := range u.inlined {
		if slices.ContainsFunc(in.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			p.Callers, p.Function = slices.Insert(p.Callers, 0, Place{Function: p.Function, File: in.file, Line: in.line}), m.nameOf(in.function)
		}
	}
	after, _ := slices.BinarySearchFunc(u.lines, address+1, func(l line, start uint64) int { return cmp.Compare(l.start, start) })
	if after > 0 && address < u.lines[after-1].end {
		p.File, p.Line = u.lines[after-1].file, u.lines[after-1].number
	}
}

func (m *module) nameOf(function dwarf.Offset) (name string) {
	entries := m.debug.Reader()
	for range 4 { // from a copy to the definition, and from that to the declaration
		entries.Seek(function)
		entry, _ := entries.Next()
		if entry == nil {
			break
		}
		if linked, ok := entry.Val(dwarf.AttrLinkageName).(string); ok {
			return readable(linked)
		}
		plain, _ := entry.Val(dwarf.AttrName).(string)
		name = cmp.Or(name, plain)
		if function, _ = cmp.Or(entry.Val(dwarf.AttrSpecification), entry.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset); function == 0 {
			break
		}
	}
	return name
}

func readable(symbol string) string {
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams)
}
