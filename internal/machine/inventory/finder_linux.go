package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// The libraries of well-known drivers.
const (
	NVIDIALibrary   = "libnvidia-opencl.so.1"
	AMDLibrary      = "libamdocl64.so"
	IntelGPULibrary = "libigdrcl.so"
	IntelCPULibrary = "libintelocl.so"
	PoCLLibrary     = "libpocl.so.2"
	RusticlLibrary  = "libRusticlOpenCL.so.1"
	CloverLibrary   = "libMesaOpenCL.so.1"
	// Oclgrind is a simulator. Its package does not register it, so that programs do not use it by accident.
	oclgrindLibrary = "liboclgrind-rt-icd.so"
)

var knownLibraries = []string{oclgrindLibrary, NVIDIALibrary, AMDLibrary, IntelGPULibrary, IntelCPULibrary, PoCLLibrary, RusticlLibrary, CloverLibrary}

var vendorPatterns = []string{
	"/usr/local/lib", "/usr/local/lib64", "/usr/local/cuda*/lib64", "/usr/local/cuda*/targets/*/lib", "/usr/local/nvidia/lib64",
	"/opt/*/lib", "/opt/*/lib64", "/opt/*/lib/*-linux-gnu", "/opt/*/lib/x86_64", "/opt/*/opencl/lib", "/opt/cuda/targets/*/lib",
	"/opt/intel/oneapi/compiler/latest/lib", "/opt/intel/oneapi/compiler/latest/linux/lib", "/opt/intel/oneapi/compiler/latest/linux/lib/x64",
	"/usr/lib*/intel-opencl", "/usr/lib/*/intel-opencl", "/usr/local/lib/intel-opencl", "/usr/lib/*/nvidia/current", "/usr/lib*/nvidia*",
}

// Finder looks for libraries, also in the usual directories that the dynamic linker does not search.
type Finder struct {
	// VendorDirectories are those of GPU vendors' toolkits and of the user's conda environments.
	VendorDirectories []string

	root string
	// privateDirectories lists the subdirectories of /usr/lib and the like, where packages keep their own libraries.
	privateDirectories func() []string
	// listings holds each directory's libraries by their Stem, in lower case.
	listings map[string]map[string][]string
}

// NewFinder returns a Finder. Tests give it a root directory that stands in for /; otherwise root is "".
func NewFinder(root string) *Finder {
	f := &Finder{root: root, listings: map[string]map[string][]string{}}
	f.VendorDirectories = f.Glob(vendorPatterns...)
	condaPrefixes := []string{os.Getenv("CONDA_PREFIX")}
	if root == "" {
		environments, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".conda/environments.txt")) // absent without conda
		condaPrefixes = append(condaPrefixes, strings.Split(string(environments), "\n")...)
	}
	for _, prefix := range condaPrefixes {
		if prefix != "" {
			f.VendorDirectories = append(f.VendorDirectories, filepath.Join(prefix, "lib"))
		}
	}
	f.privateDirectories = sync.OnceValue(func() (directories []string) {
		for _, system := range ldso.Native.SystemDirectories() {
			directories = append(directories, f.Glob(system+"/*")...)
		}
		return slices.DeleteFunc(directories, func(path string) bool { return !IsDirectory(path) })
	})
	return f
}

// Glob returns the paths under the root that match any of the patterns.
func (f *Finder) Glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(f.root + pattern)
		paths = append(paths, matches...)
	}
	return paths
}

// Find returns the path of a library for this architecture, or "".
// It tries the dynamic linker's search path, then the given directories, then the vendors'.
func (f *Finder) Find(name string, directories ...string) string {
	if found, _ := ldso.Plain().Find(name); found != nil {
		return found.Path
	}
	var candidates []string
	for _, directory := range slices.Concat(directories, f.VendorDirectories) {
		candidates = append(candidates, filepath.Join(directory, filepath.Base(name)))
	}
	return firstLoadable(candidates)
}

// IsInstalled reports whether a library lies in one of the system's or the vendors' directories.
func (f *Finder) IsInstalled(name string) bool {
	var candidates []string
	for _, directory := range slices.Concat(f.Glob(ldso.Native.SystemDirectories()...), f.VendorDirectories) {
		candidates = append(candidates, filepath.Join(directory, name))
	}
	return firstLoadable(candidates) != ""
}

// FindSimilar is like Find, but also tries packages' private directories, and accepts another version or letter case.
func (f *Finder) FindSimilar(name string, directories ...string) string {
	for _, place := range ldso.Plain().Places(filepath.Base(name)) {
		directories = append(directories, filepath.Dir(place.Path))
	}
	directories = append(directories, f.privateDirectories()...)
	if path := f.Find(name, directories...); path != "" {
		return path
	}
	var candidates []string
	for _, directory := range append(directories, f.VendorDirectories...) {
		candidates = append(candidates, f.listing(directory)[strings.ToLower(Stem(name))]...)
	}
	return firstLoadable(candidates)
}

func (f *Finder) listing(directory string) map[string][]string {
	if f.listings[directory] == nil {
		byStem := map[string][]string{}
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			if strings.Contains(entry.Name(), ".so") {
				stem := strings.ToLower(Stem(entry.Name()))
				byStem[stem] = append(byStem[stem], filepath.Join(directory, entry.Name()))
			}
		}
		f.listings[directory] = byStem
	}
	return f.listings[directory]
}

// firstLoadable returns the first path that is a library for this architecture, or "".
// It ignores relative paths, which would lead elsewhere from another working directory.
func firstLoadable(paths []string) string {
	for _, path := range paths {
		if found, err := ldso.Read(path); err == nil && found.Architecture == ldso.Native && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// Stem returns a library's name without directory, quotes or version: "libpocl" for /usr/lib/libpocl.so.2.
func Stem(library string) string {
	name, _, _ := strings.Cut(strings.Trim(filepath.Base(strings.ReplaceAll(library, `\`, "/")), `"'`), ".so")
	return name
}

// IsDirectory reports whether a path leads to a directory.
func IsDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
