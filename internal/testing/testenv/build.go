package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// goBuilds remembers the inputs of each Go command, since asking for them takes a third of a second.
var goBuilds = struct {
	sync.Mutex
	inputs map[string]string
}{inputs: map[string]string{}}

// Build returns the path of a command of this project, such as "cmd/cleat", built without cgo.
// All tests share the file, so none may change it or write beside it.
// On a machine without Go, CLEAT_TEST_BIN names the directory that holds the commands.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	name := filepath.Base(pkg)
	if directory := os.Getenv("CLEAT_TEST_BIN"); directory != "" {
		return filepath.Join(directory, name)
	}
	runGo := func(verb string, args ...string) string {
		cmd := exec.Command(Program(t, "go"), append([]string{verb, "-C", InProject(pkg), "-buildvcs=false"}, args...)...)
		return Must(t, With(cmd, "CGO_ENABLED=0")).Stdout
	}
	goBuilds.Lock()
	defer goBuilds.Unlock()
	target := pkg + " " + os.Getenv("GOOS") + "/" + os.Getenv("GOARCH")
	if goBuilds.inputs[target] == "" {
		goBuilds.inputs[target] = runGo("list", "-deps", "-export", "-f", "{{.BuildID}}")
	}
	return cached(t, name, goBuilds.inputs[target], func(path string) { runGo("build", "-ldflags=-s -w", "-o", path) })
}

// Cleat returns a command that runs cleat with more variables in its environment.
func Cleat(t testing.TB, variables []string, args ...string) *exec.Cmd {
	t.Helper()
	return With(exec.Command(Build(t, "cmd/cleat"), args...), variables...)
}
