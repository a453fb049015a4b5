package kernelgen

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/internal/analysis/clc"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/include"
)

// source is a file with its headers, as it is embedded.
type source struct {
	*clc.File
	name, text string
}

// files reads sources and headers, and keeps their lines for the comments.
type files struct {
	Options
	paths map[string]string   // by the name in the output
	lines map[string][]string // likewise
}

func newFiles(o Options) *files { return &files{o, map[string]string{}, map[string][]string{}} }

// keep returns a file under its name in the output, and without what depends on the editor that saved it.
func (f *files) keep(file include.File) include.File {
	base, _ := filepath.Abs(f.Base)
	path, _ := filepath.Abs(file.Path)
	name, err := filepath.Rel(base, path)
	if err != nil { // on another drive
		name = filepath.Base(path)
	}
	file = include.File{Path: filepath.ToSlash(name), Text: strings.ReplaceAll(strings.TrimPrefix(file.Text, "\ufeff"), "\r\n", "\n")}
	f.paths[file.Path], f.lines[file.Path] = path, strings.Split(file.Text, "\n")
	return file
}

func (f *files) load(path string) (*source, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > include.MaxBytes) {
		return nil, fmt.Errorf("%s is no file of at most %s", path, text.Bytes(include.MaxBytes))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	} else if strings.ContainsRune(string(data), 0) {
		return nil, fmt.Errorf("%s holds a NUL byte: save it as UTF-8", path)
	}
	main := f.keep(include.File{Path: path, Text: string(data)})
	onDisk := include.InDirectories(".", f.Directories)
	// The macros are defaults, so that a flag of the build can still replace one.
	var macros strings.Builder
	for _, definition := range f.Defines {
		name, value, hasValue := strings.Cut(definition, "=")
		bare, _, _ := strings.Cut(name, "(")
		if !hasValue {
			value = "1"
		}
		fmt.Fprintf(&macros, "#ifndef %s\n#define %s %s\n#endif\n", bare, name, strings.ReplaceAll(value, "\n", " "))
	}
	whole, err := include.Flatten(fmt.Sprintf("%s#include \"%s\"\n", &macros, mainFile), "", func(d include.Directive) (include.File, bool) {
		if d.From == "" {
			return main, true
		}
		d.From = f.paths[d.From]
		header, found := onDisk(d)
		if found {
			header = f.keep(header)
		}
		return header, found
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	whole = strings.TrimRight(whole[:strings.LastIndex(whole, "\n#line ")], "\n") + "\n"
	parsed, err := clc.Parse("-D", whole, "")
	if err != nil {
		return nil, f.located(err)
	}
	return &source{parsed, main.Path, whole}, nil
}

const mainFile = "source"

// located makes the file at the start of an error relative to the working directory.
func (f *files) located(err error) error {
	name, rest, _ := strings.Cut(err.Error(), ":")
	if strings.Contains(rest, "include file not found") {
		rest += "; name its directory with -I"
	} else if strings.Contains(rest, "unexpected") {
		rest += "; if a type there comes from a macro of the build, give that with -D"
	}
	return fmt.Errorf("%s:%s", f.shown(name), rest)
}

func (f *files) shown(name string) string {
	here, _ := os.Getwd()
	relative, _ := filepath.Rel(here, f.paths[name])
	return cmp.Or(relative, name)
}

func (f *files) place(p clc.Place) string { return f.shown(p.File) + ":" + strconv.Itoa(p.Line) }
