//go:build linux

package freestanding

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// object is a linked Go program whose relocations have not been applied yet.
type object struct {
	arch       elf.Machine
	symbols    []*part // by index in the symbol table
	named      map[string]*part
	starts     map[uint64]*part // functions, by their offset in the code
	content    map[elf.SectionIndex][]byte
	relocs     map[elf.SectionIndex][]elf.Rela64 // by the section that they change, in order of offset
	funcValues map[uint64]*part                  // by their offset in the pool
}

// part is a symbol, or a piece of one.
type part struct {
	elf.Symbol
	code    bool
	from    *part  // the first part that was found to refer to this one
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
		content: map[elf.SectionIndex][]byte{}, relocs: map[elf.SectionIndex][]elf.Rela64{}, funcValues: map[uint64]*part{}}
	for _, s := range symbols {
		p := &part{Symbol: s, code: elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0}
		o.symbols = append(o.symbols, p)
		o.named[s.Name] = p
		if p.code {
			o.starts[s.Value] = p
		}
	}
	for _, name := range constantPools {
		if o.named[name] == nil {
			return nil, fmt.Errorf("the linker made no symbol %s: %s", name, unknownRelease)
		}
		o.measure(o.named[name], file)
	}
	for i, section := range file.Sections {
		if err := o.readSection(elf.SectionIndex(i), section); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (o *object) readSection(index elf.SectionIndex, section *elf.Section) error {
	if section.Type == elf.SHT_NOBITS {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return err
	}
	o.content[index] = data
	if section.Type != elf.SHT_RELA {
		return nil
	}
	relocs := make([]elf.Rela64, section.Size/section.Entsize)
	if _, err := binary.Decode(data, binary.LittleEndian, relocs); err != nil {
		return err
	}
	slices.SortFunc(relocs, func(a, b elf.Rela64) int { return cmp.Compare(a.Off, b.Off) })
	o.relocs[elf.SectionIndex(section.Info)] = relocs
	return nil
}

// Go's linker gathers many small items under one symbol, and gives that symbol no size.
var (
	// constantPools are copied whole. The second holds pointer masks, and short strings with the same bytes as a mask.
	constantPools = []string{"go:string.*", "runtime.gcbits.*"}
	// funcValuePools, as Go 1.26 and 1.27 name them, have a word for each function that is used as a value.
	// Only the words in use are copied, since the others lead into the runtime.
	funcValuePools = []string{"go:funcdescrel", "go:funcdesc"}
)

const unknownRelease = "this Go release lays a program out in a way that package freestanding does not know; use Go 1.26 or 1.27"

// measure gives a pool the size that reaches to the next symbol, or to the end of its section.
func (o *object) measure(pool *part, file *elf.File) {
	pool.Size = file.Sections[pool.Section].Size - pool.Value
	for _, p := range o.symbols {
		if p.Section == pool.Section && p.Value > pool.Value {
			pool.Size = min(pool.Size, p.Value-pool.Value)
		}
	}
}

// bytesOf returns a copy of a part's content, or nil if the file stores none because it is all zeros.
func (o *object) bytesOf(p *part) []byte {
	if content := o.content[p.Section]; content != nil {
		return bytes.Clone(content[p.Value : p.Value+p.Size])
	}
	return nil
}

// reference is a place in one part that holds the address of another.
type reference struct {
	offset uint64
	kind   uint32 // a relocation type, or settled
	target *part
	addend int64
}

// settled is the kind of a reference that the linker has filled in. It stays right as long as no function moves.
const settled = 0

// targetWord returns the offset, in its target, of the aligned word that a reference points at.
// It rounds up, because a relative address on amd64 counts from the end of its instruction.
func (r reference) targetWord() uint64 { return uint64(r.addend+7) &^ 7 }

// findRelocation returns the index of a section's first relocation at or after an offset, and whether it is at it.
func (o *object) findRelocation(section elf.SectionIndex, offset uint64) (int, bool) {
	return slices.BinarySearchFunc(o.relocs[section], offset, func(r elf.Rela64, offset uint64) int { return cmp.Compare(r.Off, offset) })
}

func (o *object) references(p *part) (list []reference) {
	first, _ := o.findRelocation(p.Section, p.Value)
	for _, r := range o.relocs[p.Section][first:] {
		if r.Off >= p.Value+p.Size {
			break
		}
		ref := reference{r.Off - p.Value, elf.R_TYPE64(r.Info), o.symbols[elf.R_SYM64(r.Info)], r.Addend}
		if slices.Contains(funcValuePools, ref.target.Name) {
			o.narrowToFuncValue(&ref)
		}
		list = append(list, ref)
	}
	if p.code && o.arch == elf.EM_X86_64 {
		list = append(list, o.directCalls(p)...)
	}
	return list
}

// narrowToFuncValue redirects a reference from the pool of func values to a part that holds only the one it means.
func (o *object) narrowToFuncValue(ref *reference) {
	offset := ref.targetWord()
	if o.funcValues[offset] == nil {
		word := &part{Symbol: ref.target.Symbol}
		word.Value, word.Size = word.Value+offset, 8
		o.funcValues[offset] = word
	}
	ref.target, ref.addend = o.funcValues[offset], ref.addend-int64(offset)
}

// directCalls finds the calls and jumps between functions on amd64, which have no relocations.
// It tries every byte as the start of an instruction, so it may mistake other bytes for a call, but it misses no call.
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
