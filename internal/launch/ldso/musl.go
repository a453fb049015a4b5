//go:build linux

package ldso

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// musl is the C library of Alpine Linux and of many portable builds. Its dynamic linker has rules of its own.

var (
	// muslLibc matches the name under which objects need musl: Alpine's, or that of musl-gcc.
	muslLibc = regexp.MustCompile(`^libc\.(so|musl-.*)$`)
	// partOfMusl matches the names for which musl's linker takes itself, without a search.
	partOfMusl = regexp.MustCompile(`^(lib(c|pthread|rt|m|dl|util|xnet)\.|ld-musl-)`)
)

// BuiltForMusl reports whether an object is linked to musl, and not to glibc.
func (o *Object) BuiltForMusl() bool {
	return strings.HasPrefix(filepath.Base(o.interpreter), "ld-musl-") || slices.ContainsFunc(o.Needed, muslLibc.MatchString)
}

// BuiltForGlibc reports whether an object is linked to glibc.
func (o *Object) BuiltForGlibc() bool { return slices.Contains(o.Needed, "libc.so.6") }

// MuslLinker returns the path of musl's dynamic linker if that is what loads this object, and otherwise "".
// The program decides this for all of its libraries.
func (o *Object) MuslLinker() string {
	switch {
	case o.Parent != nil:
		return o.Parent.MuslLinker()
	case !o.BuiltForMusl():
		return ""
	case o.interpreter != "":
		return o.interpreter
	}
	return "/lib/ld-musl-" + o.Architecture.processor() + ".so.1"
}

// muslPlaces is Places for musl. It has no cache, LD_LIBRARY_PATH comes first, and a RUNPATH is inherited like an RPATH.
func (o *Object) muslPlaces(linker, name string) (places []Place) {
	if partOfMusl.MatchString(name) {
		return []Place{{linker, "musl's linker"}}
	}
	add := func(via string, directories ...string) {
		for _, directory := range directories {
			if directory != "" {
				places = append(places, Place{filepath.Join(directory, name), via})
			}
		}
	}
	if !o.program().privileged {
		add("LD_LIBRARY_PATH", filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
	}
	for owner := o; owner != nil; owner = owner.Parent {
		rpath, runpath := owner.SearchPaths()
		add("the RPATH of "+filepath.Base(owner.Path), rpath...)
		add("the RUNPATH of "+filepath.Base(owner.Path), runpath...)
	}
	// For /lib/ld-musl-x86_64.so.1, this is /etc/ld-musl-x86_64.path.
	pathFile := filepath.Join(linker, "../../etc", "ld-musl-"+o.Architecture.processor()+".path")
	if list, err := os.ReadFile(pathFile); errors.Is(err, fs.ErrNotExist) {
		add("the system's directories", "/lib", "/usr/local/lib", "/usr/lib")
	} else {
		add(pathFile, strings.FieldsFunc(string(list), func(r rune) bool { return r == ':' || r == '\n' })...)
	}
	return places
}
