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

// compile links a program that keeps the roots alive. It returns the object file that Go's linker
// would hand to the system's, which is the only form that still has symbols' sizes and relocations.
func compile(arch string, roots []string, scratch string) (string, error) {
	run := func(args ...string) (string, error) {
		cmd := exec.Command("go", args...)
		cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=", "GOEXPERIMENT=")
		out, err := cmd.Output()
		if failed, ok := errors.AsType[*exec.ExitError](err); ok {
			err = fmt.Errorf("go %s: %w\n%s", args[0], err, failed.Stderr)
		}
		return strings.TrimSpace(string(out)), err
	}
	module, err := run("list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}

	// The program seems to lie in the module, so that it may import internal packages.
	program := filepath.Join(module, "internal/launch/freestanding/program")
	source, overlay, config := filepath.Join(scratch, "main.go"), filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "importcfg")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(program, "main.go"): source}})
	if err := errors.Join(err, os.WriteFile(source, mainSource(roots), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	archives, err := run("list", "-overlay", overlay, "-buildmode=pie", "-trimpath", "-export", "-deps",
		"-f", "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}", program)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(config, []byte(archives), 0o600); err != nil {
		return "", err
	}
	_, err = run("tool", "link", "-importcfg", config, "-buildmode=pie", "-linkmode=external", "-extld=true", "-w",
		"-tmpdir", scratch, "-o", filepath.Join(scratch, "unused"), archives[strings.LastIndex(archives, "=")+1:])
	return filepath.Join(scratch, "go.o"), err
}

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
