//go:build linux

package ldso

import (
	"cmp"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Place is a path at which the linker looks for a library, and the rule that leads there.
type Place struct{ Path, Via string }

// Plain returns a program of this architecture that has no search path of its own.
func Plain() *Object { return &Object{Architecture: Native} }

// Places lists where the linker looks, in order, when this object needs or opens a library.
// It leaves out the subdirectories for particular processors, such as glibc-hwcaps.
func (o *Object) Places(name string) (places []Place) {
	if strings.Contains(name, "/") {
		return []Place{{o.expand(name), "its path"}}
	}
	if linker := o.MuslLinker(); linker != "" {
		return o.muslPlaces(linker, name)
	}
	add := func(owner *Object, via string, directories ...string) {
		for _, directory := range directories { // an empty one is the working directory
			places = append(places, Place{strings.TrimSuffix(owner.expand(cmp.Or(directory, ".")), "/") + "/" + name, via})
		}
	}
	for owner := o; owner != nil && len(o.runpath) == 0; owner = owner.Parent {
		add(owner, "the RPATH of "+filepath.Base(owner.Path), owner.rpath...)
	}
	if program := o.program(); !program.privileged {
		add(program, "LD_LIBRARY_PATH", filepath.SplitList(strings.ReplaceAll(os.Getenv("LD_LIBRARY_PATH"), ";", ":"))...)
	}
	add(o, "the RUNPATH of "+filepath.Base(o.Path), o.runpath...)
	for _, entry := range lookUp(name) {
		places = append(places, Place{entry.path, "the linker's cache"})
	}
	add(o, "the system's directories", o.Architecture.SystemDirectories()...)
	return places
}

// lib returns the value of $LIB: Debian's multiarch directory if it exists, and otherwise lib64 or lib.
func (a Architecture) lib() string {
	debian := "lib/" + a.processor() + "-linux-gnu"
	for _, prefix := range []string{"/usr/", "/"} {
		if _, err := os.Stat(prefix + debian); err == nil {
			return debian
		}
	}
	if a.Class == elf.ELFCLASS64 {
		return "lib64"
	}
	return "lib"
}

// SystemDirectories lists the directories that the dynamic linker searches last.
func (a Architecture) SystemDirectories() []string {
	lib := a.lib()
	return []string{"/" + lib, "/usr/" + lib, "/lib", "/usr/lib"}
}

// SearchPaths returns the directories of an object's RPATH and RUNPATH, with variables such as $ORIGIN expanded.
func (o *Object) SearchPaths() (rpath, runpath []string) {
	for _, directory := range o.rpath {
		rpath = append(rpath, o.expand(directory))
	}
	for _, directory := range o.runpath {
		runpath = append(runpath, o.expand(directory))
	}
	return rpath, runpath
}

func (o *Object) expand(path string) string {
	if !strings.Contains(path, "$") {
		return path
	}
	lib := o.Architecture.lib()
	return strings.NewReplacer("$ORIGIN", o.origin, "${ORIGIN}", o.origin, "$LIB", lib, "${LIB}", lib).Replace(path)
}

// Missing is a library that the linker would fail to load.
type Missing struct {
	Name string
	By   *Object
	// Foreign is a library of that name for another architecture, or nil.
	Foreign *Object
	// Path is a file of that name which cannot be used, or "", and Err says why.
	Path string
	Err  error
}

// Find returns the library that this object would get for a name, or else why there is none.
func (o *Object) Find(name string) (*Object, *Missing) {
	missing := &Missing{Name: name, By: o}
	for _, place := range o.Places(name) {
		switch found, err := Read(place.Path); {
		case errors.Is(err, ErrNotELF): // the linker gives up here
			missing.Path, missing.Err = place.Path, err
			return nil, missing
		case err != nil:
			if _, absent := os.Lstat(place.Path); missing.Err == nil && (absent == nil || errors.Is(absent, os.ErrPermission) && place.Path == name) {
				missing.Path, missing.Err = place.Path, err
			}
		case found.Architecture != o.Architecture:
			missing.Foreign = cmp.Or(missing.Foreign, found)
			if o.MuslLinker() != "" { // unlike glibc, musl does not search on
				return nil, missing
			}
		default:
			found.Parent, found.Via = o, place.Via
			return found, nil
		}
	}
	return nil, missing
}

// Preloaded returns the libraries of LD_PRELOAD that a program would get.
func (o *Object) Preloaded() (libraries []*Object) {
	for name := range strings.FieldsFuncSeq(os.Getenv("LD_PRELOAD"), func(r rune) bool { return r == ':' || r == ' ' }) {
		if found, _ := o.Find(name); found != nil && !o.privileged {
			found.Via = "LD_PRELOAD"
			libraries = append(libraries, found)
		}
	}
	return libraries
}

// Load returns the object and all that would be loaded with it, in the linker's order, and the libraries that would not be found.
func (o *Object) Load() (loaded []*Object, missing []*Missing) {
	loaded = append([]*Object{o}, o.Preloaded()...)
	seen := map[string]bool{}
	for i := 0; i < len(loaded); i++ {
		for _, name := range loaded[i].Needed {
			if seen[name] || slices.ContainsFunc(loaded, func(other *Object) bool { return other.Soname == name }) {
				continue
			}
			seen[name] = true
			if found, why := loaded[i].Find(name); found != nil {
				loaded = append(loaded, found)
			} else {
				missing = append(missing, why)
			}
		}
	}
	return loaded, missing
}
