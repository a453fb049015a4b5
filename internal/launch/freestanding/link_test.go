//go:build linux

package freestanding_test

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

const internal = "github.com/cleat-cl/cleat/internal/"

var shared = []string{"core/bare", "core/dispatch", "core/check", "core/record", "core/timing"}

// exported lists every function and method that another package can call, unless its comment excuses it.
func exported(t *testing.T, name string) (symbols []string) {
	pkg, err := build.ImportDir(filepath.Join("../..", name), 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, source), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			f, ok := decl.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() || f.Type.TypeParams != nil || strings.Contains(f.Doc.Text(), "not freestanding") {
				continue
			}
			receiver := ""
			if f.Recv != nil {
				if receiver = types.ExprString(f.Recv.List[0].Type); strings.HasPrefix(receiver, "*") {
					receiver = "(" + receiver + ")"
				}
				receiver += "."
			}
			symbols = append(symbols, internal+name+"."+receiver+f.Name.Name)
		}
	}
	return symbols
}

func TestSharedPackagesAreFreestanding(t *testing.T) {
	var roots []string
	for _, name := range shared {
		roots = append(roots, exported(t, name)...)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := freestanding.Link(arch, roots...)
		if err != nil {
			t.Error(err)
			continue
		}
		// One is reached by calls alone, and one through data.
		for _, name := range []string{"core/record.(*Lane).nextRing", "api.Funcs"} {
			if image.Find(internal+name) == nil {
				t.Errorf("%s: the proof did not reach %s", arch, name)
			}
		}
	}
}

func TestProofFailsOnWhatNeedsTheRuntime(t *testing.T) {
	const bad = internal + "launch/freestanding/testdata/bad."
	reasons := map[string]string{
		"Allocates":       "Allocates needs runtime.",
		"UsesMap":         "UsesMap needs runtime.mapaccess",
		"StartsGoroutine": "StartsGoroutine needs runtime.newproc",
		"Defers":          "Defers needs runtime.deferproc",
		"Panics":          "Panics needs runtime.gopanic",
		"NeedsInit":       "NeedsInit → " + bad + "pid is initialised at run time",
		"CallsAssembly":   "CallsAssembly uses thread-local storage",
	}
	var roots []string
	for name := range reasons {
		roots = append(roots, bad+name)
	}
	for _, arch := range []string{"amd64", "arm64"} {
		_, err := freestanding.Link(arch, roots...)
		for name, reason := range reasons {
			if name == "CallsAssembly" && arch == "arm64" { // there g stays in its register
				continue
			}
			if err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: want %q in:\n%v", arch, reason, err)
			}
		}
		if _, err := freestanding.Link(arch, bad+"Indirectly"); err == nil || !strings.Contains(err.Error(), reasons["Allocates"]) {
			t.Errorf("%s: a func value hid an allocation: %v", arch, err)
		}
	}
}

func TestProgramsBuildWithoutOptimisation(t *testing.T) {
	// A debugger asks for all. Compiling the standard library so for both would take a quarter of a minute more.
	for arch, packages := range map[string]string{"amd64": "all", "arm64": "github.com/cleat-cl/cleat/..."} {
		cmd := exec.Command("go", "build", "-gcflags="+packages+"=-N -l", "-o", filepath.Join(t.TempDir(), "matmul"), "../../../examples/matmul")
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOARCH="+arch)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", arch, err, out)
		}
	}
}
