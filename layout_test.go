//go:build linux

package cleat_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const module = "github.com/cleat-cl/cleat"

// layers lists the groups of packages by path prefix, lowest first.
// A package may import only from its own layer and those before it.
var layers = [][]string{
	{"internal/api"},
	{"internal/core"},
	{"internal/base"},
	{"internal/trace"},
	{"internal/ccall", "internal/invoke"},
	{"icd", "loader", "tracer", "cl"},
	{"internal/analysis", "internal/launch"},
	{"internal/machine", "cltest"},
	{"internal/replay"},
	{"cmd", "examples"},
	{"internal/testing", "tests"}, // last, so that only tests can import them
}

// withoutRuntime is all that internal/core may import from outside the module.
var withoutRuntime = []string{"encoding/binary", "math/bits", "runtime", "sync/atomic", "syscall", "unicode/utf8", "unsafe", "golang.org/x/sys/unix"}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(prefixes []string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pkg+"/", module+"/"+prefix+"/") })
	})
}

func TestImportsFollowTheLayers(t *testing.T) {
	for _, system := range []string{"linux", "windows", "darwin"} {
		list := exec.Command(Program(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
		for line := range strings.Lines(Must(t, With(list, "GOOS="+system, "CGO_ENABLED=0")).Stdout) {
			names := strings.Fields(line)
			pkg, imports := names[0], names[1:]
			if layerOf(pkg) < 0 && pkg != module {
				t.Errorf("%s is in no layer: move it into a group, or add it to the list", pkg)
			}
			// The shim, which has no Go runtime, exists only on Linux.
			inShim := system == "linux" && strings.HasPrefix(pkg, module+"/internal/core/")
			for _, imported := range imports {
				if layerOf(imported) > layerOf(pkg) {
					t.Errorf("on %s, %s imports %s from a higher layer", system, pkg, imported)
				} else if inShim && layerOf(imported) < 0 && !slices.Contains(withoutRuntime, imported) {
					t.Errorf("%s imports %s, which may need Go's runtime", pkg, imported)
				}
			}
		}
	}
}
