// Package testenv gives tests the drivers, compilers and programs of the machine.
package testenv

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// Need skips a test for want of something. Under scripts/test, which installs it all, the test fails instead.
func Need(t testing.TB, what string, have bool) {
	t.Helper()
	if !have && os.Getenv("CLEAT_TEST_STRICT") != "" {
		t.Fatalf("this test needs %s", what)
	} else if !have {
		t.Skipf("this test needs %s", what)
	}
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, name, err == nil)
	return path
}

// Compile runs the C compiler, and returns the path of its output, which has the given name or absolute path.
func Compile(t testing.TB, name string, args ...string) string {
	t.Helper()
	_, err := os.Stat("/usr/include/CL/cl.h")
	Need(t, "the OpenCL headers", err == nil)
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(t.TempDir(), name)
	}
	flags := []string{"-g", "-O1", "-Wall", "-Werror", "-Wno-deprecated-declarations", "-pthread", "-D_GNU_SOURCE", "-idirafter", "/usr/include", "-DCL_TARGET_OPENCL_VERSION=300", "-o", path}
	Must(t, exec.Command(Program(t, cmp.Or(os.Getenv("CC"), "gcc")), append(flags, args...)...))
	return path
}

// Library compiles C source into a shared library.
func Library(t testing.TB, name, source string, args ...string) string {
	t.Helper()
	return Compile(t, name, append([]string{"-shared", "-fPIC", Write(t, t.TempDir(), "library.c", source)}, args...)...)
}

// Write makes a file, and returns its path.
func Write(t testing.TB, directory, name, content string) string {
	t.Helper()
	path := filepath.Join(directory, name)
	Check(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Got unwraps a result in a test that cannot go on without it.
func Got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Contains reports each part that the text lacks.
func Contains[T string | []byte](t testing.TB, text T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// Fails checks that err matches target, unless that is nil, and that its text has the parts.
func Fails(t testing.TB, err, target error, parts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Errorf("got the error %v, want %v with %q", err, target, parts)
		return
	}
	Contains(t, err.Error(), parts...)
}

// Seed makes property tests repeatable, unless -rapid.seed chooses other cases.
func Seed(t testing.TB) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		Check(t, errors.Join(seed.Value.Set("1"), flag.Set("rapid.nofailfile", "true")))
	}
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Exit           int // 128+N after signal N
}

func (r Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Exit, r.Stdout, r.Stderr) }

// Run runs a program to its end.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	r := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.Exit = 128 + int(status.Signal())
	}
	return r
}

// Must runs a program that has to succeed.
func Must(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	r := Run(t, cmd)
	if r.Exit != 0 {
		t.Fatalf("%s: %s", cmd, r)
	}
	return r
}

// With adds variables to a command's environment.
func With(cmd *exec.Cmd, variables ...string) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), variables...)
	return cmd
}

const childVariable = "CLEAT_TEST_CHILD"

// IsChild reports whether this process was started by Child.
func IsChild() bool { return os.Getenv(childVariable) != "" }

// Child returns a command that runs this test alone in a new process, for what happens once per process.
func Child(t testing.TB, variables ...string) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	return With(exec.Command(Got(os.Executable()), "-test.run="+pattern, "-test.v"), append(variables, childVariable+"=1")...)
}

// Alone reports whether the test is in a process of its own. If not, it has just been run in one.
func Alone(t testing.TB, variables ...string) bool {
	t.Helper()
	if IsChild() {
		return true
	}
	r := Must(t, Child(t, variables...))
	if strings.Contains(r.Stdout, "--- SKIP") {
		t.Skip(r.Stdout)
	}
	Contains(t, r.Stdout, "--- PASS: "+t.Name())
	return false
}

// Build builds a command of this module without cgo. On a machine without Go,
// CLEAT_TEST_BIN names a directory that holds it.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	if directory := os.Getenv("CLEAT_TEST_BIN"); directory != "" {
		return filepath.Join(directory, filepath.Base(pkg))
	}
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	root := Must(t, exec.Command(Program(t, "go"), "list", "-m", "-f", "{{.Dir}}", "github.com/cleat-cl/cleat")).Stdout
	Must(t, With(exec.Command("go", "build", "-C", strings.TrimSpace(root), "-o", path, "./"+pkg), "CGO_ENABLED=0"))
	return path
}
