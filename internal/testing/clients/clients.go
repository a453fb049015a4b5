// Package clients builds the C programs that play a user's OpenCL program in tests.
//
// A file is looked for in the testdata of the package under test, and then in this package's,
// which holds the programs that several packages share. Each begins with a comment on how to run it.
package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

// Source returns the absolute path of a file such as "client.c".
func Source(file string) string {
	own := testenv.Got(filepath.Abs(filepath.Join("testdata", file)))
	if _, err := os.Stat(own); err == nil {
		return own
	}
	return filepath.Join(testenv.InProject(testenv.SharedC), file)
}

// Build compiles NAME.c and links it to the system's loader. It does not optimise unless the flags say so,
// because each call then keeps its own line.
func Build(t testing.TB, name string, flags ...string) string {
	t.Helper()
	loader := testenv.SystemLoader(t)
	args := []string{"-O0", Source(name + ".c"), loader, "-Wl,-rpath," + filepath.Dir(loader)}
	return testenv.Compile(t, name, append(args, flags...)...)
}

// Place returns "FILE:LINE" for the line of a file that ends with "// COMMENT".
func Place(t testing.TB, file, comment string) string {
	t.Helper()
	lines := strings.Split(string(testenv.Got(os.ReadFile(Source(file)))), "\n")
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, "// "+comment) })
	if i < 0 {
		t.Fatalf("no line of %s ends with the comment %q", file, comment)
	}
	return fmt.Sprintf("%s:%d", file, i+1)
}
