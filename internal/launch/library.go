//go:build linux

package launch

import (
	"debug/elf"
	"reflect"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

// The stubs lie just before the image.
const (
	imageAddress = freestanding.PageSize
	stubsAddress = imageAddress - shim.NumStubs*shim.StubSize
)

// library holds the parts of the shared library while it is built from an image.
type library struct {
	elfFile
	image      *freestanding.Image
	machine    machine
	config     *shim.Configuration
	text, data uint16 // sections
}

// Library returns the shim for an architecture, as a shared library. No page of it is both writable and executable.
func Library(arch string, config *shim.Configuration) ([]byte, error) {
	image, err := loadImage(arch)
	if err != nil {
		return nil, err
	}
	l := &library{image: image, machine: machines[arch], config: config}
	const tables = 1 << 20 // room for what follows the variables, so that the file is not copied as it grows
	l.bytes = make([]byte, stubsAddress, imageAddress+image.Variables[len(image.Variables)-1].End()+tables)
	l.addCode()
	l.addData()
	l.addDynamic()
	l.addDebugSymbols()
	return l.finish(l.machine.id), nil
}

func (l *library) addressOf(name string) uint64 { return imageAddress + l.image.Find(name).Address }

func (l *library) textEnd() uint64 {
	return imageAddress + l.image.Functions[len(l.image.Functions)-1].End()
}

func stubAddress(index int) uint64 { return uint64(stubsAddress + index*shim.StubSize) }

func (l *library) addCode() {
	l.text, _ = l.reserve(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR, imageAddress+l.image.DataAddress-stubsAddress, 0, 0)
	entry := l.addressOf(EntrySymbol)
	if l.config.Attach == shim.Loader {
		entry = l.addressOf(ShortcutSymbol)
	}
	for i := range shim.NumStubs {
		l.machine.stub(l.bytes[stubAddress(i):][:0], uint32(i), int64(entry-stubAddress(i)))
	}
	for _, f := range l.image.Functions {
		copy(l.bytes[imageAddress+f.Address:], f.Bytes)
	}
	for _, address := range l.image.Traps {
		copy(l.bytes[imageAddress+address:], l.machine.trap)
	}
	l.segment(elf.PT_LOAD, elf.PF_R|elf.PF_X, 0)
}

func (l *library) addData() {
	variables := l.image.Variables
	l.data, _ = l.reserve(".data", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE, variables[len(variables)-1].End()-l.image.DataAddress, 0, 0)
	for _, v := range variables {
		copy(l.bytes[imageAddress+v.Address:], v.Bytes)
	}
	copy(l.bytes[l.addressOf(shimPrefix+"Config"):], record.Bytes(l.config))
}

// dynamicSymbols is what the library imports and exports.
type dynamicSymbols struct {
	strings     stringTable
	symbols     []elf.Sym64
	versions    []uint16
	defined     []string
	relocations []elf.Rela64
}

const unversioned = 1

func (d *dynamicSymbols) add(name string, kind elf.SymType, section uint16, address, size uint64, version int) {
	d.symbols = append(d.symbols, elf.Sym64{Name: d.strings.add(name), Info: elf.ST_INFO(elf.STB_GLOBAL, kind), Shndx: section, Value: address, Size: size})
	if d.versions = append(d.versions, uint16(version)); section != 0 {
		d.defined = append(d.defined, name)
	}
}

// pointer returns the relocation that makes a word of the library point at a target within it.
func (l *library) pointer(place, target uint64) elf.Rela64 {
	return elf.Rela64{Off: place, Info: uint64(l.machine.relative), Addend: int64(target)}
}

func (l *library) dynamicSymbols() *dynamicSymbols {
	d := &dynamicSymbols{relocations: make([]elf.Rela64, 0, len(l.image.Pointers)+64), symbols: []elf.Sym64{{}}, versions: []uint16{0}}
	for _, place := range l.image.Pointers {
		d.relocations = append(d.relocations, l.pointer(imageAddress+place, imageAddress+le.Uint64(l.bytes[imageAddress+place:])))
	}
	d.relocations = append(d.relocations, l.pointer(l.addressOf(shimPrefix+"Stubs"), stubsAddress))
	for field := range reflect.TypeFor[shim.Imports]().Fields() {
		d.relocations = append(d.relocations, elf.Rela64{Off: l.addressOf(shimPrefix+"Libc") + uint64(field.Offset), Info: elf.R_INFO(uint32(len(d.symbols)), l.machine.global)})
		name, optional := strings.CutSuffix(field.Tag.Get("c"), ",optional")
		d.add(name, elf.STT_FUNC, 0, 0, 0, unversioned)
		if optional {
			d.symbols[len(d.symbols)-1].Info = elf.ST_INFO(elf.STB_WEAK, elf.STT_FUNC)
		}
	}
	d.add(dispatch.ShimMarker, elf.STT_OBJECT, l.data, l.addressOf(shimPrefix+"Config"), uint64(len(l.config.Drivers)), unversioned)
	d.add(timing.CollectSymbol, elf.STT_FUNC, l.text, stubAddress(shim.CollectStub), shim.StubSize, unversioned)
	for _, id := range roles[l.config.Attach].exports {
		version := unversioned
		if roles[l.config.Attach].file == loaderFile {
			version += 1 + versionOf(id)
		}
		d.add(api.Funcs[id].Name, elf.STT_FUNC, l.text, stubAddress(int(id)), shim.StubSize, version)
	}
	return d
}

// addDynamic adds the tables of the dynamic linker. They share the data's segment.
func (l *library) addDynamic() {
	d, soname := l.dynamicSymbols(), roles[l.config.Attach].file
	var entries []elf.Dyn64
	set := func(tag elf.DynTag, value uint64) { entries = append(entries, elf.Dyn64{Tag: int64(tag), Val: value}) }
	table := func(tag elf.DynTag, name string, kind elf.SectionType, data []byte, link uint16, info int) uint16 {
		index, address := l.add(name, kind, elf.SHF_ALLOC, data, link, uint32(info))
		set(tag, address)
		return index
	}
	for _, name := range []string{"libdl.so.2", "libpthread.so.0", "libc.so.6"} { // the first two for glibc before 2.34
		set(elf.DT_NEEDED, uint64(d.strings.add(name)))
	}
	set(elf.DT_SONAME, uint64(d.strings.add(soname)))
	set(elf.DT_FLAGS_1, uint64(elf.DF_1_NODELETE)) // threads and drivers keep pointers into it
	nodes := []string{soname}
	for _, v := range versions {
		nodes = append(nodes, "OPENCL_"+v.String())
	}
	definitions := versionDefinitions(&d.strings, nodes)

	_, destructors := l.add(".fini_array", elf.SHT_FINI_ARRAY, elf.SHF_ALLOC|elf.SHF_WRITE, make([]byte, 8), 0, 0)
	d.relocations = append(d.relocations, l.pointer(destructors, stubAddress(shim.DestructorStub)))
	set(elf.DT_FINI_ARRAY, destructors)
	set(elf.DT_FINI_ARRAYSZ, 8)

	names := table(elf.DT_STRTAB, ".dynstr", elf.SHT_STRTAB, d.strings, 0, 0)
	set(elf.DT_STRSZ, uint64(len(d.strings)))
	symbols := table(elf.DT_SYMTAB, ".dynsym", elf.SHT_DYNSYM, encode(d.symbols...), names, 1)
	set(elf.DT_SYMENT, elf.Sym64Size)
	table(elf.DT_GNU_HASH, ".gnu.hash", elf.SHT_GNU_HASH, gnuHash(len(d.symbols)-len(d.defined), d.defined), symbols, 0)
	table(elf.DT_VERSYM, ".gnu.version", elf.SHT_GNU_VERSYM, encode(d.versions...), symbols, 0)
	table(elf.DT_VERDEF, ".gnu.version_d", elf.SHT_GNU_VERDEF, definitions, names, len(nodes))
	set(elf.DT_VERDEFNUM, uint64(len(nodes)))
	table(elf.DT_RELA, ".rela.dyn", elf.SHT_RELA, relocationBytes(d.relocations), symbols, 0)
	set(elf.DT_RELASZ, uint64(24*len(d.relocations)))
	set(elf.DT_RELAENT, 24)
	set(elf.DT_NULL, 0)
	_, address := l.add(".dynamic", elf.SHT_DYNAMIC, elf.SHF_ALLOC|elf.SHF_WRITE, encode(entries...), names, 0)
	l.segment(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, address)

	entry := l.image.Find(EntrySymbol)
	index, frames := l.machine.unwindTables(l.machine.frames(imageAddress+entry.Address, imageAddress+entry.End(), l.textEnd()), l.align(8))
	_, address = l.add(".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC, index, 0, 0)
	l.segment(elf.PT_GNU_EH_FRAME, elf.PF_R, address)
	l.add(".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC, frames, 0, 0)
	l.segment(elf.PT_LOAD, elf.PF_R|elf.PF_W, imageAddress+l.image.DataAddress)
}

// relocationBytes encodes the relocations by hand. Their table is long, and encode's reflection would delay the program's start.
func relocationBytes(list []elf.Rela64) []byte {
	data := make([]byte, 0, 24*len(list))
	for _, r := range list {
		data = le.AppendUint64(le.AppendUint64(le.AppendUint64(data, r.Off), r.Info), uint64(r.Addend))
	}
	return data
}

// addDebugSymbols names the functions for debuggers and profilers.
func (l *library) addDebugSymbols() {
	var names stringTable
	plain := strings.NewReplacer(".", "_", "(*", "", ")", "") // gdb takes dots for Ada's
	symbols := []elf.Sym64{{}}
	for _, f := range l.image.Functions {
		name := strings.TrimSuffix(f.Name[strings.LastIndex(f.Name, "/")+1:], ".abi0")
		symbols = append(symbols, elf.Sym64{Name: names.add(plain.Replace("cleat_" + name)), Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC),
			Shndx: l.text, Value: imageAddress + f.Address, Size: f.Size})
	}
	index, _ := l.add(".strtab", elf.SHT_STRTAB, 0, names, 0, 0)
	l.add(".symtab", elf.SHT_SYMTAB, 0, encode(symbols...), index, uint32(len(symbols)))
}
