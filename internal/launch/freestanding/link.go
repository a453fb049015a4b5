//go:build linux

package freestanding

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
)

// Link builds an image of the root functions and of all that they reach, for Linux on amd64 or arm64. It fails unless
// all of that is freestanding. The roots are symbols of the current module, as Go's linker names them.
func Link(arch string, roots ...string) (image *Image, err error) {
	scratch, err := os.MkdirTemp("", "freestanding")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	path, err := compile(arch, roots, scratch)
	if err != nil {
		return nil, err
	}
	o, err := readObject(path)
	if err != nil {
		return nil, err
	}
	kept, err := o.reach(roots)
	if err != nil {
		return nil, fmt.Errorf("cannot make a freestanding image for %s:\n%w", arch, err)
	}

	image = &Image{DataAddress: o.layOut(kept)}
	if image.Toolchain, err = runGo(arch, "env", "GOVERSION"); err != nil {
		return nil, err
	}
	if image.Sources, err = hashSources(arch, roots); err != nil {
		return nil, err
	}
	for _, p := range kept {
		s := Symbol{p.Name, p.address, p.Size, o.bytesOf(p)}
		for _, ref := range o.references(p) {
			if trapped.MatchString(ref.target.Name) && !slices.Contains(image.Traps, ref.target.address) {
				image.Traps = append(image.Traps, ref.target.address)
			}
			if err := image.relocate(&s, ref); err != nil {
				return nil, fmt.Errorf("%s: %w", p.path(), err)
			}
		}
		if p.code {
			image.Functions = append(image.Functions, s)
		} else {
			image.Variables = append(image.Variables, s)
		}
	}
	return image, nil
}

// layOut sorts the parts into code, data and zeros, gives them addresses, and returns the address of the data.
// Functions keep their offsets, the trapped ones too, so the calls between them need no change.
func (o *object) layOut(kept []*part) uint64 {
	var end uint64
	for _, function := range o.starts {
		function.address, end = function.Value, max(end, function.Value+function.Size)
	}
	group := func(p *part) int {
		switch {
		case p.code:
			return 0
		case o.content[p.Section] != nil:
			return 1
		}
		return 2
	}
	slices.SortFunc(kept, func(a, b *part) int {
		return cmp.Or(group(a)-group(b), cmp.Compare(a.Section, b.Section), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Name, b.Name))
	})
	data := alignUp(end, PageSize)
	end = data
	for _, p := range kept {
		if !p.code {
			p.address = alignUp(end, min(p.Value&-p.Value-1, 63)+1) // as aligned as it was, up to a cache line
			end = p.address + p.Size
		}
	}
	return data
}

func alignUp(n, multiple uint64) uint64 { return (n + multiple - 1) &^ (multiple - 1) }

// relocate writes the address of a reference's target into the bytes of a symbol.
func (m *Image) relocate(s *Symbol, ref reference) error {
	le := binary.LittleEndian
	place, field := s.Address+ref.offset, s.Bytes[ref.offset:]
	target := ref.target.address + uint64(ref.addend)
	insert := func(value uint64, shift, width int) {
		mask := uint32(1)<<width - 1
		le.PutUint32(field, le.Uint32(field)&^(mask<<shift)|uint32(value)&mask<<shift)
	}
	lowBits := map[elf.R_AARCH64]int{elf.R_AARCH64_ADD_ABS_LO12_NC: 0, elf.R_AARCH64_LDST8_ABS_LO12_NC: 0, elf.R_AARCH64_LDST16_ABS_LO12_NC: 1,
		elf.R_AARCH64_LDST32_ABS_LO12_NC: 2, elf.R_AARCH64_LDST64_ABS_LO12_NC: 3}

	// One switch serves both architectures, since no relocation type has the same number in both.
	switch scale, isLow := lowBits[elf.R_AARCH64(ref.kind)]; {
	case ref.kind == settled:
	case (ref.kind == uint32(elf.R_X86_64_64) || ref.kind == uint32(elf.R_AARCH64_ABS64)) && s.Address >= m.DataAddress:
		le.PutUint64(field, target)
		m.Pointers = append(m.Pointers, place)
	case ref.kind == uint32(elf.R_X86_64_PC32):
		le.PutUint32(field, uint32(target-place))
	case ref.kind == uint32(elf.R_AARCH64_CALL26):
		insert((target-place)>>2, 0, 26)
	case ref.kind == uint32(elf.R_AARCH64_ADR_PREL_PG_HI21):
		pages := target>>12 - place>>12
		insert(pages, 29, 2)
		insert(pages>>2, 5, 19)
	case isLow && target%(1<<scale) == 0:
		insert(target&0xfff>>scale, 10, 12)
	default:
		return fmt.Errorf("relocation %d against %s is not supported", ref.kind, ref.target.Name)
	}
	return nil
}
