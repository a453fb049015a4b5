//go:build linux

package launch_test

import (
	"bytes"
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/launch"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func exports(file *elf.File) map[string]string {
	versions := map[string]string{}
	for _, s := range Got(file.DynamicSymbols()) {
		if strings.HasPrefix(s.Name, "cl") && !strings.HasPrefix(s.Name, "cleat_") && s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			versions[s.Name] = s.Version
		}
	}
	return versions
}

func TestExportsAreThoseOfBothLoaders(t *testing.T) {
	paths := Got(filepath.Glob("/usr/lib/*-linux-gnu/libOpenCL.so.1"))
	Need(t, "ocl-icd", paths != nil)
	want := exports(Got(elf.Open(paths[0])))
	want["clGetKernelSuggestedLocalWorkSize"] = "OPENCL_3.1" // only the Khronos loader has it
	got := exports(Got(elf.NewFile(bytes.NewReader(Got(launch.Library("amd64", &shim.Configuration{}))))))
	for name, version := range want {
		if got[name] != version {
			t.Errorf("%s has the version %q, want %s", name, got[name], version)
		}
	}
	if len(got) != 134 || len(want) != 134 {
		t.Errorf("%d exports, and %d in the loaders", len(got), len(want))
	}
}

func TestLibrariesAreWellFormed(t *testing.T) {
	readelf := Program(t, "readelf")
	for _, arch := range []string{"amd64", "arm64"} {
		for _, attach := range []shim.Attach{shim.Preload, shim.Layer, shim.Driver} {
			path := Write(t, t.TempDir(), "lib.so", string(Got(launch.Library(arch, &shim.Configuration{Attach: attach}))))
			r := Must(t, exec.Command(readelf, "--all", "--wide", "--lint", "--debug-dump=frames-interp", path))
			if Contains(t, r.Stdout, "Parent 1: OPENCL_3.0", "FDE", "GNU_EH_FRAME"); r.Stderr != "" {
				t.Errorf("%s: %s", arch, r.Stderr)
			}
			for _, p := range Got(elf.Open(path)).Progs {
				if p.Flags&elf.PF_W != 0 && p.Flags&elf.PF_X != 0 {
					t.Errorf("%s: a segment is writable and executable", arch)
				}
			}
		}
	}
}
