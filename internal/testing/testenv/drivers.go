package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Driver is a real driver, as Debian or its vendor installs it.
type Driver struct{ Platform, Library string }

// The drivers that tests know.
var (
	PoCL     = Driver{"Portable Computing Language", "libpocl.so.2"}
	Rusticl  = Driver{"rusticl", "libRusticlOpenCL.so.1"}
	Oclgrind = Driver{"Oclgrind", "oclgrind/liboclgrind-rt-icd.so"}
	NVIDIA   = Driver{"NVIDIA CUDA", "libnvidia-opencl.so.1"}
)

func init() { _ = os.Setenv("RUSTICL_ENABLE", "llvmpipe") }

// throughLoader may name a libOpenCL. Tests then reach PoCL through that loader, and use no other driver.
var throughLoader = os.Getenv("CLEAT_TEST_LOADER")

func (d Driver) find() string {
	if d == PoCL && throughLoader != "" {
		return throughLoader
	}
	for _, pattern := range []string{"/usr/lib/*-linux-gnu", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/nvidia/lib64"} {
		if paths, _ := filepath.Glob(filepath.Join(pattern, d.Library)); paths != nil {
			return paths[0]
		}
	}
	return ""
}

// Path returns the library of a driver that the test needs.
func (d Driver) Path(t testing.TB) string {
	t.Helper()
	path := d.find()
	Need(t, d.Library, path != "")
	return path
}

// Drivers returns the drivers to test on: NVIDIA's with PoCL where there is one, else the three for CPUs.
func Drivers() []Driver {
	if throughLoader != "" {
		return []Driver{PoCL}
	} else if NVIDIA.find() != "" {
		return []Driver{NVIDIA, PoCL}
	}
	return []Driver{PoCL, Rusticl, Oclgrind}
}

// Libraries returns the paths of the libraries of [Drivers].
func Libraries(t testing.TB) (paths []string) {
	t.Helper()
	for _, d := range Drivers() {
		paths = append(paths, d.Path(t))
	}
	return paths
}

// Only returns the variables that make any loader see these driver libraries and no others.
func Only(t testing.TB, libraries ...string) []string {
	directory := t.TempDir()
	for i, library := range libraries {
		Write(t, directory, strings.Repeat("a", i+1)+".icd", library+"\n")
	}
	return []string{"OCL_ICD_VENDORS=" + directory + "/", "OCL_ICD_FILENAMES="}
}

// SystemLoader returns the path of ocl-icd, the system's libOpenCL, even where CUDA's loader comes first.
func SystemLoader(t testing.TB) string {
	t.Helper()
	paths := Got(filepath.Glob("/usr/lib/*-linux-gnu/libOpenCL.so.1"))
	Need(t, "ocl-icd", paths != nil)
	return Got(filepath.EvalSymlinks(paths[0]))
}
