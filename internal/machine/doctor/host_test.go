//go:build linux

package doctor_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// The program loads an older copy of a library than the driver needs, as ffmpeg does to Intel's CPU driver.
func TestDriverBesideTheProgramsLibraries(t *testing.T) {
	shared := func(source string) string {
		return Library(t, "libshared.so", source, "-g0", "-Wl,-soname,libshared.so")
	}
	needing := func(library string) []string {
		return []string{"-Wl,--no-as-needed,-rpath," + filepath.Dir(library), library}
	}
	const list = "clGetPlatformIDs(0, 0, 0)"
	older, newer := shared("int older;"), shared("int older, newer;")
	in := newInstallation(t)
	in.register("a.icd", vendor{Config: mock.Config{Name: "Demanding"}, atLoad: "extern int newer; newer++", linkFlags: needing(newer)}.path(t))
	in.forProgram(linkedProgram(t, "plain", list)).diagnose().runs("Demanding")

	program := in.forProgram(linkedProgram(t, "player", list, needing(older)...))
	d := program.diagnose()
	d.runs()
	d.lacks("loader-mismatch", "skips")
	d.mends("missing-dependency", "error", "works alone", "undefined symbol: newer", older+" in place of "+newer, "LD_PRELOAD="+newer).runs("Demanding")

	in.register("b.icd", sound(t, "Modest"))
	program.diagnose().finds("missing-dependency", "warning", "undefined symbol: newer")

	// Preloading the driver's copy would break this program.
	private := shared("int private;")
	user := Library(t, "libuser.so", "extern int private; int *used = &private;", needing(private)...)
	in.forProgram(linkedProgram(t, "fussy", list, needing(user)...)).diagnose().neverAdvises("LD_PRELOAD").finds("missing-dependency", "warning")
}

func TestOnAMuslProgram(t *testing.T) {
	in, glibcDriver := newInstallation(t).throughCommand(), sound(t, "Glibc")
	in.register("a.icd", glibcDriver)
	t.Setenv("CC", Program(t, "musl-gcc"))
	main := func(body string, flags ...string) string {
		source := "int clGetPlatformIDs(int, void *, int *); int main(void) { int n = 0; " + body + "; return n; }"
		return Compile(t, "main", append([]string{"-g0", Write(t, t.TempDir(), "main.c", source)}, flags...)...)
	}
	if d := in.forProgram(main("")).diagnose(); d.Exit != 0 {
		t.Errorf("a program without OpenCL has errors:\n%s", d.findingsText())
	} else {
		d.lacks("missing-dependency")
	}

	loader := Compile(t, "libOpenCL.so.1", "-g0", "-shared", "-fPIC", "testdata/loader.c", `-DDIRECTORY="/"`, "-Wl,-soname,libOpenCL.so.1")
	const count = "clGetPlatformIDs(0, 0, &n)"
	in.forProgram(main(count, loader)).diagnose().neverAdvises("apt-get").finds("loader-mismatch", "error", "built for musl")

	// Only musl can load this driver.
	muslMock := mock.New(t, mock.Config{Name: "Musl"})
	library := Got(os.ReadFile(Compile(t, "libmusl.so", "-g0", "-shared", "-fPIC", "testdata/vendor.c")))
	in.register("a.icd", Write(t, t.TempDir(), "libmusl.so", string(fillIn(library, "@MOCK_PATH@", muslMock.Path))))
	program := main(count, loader, "-Wl,-rpath,"+filepath.Dir(loader))
	if r := Run(t, in.prepare(program)); r.Exit != 1 {
		t.Fatalf("the program does not get one platform: %s", r)
	}
	d := in.forProgram(program).diagnose()
	if d.runs("Musl"); d.Exit != 0 || d.Program.Loader != loader || d.Program.Platform0.Name != "Musl" {
		t.Errorf("%+v\n%s", d.Program, d.findingsText())
	}
}
