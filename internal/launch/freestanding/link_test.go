//go:build linux

package freestanding_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/launch/freestanding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

const internal = "github.com/cleat-cl/cleat/internal/"

// exportedByCore lists every function and method under internal/core that another package can name,
// apart from those whose comment says "not freestanding". Generic and assembly functions are reached through their callers.
func exportedByCore(t *testing.T, arch string) (symbols []string) {
	const eachFile = "{{range .GoFiles}}{{$.ImportPath}} {{$.Dir}}/{{.}}\n{{end}}"
	list := With(exec.Command(Program(t, "go"), "list", "-f", eachFile, internal+"core/..."), "GOARCH="+arch)
	for line := range strings.Lines(Must(t, list).Stdout) {
		pkg, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		for _, decl := range Got(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)).Decls {
			f, ok := decl.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() || f.Body == nil || f.Type.TypeParams != nil || strings.Contains(f.Doc.Text(), "not freestanding") {
				continue
			}
			name := f.Name.Name
			if f.Recv != nil {
				receiver, isPointer := strings.CutPrefix(types.ExprString(f.Recv.List[0].Type), "*")
				if !ast.IsExported(receiver) || strings.Contains(receiver, "[") {
					continue
				}
				if isPointer {
					receiver = "(*" + receiver + ")"
				}
				name = receiver + "." + name
			}
			symbols = append(symbols, pkg+"."+name)
		}
	}
	return symbols
}

func TestCoreIsFreestanding(t *testing.T) {
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := freestanding.Link(arch, exportedByCore(t, arch)...)
		if err != nil {
			t.Error(err)
			continue
		}
		// The first is reached only through calls, and the second only as data.
		for _, name := range []string{"core/record.(*Lane).nextRing", "api.Funcs"} {
			if image.Find(internal+name) == nil {
				t.Errorf("%s: the proof did not reach %s", arch, name)
			}
		}
	}
}

func TestProofFailsOnWhatNeedsTheRuntime(t *testing.T) {
	Program(t, "go")
	const bad = internal + "launch/freestanding/testdata/bad."
	reasons := map[string]string{
		"Allocates":       "Allocates needs runtime.",
		"UsesMap":         "UsesMap needs runtime.mapaccess",
		"StartsGoroutine": "StartsGoroutine needs runtime.newproc",
		"Defers":          "Defers needs runtime.deferproc",
		"Panics":          "Panics needs runtime.gopanic",
		"NeedsInit":       "NeedsInit → " + bad + "pid is initialised at run time",
		"MakesInterface":  "MakesInterface makes an interface value",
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
