//go:build linux

package shim_test

import (
	"bytes"
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/probe"
	"github.com/cleat-cl/cleat/internal/shim"
	. "github.com/cleat-cl/cleat/internal/testenv"
)

func exports(file *elf.File) map[string]string {
	versions := map[string]string{}
	for _, s := range Got(file.DynamicSymbols()) {
		if strings.HasPrefix(s.Name, "cl") && s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC {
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
	got := exports(Got(elf.NewFile(bytes.NewReader(Got(shim.Library("amd64", &probe.Configuration{}))))))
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
		for _, attach := range []probe.Attach{probe.Preload, probe.Layer, probe.Driver} {
			path := Write(t, t.TempDir(), "lib.so", string(Got(shim.Library(arch, &probe.Configuration{Attach: attach}))))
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
