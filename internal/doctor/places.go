package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/ldso"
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

// locate returns where a library of this architecture is, or "", and whether the linker finds it by that name.
// If loose, another version or another spelling of the name will do. The hints are directories to try first.
func (m *machine) locate(name string, loose bool, hints ...string) (path string, onPath bool) {
	if found, _ := ldso.Plain().Find(name); found != nil {
		return found.Path, true
	}
	directories := slices.DeleteFunc(hints, func(hint string) bool { return hint == "." })
	if loose {
		for _, place := range ldso.Plain().Places(filepath.Base(name)) {
			directories = append(directories, filepath.Dir(place.Path))
		}
		for _, system := range ldso.Native.SystemDirectories() {
			directories = append(directories, m.glob(system+"/*/.")...)
		}
	}
	directories = append(directories, m.vendorDirectories()...)
	var candidates []string
	for _, directory := range directories {
		candidates = append(candidates, filepath.Join(directory, filepath.Base(name)))
	}
	for _, directory := range directories {
		if !loose {
			break
		}
		entries, _ := os.ReadDir(directory)
		for _, entry := range entries {
			if strings.Contains(entry.Name(), ".so") && strings.EqualFold(stem(entry.Name()), stem(name)) {
				candidates = append(candidates, filepath.Join(directory, entry.Name()))
			}
		}
	}
	for _, path := range candidates {
		if found, err := ldso.Read(path); err == nil && found.Architecture == ldso.Native {
			path, _ = filepath.Abs(path)
			return path, false
		}
	}
	return "", false
}
