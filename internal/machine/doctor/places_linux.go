package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// vendorDirectories lists where vendors and conda put libraries, off the linker's search path.
func (m *machine) vendorDirectories() []string {
	directories := m.glob("/usr/local/lib", "/usr/local/lib64", "/usr/local/cuda*/lib64", "/usr/local/cuda*/targets/*/lib", "/usr/local/nvidia/lib64",
		"/opt/*/lib", "/opt/*/lib64", "/opt/*/lib/*-linux-gnu", "/opt/*/lib/x86_64", "/opt/*/opencl/lib", "/opt/cuda/targets/*/lib",
		"/opt/intel/oneapi/compiler/latest/lib", "/opt/intel/oneapi/compiler/latest/linux/lib", "/opt/intel/oneapi/compiler/latest/linux/lib/x64",
		"/usr/lib*/intel-opencl", "/usr/lib/*/intel-opencl", "/usr/local/lib/intel-opencl", "/usr/lib/*/nvidia/current", "/usr/lib*/nvidia*")
	prefixes := []string{os.Getenv("CONDA_PREFIX")}
	if m.root == "" {
		prefixes = append(prefixes, strings.Split(readText(filepath.Join(os.Getenv("HOME"), ".conda/environments.txt")), "\n")...)
	}
	for _, prefix := range prefixes {
		if prefix != "" {
			directories = append(directories, filepath.Join(prefix, "lib"))
		}
	}
	return directories
}

// locate returns where a library of this architecture is, or "". The hints are directories to try before the vendors'.
func (m *machine) locate(name string, hints ...string) string {
	if found, _ := ldso.Plain().Find(name); found != nil {
		return found.Path
	}
	var candidates []string
	for _, directory := range slices.Concat(hints, m.elsewhere) {
		candidates = append(candidates, filepath.Join(directory, filepath.Base(name)))
	}
	return firstUsable(candidates)
}

// locateAlike also takes another version or another spelling of the name, and looks in more places.
func (m *machine) locateAlike(name string, hints ...string) string {
	var directories, candidates []string
	for _, place := range ldso.Plain().Places(filepath.Base(name)) {
		directories = append(directories, filepath.Dir(place.Path))
	}
	directories = slices.Concat(hints, directories, m.subdirectories())
	if path := m.locate(name, directories...); path != "" {
		return path
	}
	for _, directory := range append(directories, m.elsewhere...) {
		candidates = append(candidates, m.librariesIn(directory)[strings.ToLower(stem(name))]...)
	}
	return firstUsable(candidates)
}

// librariesIn lists a directory's libraries by their stems, in lower case. It reads each directory once.
func (m *machine) librariesIn(directory string) map[string][]string {
	if m.listings[directory] == nil {
		byStem := map[string][]string{}
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			if key := strings.ToLower(stem(entry.Name())); strings.Contains(entry.Name(), ".so") {
				byStem[key] = append(byStem[key], filepath.Join(directory, entry.Name()))
			}
		}
		m.listings[directory] = byStem
	}
	return m.listings[directory]
}

// firstUsable passes over the working directory, which a bare name gives as its own.
func firstUsable(paths []string) string {
	for _, path := range paths {
		if found, err := ldso.Read(path); err == nil && found.Architecture == ldso.Native && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// systemSubdirectories lists where packages keep private libraries.
func (m *machine) systemSubdirectories() (directories []string) {
	for _, system := range ldso.Native.SystemDirectories() {
		directories = append(directories, m.glob(system+"/*")...)
	}
	return slices.DeleteFunc(directories, func(path string) bool { return !isDirectory(path) })
}
