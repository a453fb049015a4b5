//go:build linux

package ldso

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// Architecture is a word size and a processor. A program can load only libraries of its own architecture.
type Architecture struct {
	Class   elf.Class
	Machine elf.Machine
}

// Native is this program's architecture.
var Native = Architecture{elf.ELFCLASS64, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]}

func (a Architecture) String() string {
	bits := 64
	if a.Class == elf.ELFCLASS32 {
		bits = 32
	}
	return fmt.Sprintf("%d-bit %s", bits, strings.ToLower(strings.TrimPrefix(a.Machine.String(), "EM_")))
}

// processor returns the architecture's name in the paths of libraries.
func (a Architecture) processor() string {
	return map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64", elf.EM_386: "i386"}[a.Machine]
}

// Object is a program or a shared library.
type Object struct {
	Architecture Architecture
	Path         string
	Soname       string
	Needed       []string
	// Parent is the object that needs or opens this one, and Via names the search rule that found it.
	Parent *Object
	Via    string

	rpath, runpath []string
	origin         string
	interpreter    string // the path of a program's dynamic linker
	privileged     bool
}

// ErrNotELF is the error for a readable file that is not a valid ELF file.
var ErrNotELF = errors.New("it is not a program or a library in ELF format")

func withFile(path string, use func(*elf.File, fs.FileInfo)) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() { // opening a FIFO would wait for a writer
		return fmt.Errorf("%w, nor a regular file", ErrNotELF)
	}
	raw, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = raw.Close() }()
	file, err := elf.NewFile(raw)
	if err != nil {
		return fmt.Errorf("%w, or it is cut short (%w)", ErrNotELF, err)
	}
	use(file, info)
	return nil
}

// Read reads an object's headers. It runs none of its code.
func Read(path string) (o *Object, err error) {
	err = withFile(path, func(file *elf.File, info fs.FileInfo) {
		// A static program has no dynamic section, and so none of these.
		list := func(tag elf.DynTag) []string {
			values, _ := file.DynString(tag)
			return values
		}
		joined := func(tag elf.DynTag) string { return strings.Join(list(tag), ":") }
		o = &Object{Architecture: Architecture{file.Class, file.Machine}, Path: path, Soname: joined(elf.DT_SONAME), Needed: list(elf.DT_NEEDED),
			runpath: filepath.SplitList(joined(elf.DT_RUNPATH)), privileged: info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0}
		if len(o.runpath) == 0 {
			o.rpath = filepath.SplitList(joined(elf.DT_RPATH))
		}
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_INTERP {
				name, _ := io.ReadAll(io.LimitReader(segment.Open(), unix.PathMax))
				o.interpreter = unix.ByteSliceToString(name)
			}
		}
		// For a program, $ORIGIN is the directory that remains after following links. For a library, links are not followed.
		if o.Soname == "" && o.interpreter != "" {
			path = RealPath(path)
		}
		o.origin, _ = filepath.Abs(filepath.Dir(path))
	})
	return o, err
}

// RealPath returns a path in absolute form, with its links resolved if it exists.
func RealPath(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}

// Symbol is a dynamic symbol, with the version that is defined or wanted, if any.
type Symbol struct{ Name, Version string }

func (s Symbol) String() string { return strings.TrimSuffix(s.Name+"@"+s.Version, "@") }

// Symbols lists the symbols that an object defines, and those that it requires. Weak imports are left out.
func (o *Object) Symbols() (exports, imports []Symbol) {
	_ = withFile(o.Path, func(file *elf.File, _ fs.FileInfo) { // Read has already reported any error
		symbols, _ := file.DynamicSymbols()
		for _, s := range symbols {
			if s.Section != elf.SHN_UNDEF {
				exports = append(exports, Symbol{s.Name, s.Version})
			} else if elf.ST_BIND(s.Info) != elf.STB_WEAK {
				imports = append(imports, Symbol{s.Name, s.Version})
			}
		}
	})
	return exports, imports
}

// program returns the first object of the chain.
func (o *Object) program() *Object {
	if o.Parent == nil {
		return o
	}
	return o.Parent.program()
}

// Chain lists the paths of the objects that lead to this one, starting with the program.
func (o *Object) Chain() []string {
	if o == nil {
		return nil
	}
	return append(o.Parent.Chain(), o.Path)
}
