// Package wine_test runs the Windows build under Wine, in a prefix of its own. scripts/test-systems installs what it needs.
package wine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const root = "../.."

// machine is a fresh Windows, with the programs and the test binaries in C:\bin.
type machine struct{ wine, prefix string }

func newMachine(t *testing.T) machine {
	m := machine{os.Getenv("CLEAT_TEST_WINE"), t.TempDir()}
	if m.wine == "" {
		t.Skip("scripts/test-systems runs this test")
	}
	// Wine's server and services outlive the command that starts them, and would hold its output pipes open.
	// So they are started first, with their output discarded.
	discard := Got(os.Create(os.DevNull))
	t.Cleanup(func() { Check(t, discard.Close()) })
	silent := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Stdout, cmd.Stderr = discard, discard
		return cmd
	}
	server := func(flag string) {
		Must(t, silent(With(exec.Command(filepath.Join(filepath.Dir(m.wine), "wineserver"), flag), "WINEPREFIX="+m.prefix)))
	}
	server("--persistent")
	t.Cleanup(func() {
		server("--kill")
		server("--wait")
	})
	awaitBoot := Start(t, silent(m.elevated("wineboot", "--init")))

	bin := m.path(t, "bin") + "/"
	for _, args := range [][]string{{"build", "-o", bin, "./cmd/cleat", "./examples/matmul"}, {"test", "-vet=off", "-tags=cleat_wine", "-ldflags=-checklinkname=0", "-c", "-o", bin, "./loader", "./cl", "./icd", "./tracer"}} {
		Must(t, With(exec.Command("go", append([]string{"-C", root}, args...)...), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"))
	}
	if r := awaitBoot(); r.Exit != 0 {
		t.Fatalf("wineboot: %s", r)
	}
	t.Setenv("CC", "x86_64-w64-mingw32-gcc")
	mock.BuildDLLs(t, bin)
	system := m.path(t, "windows/system32")
	Compile(t, system+"/bcryptprimitives.dll", "-shared", "-static", "testdata/random.c")
	Compile(t, bin+"limited.exe", "-static", "testdata/limited.c")
	Check(t, os.Rename(system+"/opencl.dll", bin+"/../opencl.dll"))
	return m
}

// path makes a directory on drive C, and returns its Linux path.
func (m machine) path(t *testing.T, directory string) string {
	path := filepath.Join(m.prefix, "drive_c", directory)
	Check(t, os.MkdirAll(path, 0o700))
	return path
}

// command runs a Windows program without an administrator's rights, which Wine otherwise gives every program.
func (m machine) command(program string, args ...string) *exec.Cmd {
	return m.elevated(`C:\bin\limited.exe`, append([]string{program}, args...)...)
}

func (m machine) elevated(program string, args ...string) *exec.Cmd {
	return With(exec.Command(m.wine, append([]string{program}, args...)...), "WINEPREFIX="+m.prefix, "WINEDEBUG=-all", "LC_ALL=C.UTF-8",
		"WINEDLLOVERRIDES=mscoree,mshtml=;opencl=n", `CLEAT_TEST_BIN=C:\bin`, "CLEAT_TEST_STRICT=")
}

func (m machine) cleat(args ...string) *exec.Cmd { return m.command(`C:\bin\cleat.exe`, args...) }

// onPoCL gives a program Wine's own OpenCL.dll, which leads to the PoCL of this machine. PoCL's LLVM replaces
// the handler of the signal with which Wine suspends a thread, so Go's preemption, which suspends threads, is turned off.
func onPoCL(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	const loader = `C:\opencl.dll`
	return With(cmd, append(Only(t, PoCL.Path(t)), "WINEDLLOVERRIDES=opencl=b", "GODEBUG=asyncpreemptoff=1", "OCL_ICD_FILENAMES="+loader, "CLEAT_TEST_LOADER="+loader)...)
}

// suite runs a package's tests. None may be skipped.
func suite(t *testing.T, cmd *exec.Cmd, directory string) {
	cmd.Dir, cmd.Args = filepath.Join(root, directory), append(cmd.Args, "-test.v", "-test.timeout=3m")
	out := Must(t, cmd).Stdout
	if strings.Contains(out, "--- SKIP") || !strings.Contains(out, "--- PASS") {
		t.Error(out)
	}
	t.Logf("%d tests passed", strings.Count(out, "\n--- PASS"))
}

// driver installs a mock as C:\drivers\NAME.dll, whose platform has that name.
func (m machine) driver(t *testing.T, name string) (*mock.Driver, string) {
	d := mock.ForWindows(t, filepath.Join(m.path(t, "drivers"), name+".dll"), mock.Config{Name: name})
	return d, `C:\drivers\` + name + ".dll"
}

// register sets a value in the registry, until the test ends.
func (m machine) register(t *testing.T, key, name, kind, data string) {
	Must(t, m.elevated("reg", "add", key, "/v", name, "/t", kind, "/d", data, "/f"))
	t.Cleanup(func() { Run(t, m.elevated("reg", "delete", key, "/f")) })
}
