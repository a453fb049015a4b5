//go:build linux

package freestanding

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// runGo runs the go command for an architecture, with none of the user's settings that change the code it makes.
func runGo(arch string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=", "GOEXPERIMENT=")
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("go %s: %w\n%s", args[0], err, failed.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}

// compile links a program that uses the roots, and returns the path of the object file that Go's linker
// would hand to the system's linker. Only that file still has the sizes of symbols and their relocations.
func compile(arch string, roots []string, scratch string) (string, error) {
	module, err := runGo(arch, "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}

	// An overlay puts the program inside the module, so that it may import internal packages.
	program := filepath.Join(module, "internal/launch/freestanding/program")
	source, overlay, config := filepath.Join(scratch, "main.go"), filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "importcfg")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(program, "main.go"): source}})
	if err := errors.Join(err, os.WriteFile(source, mainSource(roots), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	archives, err := runGo(arch, "list", "-overlay", overlay, "-buildmode=pie", "-trimpath", "-export", "-deps",
		"-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", program)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(config, []byte(archives), 0o600); err != nil {
		return "", err
	}
	mainArchive := archives[strings.LastIndex(archives, "=")+1:]
	// The command "true" stands in for the system's linker, whose output is not needed.
	_, err = runGo(arch, "tool", "link", "-importcfg", config, "-buildmode=pie", "-linkmode=external", "-extld=true", "-w",
		"-tmpdir", scratch, "-o", filepath.Join(scratch, "unused"), mainArchive)
	return filepath.Join(scratch, "go.o"), err
}

// mainSource returns a main package that keeps the linker from dropping the roots.
func mainSource(roots []string) []byte {
	var imports, uses strings.Builder
	for i, root := range roots {
		path, name := splitSymbol(strings.TrimSuffix(root, assemblySuffix))
		fmt.Fprintf(&imports, "import p%d %q\n", i, path)
		if method, ok := strings.CutPrefix(name, "(*"); ok {
			fmt.Fprintf(&uses, "(*p%d.%s,\n", i, method)
		} else {
			fmt.Fprintf(&uses, "p%d.%s,\n", i, name)
		}
	}
	return fmt.Appendf(nil, "package main\n%s\nvar roots []any\nfunc main() { roots = []any{\n%s} }\n", &imports, &uses)
}

// assemblySuffix ends the symbol of a function that is written in assembly.
const assemblySuffix = ".abi0"

// splitSymbol returns a symbol's package and the rest of its name.
func splitSymbol(symbol string) (path, name string) {
	plain, _, _ := strings.Cut(symbol, "[")
	last := strings.LastIndex(plain, "/") + 1
	base, name, _ := strings.Cut(symbol[last:], ".")
	return symbol[:last] + base, name
}
