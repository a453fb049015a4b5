package icd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/environ"
)

// Find lists drivers without loading any. Each name is a library, an .icd file or a directory of .icd files.
// With no names, it lists the machine's drivers and layers, as the environment variables direct.
func Find(names ...string) *Set {
	s := &Set{named: len(names) > 0}
	for _, name := range names {
		s.add(name, "", vendorDirectory)
	}
	if s.named {
		return s
	}

	if library := chosenLibrary(); library != "" { // if it is a loader, it loads the layers itself
		s.addLibrary(library, libraryVariable)
		return s
	}

	if directory := environ.Get("OPENCL_LAYER_PATH"); directory != "" {
		s.Layers = readDirectory(directory, ".lay")
	} else {
		s.Layers = installedLayers()
	}
	s.Layers = append(s.Layers, listedIn("OPENCL_LAYERS")...)
	s.Drivers = listedIn("OCL_ICD_FILENAMES")
	switch name, directory := strings.TrimSpace(environ.Get("OCL_ICD_VENDORS")), environ.Get("OPENCL_VENDOR_PATH"); {
	case name != "":
		s.add(name, "OCL_ICD_VENDORS", cmp.Or(directory, vendorDirectory))
	case directory != "":
		s.addDirectory(directory)
	default:
		s.addInstalled()
	}
	return s
}

const (
	// libraryVariable names a complete OpenCL library, such as libOpenCL.so.1, to use in place of all drivers.
	libraryVariable = "CLEAT_LIBRARY"
	// framework is Apple's OpenCL. It is no ICD: its functions are found by symbol, and its handles point at no table.
	framework = "/System/Library/Frameworks/OpenCL.framework/OpenCL"
)

func chosenLibrary() string { return strings.TrimSpace(environ.Get(libraryVariable)) }

func listedIn(variable string) (drivers []*Driver) {
	for _, name := range filepath.SplitList(environ.Get(variable)) {
		if name = strings.TrimSpace(name); name != "" {
			drivers = append(drivers, &Driver{Source: variable, Library: name})
		}
	}
	return drivers
}

// add adds the drivers for a name that is a directory, an .icd file or a library.
// An .icd file with no directory in its name is looked for in the given directory first.
func (s *Set) add(name, source, directory string) {
	switch info, err := os.Stat(name); {
	case err == nil && info.IsDir(), strings.HasSuffix(name, "/"):
		s.addDirectory(name)
	case hasExtension(name, ".icd"):
		if _, err := os.Stat(filepath.Join(directory, name)); err == nil && filepath.Base(name) == name {
			name = filepath.Join(directory, name)
		}
		s.Searched = append(s.Searched, name)
		s.Drivers = append(s.Drivers, readFile(name)...)
	default:
		s.addLibrary(name, source)
	}
}

func (s *Set) addLibrary(name, source string) {
	s.Searched = append(s.Searched, name)
	s.Drivers = append(s.Drivers, &Driver{Source: source, Library: name})
}

func (s *Set) addDirectory(directory string) {
	s.Searched = append(s.Searched, directory)
	s.Drivers = append(s.Drivers, readDirectory(directory, ".icd")...)
}

func hasExtension(name, extension string) bool {
	return strings.EqualFold(filepath.Ext(name), extension)
}

func readDirectory(directory, extension string) (drivers []*Driver) {
	entries, err := os.ReadDir(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []*Driver{{Source: directory, Err: fmt.Errorf("cannot list it: %w", err)}}
	}
	for _, entry := range entries {
		if hasExtension(entry.Name(), extension) {
			drivers = append(drivers, readFile(filepath.Join(directory, entry.Name()))...)
		}
	}
	return drivers
}
