//go:build linux

package ldso_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// agree holds the prediction against the linker's own account, and returns where libleaf.so is, or "".
func agree(t *testing.T, program string) string {
	t.Helper()
	want, got := map[string]string{}, map[string]string{}
	account := Must(t, With(exec.Command(program), "LD_TRACE_LOADED_OBJECTS=1")).Stdout
	for _, line := range regexp.MustCompile(`(?m)^\t(?:(\S+) => )?(/\S+|not found)`).FindAllStringSubmatch(account, -1) {
		if line[2] == "not found" {
			want[line[1]] = ""
		} else {
			want[filepath.Base(line[2])] = ldso.RealPath(line[2])
		}
	}
	loaded, missing := Got(ldso.Read(program)).Load()
	for _, o := range loaded[1:] {
		got[filepath.Base(o.Path)] = ldso.RealPath(o.Path)
	}
	for _, m := range missing {
		got[m.Name] = ""
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 3 {
		t.Errorf("%s (-linker +predicted):\n%s\n%s", program, diff, account)
	}
	return got["libleaf.so"]
}

func TestSearchAgreesWithTheLinker(t *testing.T) {
	leaf := func() string { return Library(t, "libleaf.so", "int leaf;", "-Wl,-soname,libleaf.so") }
	own, other := leaf(), leaf()
	middle := Library(t, "libmiddle.so", "", "-Wl,--no-as-needed", own)
	foreign := Got(os.ReadFile(other))
	foreign[18] ^= 1 // e_machine
	foreignDirectory := filepath.Dir(Write(t, t.TempDir(), "libleaf.so", string(foreign)))
	main := Write(t, t.TempDir(), "main.c", "int main(void) { return 0; }")
	program := func(tags, directory, library string) string {
		return Compile(t, "program", main, "-Wl,--no-as-needed,--"+tags+"-new-dtags,-rpath,"+directory, library)
	}
	relative := "$ORIGIN/../" + filepath.Base(filepath.Dir(own))
	rpath, runpath := program("disable", relative, own), program("enable", relative, own)
	link := filepath.Join(t.TempDir(), "deep", "link")
	Check(t, os.Mkdir(filepath.Dir(link), 0o700))
	Check(t, os.Symlink(runpath, link))
	for name, c := range map[string]struct{ program, variable, want string }{
		"RPATH beats the variable":      {rpath, "LD_LIBRARY_PATH=" + filepath.Dir(other), own},
		"the variable beats RUNPATH":    {runpath, "LD_LIBRARY_PATH=/none;" + filepath.Dir(other), other},
		"a foreign library is passed":   {runpath, "LD_LIBRARY_PATH=" + foreignDirectory, own},
		"ORIGIN is behind the link":     {link, "LD_LIBRARY_PATH=", own},
		"a preloaded library beats all": {rpath, "LD_PRELOAD=" + other, other},
		"RPATH is inherited":            {program("disable", filepath.Dir(own), middle), "LD_LIBRARY_PATH=", own},
		"RUNPATH is not":                {program("enable", filepath.Dir(own), middle), "LD_LIBRARY_PATH=", ""},
	} {
		t.Run(name, func(t *testing.T) {
			variable, value, _ := strings.Cut(c.variable, "=")
			t.Setenv(variable, value)
			if got := agree(t, c.program); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestDamagedFilesAreReadOrRefused(t *testing.T) {
	Seed(t)
	whole, directory := Got(os.ReadFile(Library(t, "libwhole.so", "int puts(const char *); int f(void) { return puts(\"\"); }", "-s", "-Wl,-rpath,$ORIGIN"))), t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		damaged := slices.Clone(whole)
		for _, at := range rapid.SliceOfN(rapid.IntRange(-1600, 1600), 1, 40).Draw(r, "offsets") { // the tables are at the ends
			damaged[(at+len(whole))%len(whole)] = rapid.Byte().Draw(r, "byte")
		}
		o, err := ldso.Read(Write(t, directory, "libdamaged.so", string(damaged)))
		if err == nil {
			o.Symbols()
			o.Load()
		} else if !errors.Is(err, ldso.ErrNotELF) {
			r.Fatal(err)
		}
	})
}

func TestRealProgramsAgreeWithTheLinker(t *testing.T) {
	agree(t, Program(t, "clinfo"))
	agree(t, Program(t, "gdb"))
}

// musl's linker has no LD_TRACE_LOADED_OBJECTS, so the program itself tells which libleaf.so it got.
func TestSearchAgreesWithMusl(t *testing.T) {
	t.Setenv("CC", Program(t, "musl-gcc"))
	leaf := func(name string) string {
		return Library(t, "libleaf.so", `const char *leaf = "`+name+`";`, "-Wl,-soname,libleaf.so")
	}
	own, other := leaf("own"), leaf("other")
	middle := Library(t, "libmiddle.so", "extern const char *leaf; const char *which(void) { return leaf; }", own, "-lm")
	main := Write(t, t.TempDir(), "main.c", "#include <stdio.h>\nconst char *which(void); int main(void) { printf(\"%s\", which()); }")
	program := func(tags, directory string) string {
		return Compile(t, "program", main, middle, "-Wl,--"+tags+"-new-dtags,-rpath,"+directory+",-rpath-link,"+filepath.Dir(own))
	}
	relative := "$ORIGIN/../" + filepath.Base(filepath.Dir(own))
	paths := map[string]string{"own": own, "other": other}
	for name, c := range map[string]struct{ program, searchPath, want string }{
		"the variable beats RPATH": {program("disable", relative), "::" + filepath.Dir(other), "other"},
		"RUNPATH is inherited":     {program("enable", relative), "", "own"},
		"a semicolon is no colon":  {program("enable", "/none"), "/none;" + filepath.Dir(other), ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("LD_LIBRARY_PATH", c.searchPath)
			if r := Run(t, exec.Command(c.program)); r.Stdout != c.want {
				t.Fatalf("musl's linker does not follow the rule: %s", r)
			}
			loaded, missing := Got(ldso.Read(c.program)).Load()
			got := ""
			if i := slices.IndexFunc(loaded, func(o *ldso.Object) bool { return o.Soname == "libleaf.so" }); i >= 0 {
				got = ldso.RealPath(loaded[i].Path)
			}
			missing = slices.DeleteFunc(missing, func(m *ldso.Missing) bool { return m.Name == "libleaf.so" && c.want == "" })
			if got != paths[c.want] || len(missing) > 0 {
				t.Errorf("got %q, want %q; missing: %+v", got, paths[c.want], missing)
			}
		})
	}
	if found, _ := Got(ldso.Read(middle)).Find("libOpenCL.so.1"); found != nil && found.BuiltForGlibc() {
		t.Errorf("a musl library found %s through %s", found.Path, found.Via)
	}
}
