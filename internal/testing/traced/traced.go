//go:build linux

// Package traced runs programs under the cleat command, and reads their traces as a user would.
package traced

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

// ByHand is the mode in which the shim is preloaded with no cleat process.
const ByHand = "hand"

var (
	// Attachments are the values of cleat trace --attach.
	Attachments = []string{"preload", "layer", "icd"}
	// Modes are all the ways to trace a program.
	Modes = slices.Concat(Attachments, []string{ByHand})
)

// InEachMode runs a subtest for each of Modes.
func InEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range Modes {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

// WriteShim runs cleat shim, and returns the directory.
func WriteShim(t testing.TB, variables []string) string {
	directory := filepath.Join(t.TempDir(), "shim")
	testenv.Must(t, testenv.Cleat(t, variables, "shim", "-o", directory))
	return directory
}

// Command returns a command that records a program in one of Modes, and the path of its trace.
func Command(t testing.TB, mode string, variables []string, command ...string) (*exec.Cmd, string) {
	path := filepath.Join(t.TempDir(), "test.trace")
	if mode == ByHand {
		shim := []string{"LD_PRELOAD=" + WriteShim(t, nil) + "/libOpenCL.so.1", "CLEAT_TRACE=" + path}
		return testenv.With(exec.Command(command[0], command[1:]...), slices.Concat(variables, shim)...), path
	}
	return testenv.Cleat(t, variables, append([]string{"trace", "--quiet", "--attach", mode, "-o", path, "--"}, command...)...), path
}

// Record runs a Command that has to succeed.
func Record(t testing.TB, mode string, variables []string, command ...string) (testenv.Result, string) {
	t.Helper()
	cmd, path := Command(t, mode, variables, command...)
	return testenv.Must(t, cmd), path
}

// Events reads a trace that has to be whole.
func Events(t testing.TB, path string, use func(*tracer.Event)) *tracer.Reader {
	t.Helper()
	r := testenv.Got(tracer.Open(path))
	for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
		testenv.Check(t, err)
		use(e)
	}
	if testenv.Check(t, r.Close()); r.Warnings() != nil {
		t.Error(r.Warnings())
	}
	return r
}

// Log returns the output of cleat log.
func Log(t testing.TB, path string) string {
	t.Helper()
	return testenv.Must(t, testenv.Cleat(t, nil, "log", path)).Stdout
}

// Summary holds what programs rely on in the JSON of cleat report.
type Summary struct {
	Calls, Dropped uint64
	Processes      []report.Process
	Platforms      []report.Platform
	Functions      []report.Function
	Kernels        []report.Kernel
	Transfers      []report.Transfer
	InFlight       []struct{ Function, Platform string } `json:"in_flight"`
	Findings       []finding.Finding
	Warnings       []string
}

// Summarize runs cleat report.
func Summarize(t testing.TB, paths ...string) (s Summary) {
	t.Helper()
	output := testenv.Must(t, testenv.Cleat(t, nil, append([]string{"report", "--json"}, paths...)...)).Stdout
	testenv.Check(t, json.Unmarshal([]byte(output), &s))
	return s
}

// Count returns how often a function was called.
func (s Summary) Count(function string) uint64 {
	for _, f := range s.Functions {
		if f.Name == function {
			return f.Count
		}
	}
	return 0
}

// IsClean checks that a correct program has got nothing but notes.
func (s Summary) IsClean(t testing.TB) {
	t.Helper()
	for _, f := range s.Findings {
		if f.Severity != "note" {
			t.Errorf("a correct program gets %s", f)
		}
	}
}

// Outcome is what a user gets from cleat trace.
type Outcome struct {
	testenv.Result
	Summary
	Path string
}

// Of runs cleat trace.
func Of(t testing.TB, variables []string, flagsAndCommand ...string) Outcome {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t")
	r := testenv.Run(t, testenv.Cleat(t, variables, append([]string{"trace", "-o", path}, flagsAndCommand...)...))
	return Outcome{r, Summarize(t, path), path}
}

// Finds checks that the first finding of a kind has a severity, and that the user reads the parts in it.
func (o Outcome) Finds(t testing.TB, kind, severity string, parts ...string) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(o.Findings, func(f finding.Finding) bool { return f.Kind == kind })
	if i < 0 || o.Findings[i].Severity != severity {
		t.Fatalf("want the %s %s: %s", severity, kind, o.Result)
	}
	testenv.Contains(t, o.Findings[i].String(), parts...)
	testenv.Contains(t, o.Stderr, o.Findings[i].String())
	return o.Findings[i]
}

// Gets checks that a client has ended well after printing a status, and that the parts are on its standard error.
func Gets(t testing.TB, r testenv.Result, status api.Status, parts ...string) {
	t.Helper()
	if r.Exit != 0 || r.Stdout != fmt.Sprintln(int(status)) {
		t.Errorf("want %v: %s", status, r)
	}
	testenv.Contains(t, r.Stderr, parts...)
}
