package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// SharedC is the directory, in the project, of the C programs and headers that the tests of several packages use.
const SharedC = "internal/testing/clients/testdata"

// Compile runs the C compiler that CC names, or gcc. It returns the path of the output, which belongs to the test
// and has the given name or absolute path. Sources can include the headers in [SharedC].
func Compile(t testing.TB, name string, args ...string) string {
	t.Helper()
	_, err := os.Stat("/usr/include/CL/cl.h")
	Need(t, "the OpenCL headers", err == nil)
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(t.TempDir(), name)
	}
	compiler := Program(t, cmp.Or(os.Getenv("CC"), "gcc"))
	compile := func(more ...string) string {
		flags := []string{"-g", "-O1", "-Wall", "-Werror", "-Wno-deprecated-declarations", "-pthread", "-D_GNU_SOURCE",
			"-DCL_TARGET_OPENCL_VERSION=300", "-iquote", InProject(SharedC), "-idirafter", "/usr/include"}
		return Must(t, exec.Command(compiler, slices.Concat(flags, more, args)...)).Stdout
	}
	if !worthCaching(args) {
		compile("-o", path)
		return path
	}

	inputs := fmt.Sprintln(compiler, describeFiles(args), compile("-E", "-fno-working-directory"))
	for _, arg := range args {
		if isTemporary(arg) {
			inputs = strings.ReplaceAll(inputs, filepath.Dir(arg), "")
		}
	}
	content := Got(os.ReadFile(cached(t, filepath.Base(path), inputs, func(draft string) { compile("-o", draft) })))
	// If another test forked while the file is open for writing, running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	_ = os.Remove(path) // as the linker does, so that a process which has the old file mapped keeps it
	Check(t, os.WriteFile(path, content, 0o755))
	return path
}

// Library compiles C source into a shared library.
func Library(t testing.TB, name, source string, args ...string) string {
	t.Helper()
	return Compile(t, name, append([]string{"-shared", "-fPIC", Write(t, t.TempDir(), "library.c", source)}, args...)...)
}

func isSource(arg string) bool { return slices.Contains([]string{".c", ".cc"}, filepath.Ext(arg)) }

// isTemporary reports whether an argument mentions the directory of a test, as t.TempDir names it.
func isTemporary(arg string) bool {
	return strings.Contains(arg, filepath.Join(os.TempDir(), "Test")) || strings.Contains(arg, filepath.Join(os.TempDir(), "Benchmark"))
}

// worthCaching reports whether another test could ask for the same output. A temporary path ends up in the output
// and makes it unique, unless it is that of a source which is compiled without debug information.
func worthCaching(args []string) bool {
	for _, arg := range args {
		if arg == "-o" || arg == "-gsplit-dwarf" || isTemporary(arg) && (!isSource(arg) || !slices.Contains(args, "-g0")) {
			return false
		}
	}
	return slices.ContainsFunc(args, isSource)
}

// describeFiles returns the arguments with the full path of each file, and the age of those that are no source.
func describeFiles(args []string) (described []string) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err == nil {
			arg = Got(filepath.Abs(arg))
			if !isSource(arg) {
				arg += " " + info.ModTime().String()
			}
		}
		described = append(described, arg)
	}
	return described
}
