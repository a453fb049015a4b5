//go:build linux

package freestanding

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// object is a linked Go program whose relocations are still open.
type object struct {
	arch    elf.Machine
	symbols []*part // by index in the symbol table
	named   map[string]*part
	starts  map[uint64]*part // functions, by their offset in the code
	content map[elf.SectionIndex][]byte
	relocs  map[elf.SectionIndex][]elf.Rela64 // in order
	words   map[uint64]*part                  // func values that have been cut out of their shared symbol
}

// part is a symbol, or a piece of one.
type part struct {
	elf.Symbol
	code    bool
	from    *part  // what first led to it
	address uint64 // in the image
}

func readObject(path string) (o *object, err error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	symbols, err := file.Symbols()
	if err != nil {
		return nil, err
	}
	o = &object{arch: file.Machine, symbols: []*part{{}}, named: map[string]*part{}, starts: map[uint64]*part{},
		content: map[elf.SectionIndex][]byte{}, relocs: map[elf.SectionIndex][]elf.Rela64{}, words: map[uint64]*part{}}
	for _, s := range symbols {
		p := &part{Symbol: s, code: elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0}
		if o.symbols, o.named[s.Name] = append(o.symbols, p), p; p.code {
			o.starts[s.Value] = p
		}
	}
	o.measure("go:string.*", file)
	o.measure(pointerMasks, file)
	for i, section := range file.Sections {
		if section.Type == elf.SHT_NOBITS {
			continue
		}
		data, err := section.Data()
		if err != nil {
			return nil, err
		}
		if o.content[elf.SectionIndex(i)] = data; section.Type == elf.SHT_RELA {
			list := make([]elf.Rela64, section.Size/section.Entsize)
			if _, err := binary.Decode(data, binary.LittleEndian, list); err != nil {
				return nil, err
			}
			slices.SortFunc(list, func(a, b elf.Rela64) int { return cmp.Compare(a.Off, b.Off) })
			o.relocs[elf.SectionIndex(section.Info)] = list
		}
	}
	return o, nil
}

// pointerMasks also holds the short strings whose bytes equal a mask's.
const pointerMasks = "runtime.gcbits.*"

// measure gives a size to a symbol that holds many constants.
func (o *object) measure(name string, file *elf.File) {
	all := o.named[name]
	all.Size = file.Sections[all.Section].Size - all.Value
	for _, p := range o.symbols {
		if p.Section == all.Section && p.Value > all.Value {
			all.Size = min(all.Size, p.Value-all.Value)
		}
	}
}

// bytesOf returns a copy of a part's content, or nil if it starts as zeros.
func (o *object) bytesOf(p *part) []byte {
	if content := o.content[p.Section]; content != nil {
		return bytes.Clone(content[p.Value : p.Value+p.Size])
	}
	return nil
}

// reference is a place in a part that holds another's address.
type reference struct {
	offset uint64
	kind   uint32 // a relocation type, or settled
	target *part
	addend int64
}

// settled marks a reference that the linker has filled in, and that holds as long as no function moves.
const settled = 0

func (o *object) references(p *part) (list []reference) {
	relocs := o.relocs[p.Section]
	first, _ := slices.BinarySearchFunc(relocs, p.Value, func(r elf.Rela64, offset uint64) int { return cmp.Compare(r.Off, offset) })
	for _, r := range relocs[first:] {
		if r.Off >= p.Value+p.Size {
			break
		}
		ref := reference{r.Off - p.Value, elf.R_TYPE64(r.Info), o.symbols[elf.R_SYM64(r.Info)], r.Addend}
		if ref.target.Name == "go:funcdescrel" {
			o.narrowToWord(&ref)
		}
		list = append(list, ref)
	}
	if p.code && o.arch == elf.EM_X86_64 {
		list = append(list, o.directCalls(p)...)
	}
	return list
}

// narrowToWord picks one func value from the symbol that holds them all.
func (o *object) narrowToWord(ref *reference) {
	offset := uint64(ref.addend+7) &^ 7 // a relative address on amd64 is a few bytes short
	if o.words[offset] == nil {
		word := &part{Symbol: ref.target.Symbol}
		word.Value, word.Size = word.Value+offset, 8
		o.words[offset] = word
	}
	ref.target, ref.addend = o.words[offset], ref.addend-int64(offset)
}

// directCalls finds the calls and jumps between functions on amd64, which have no relocations.
// It tries every byte, so it may find too many but never too few.
func (o *object) directCalls(p *part) (list []reference) {
	const call, jump, length = 0xe8, 0xe9, 5
	code := o.bytesOf(p)
	for i := 0; i+length <= len(code); i++ {
		if code[i] == call || code[i] == jump {
			distance := int64(int32(binary.LittleEndian.Uint32(code[i+1:])))
			if target := o.starts[p.Value+uint64(i+length)+uint64(distance)]; target != nil {
				list = append(list, reference{offset: uint64(i + 1), kind: settled, target: target})
			}
		}
	}
	return list
}
