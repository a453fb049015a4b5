//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestViewsOfARealRun(t *testing.T) {
	directory := t.TempDir()
	trace, page := directory+"/t", directory+"/page.html"
	Must(t, Cleat(t, Only(t, Drivers()[0].Path(t)), "trace", "--device-time", "-o", trace, "--", clients.Build(t, "client"), "compute"))
	view := func(args ...string) string { return Must(t, Cleat(t, nil, append(args, trace)...)).Stdout }
	calls := int(traced.Summarize(t, trace).Calls)
	const commands = 2 // a launch and a read

	chrome := view("export", "--format", "chrome", "-o", "-")
	for name, counts := range map[string][2]int{
		"lines":         {strings.Count(view("log"), "\n"), calls},
		"objects":       {strings.Count(view("log", "--json"), "\n"), calls},
		"with commands": {strings.Count(view("log", "--device-time"), "\n"), calls + commands},
		"errors":        {strings.Count(view("log", "--errors"), "\n"), 1},
		"enqueues":      {strings.Count(view("log", "--function", "enqueue*,clBuildProgram", "--from", "0", "--to", "1h"), "\n"), 3},
		"late lines":    {strings.Count(view("log", "--from", "3600.5"), "\n"), 0},
		"rows":          {strings.Count(view("export", "--format", "CSV", "-o", "-"), "\n"), 1 + calls + commands},
		"slices":        {strings.Count(chrome, `"ph":"X"`), calls + commands},
		"arrows":        {strings.Count(chrome, `"ph":"f"`), commands},
	} {
		if counts[0] != counts[1] {
			t.Errorf("%s: %d, want %d", name, counts[0], counts[1])
		}
	}
	Check(t, json.Unmarshal([]byte(chrome), new(struct{})))
	Contains(t, Got(profile.ParseData([]byte(view("export", "--format", "pprof", "-o", "-")))).String(), "kernel one", "clEnqueueNDRangeKernel", "client.c:")
	Contains(t, view("export", "--format", "sources", "-o", directory), "program-1.cl\n", "program-1.options\n")
	Contains(t, Got(os.ReadFile(directory+"/program-1.cl")), "kernel void one(")
	view("report", "--html", page)
	Contains(t, Got(os.ReadFile(page)), "<title>client", "clEnqueueReadBuffer", "</html>")
}

func TestViewsSayThatATraceHasOnlyTotals(t *testing.T) {
	trace := t.TempDir() + "/t"
	Must(t, Cleat(t, Only(t, PoCL.Path(t)), "trace", "--summary-only", "-o", trace, "--", clients.Build(t, "client"), "compute"))
	Contains(t, Must(t, Cleat(t, nil, "log", trace)).Stderr, "totals but no calls")
	Contains(t, Must(t, Cleat(t, nil, "export", "--format", "csv", "-o", "-", trace)).Stderr, "totals but no calls")
	Contains(t, Must(t, Cleat(t, nil, "report", "--html", "-", trace)).Stdout, "totals but no calls", "<td>clEnqueueReadBuffer</td>")
}

func TestViewsRefuseBadInputAndLoseNothing(t *testing.T) {
	whole, directory := Got(os.ReadFile("../../tracer/testdata/v1.trace")), t.TempDir()
	trace, out := Write(t, directory, "t", string(whole)), filepath.Join(directory, "out")
	for want, args := range map[string][]string{
		"choose a --format":           {"export", "-o", out},
		`no format "xml"`:             {"export", "--format", "xml", "-o", out},
		"-o OUT":                      {"export", "--format", "csv"},
		"name a directory":            {"export", "--format", "sources", "-o", "-"},
		"not a directory":             {"export", "--format", "sources", "-o", trace},
		"it is a trace":               {"export", "--format", "csv", "-o", trace},
		"choose another name":         {"report", "--html", trace},
		"no such file":                {"report", "--html", out, directory + "/absent"},
		"cannot be combined":          {"report", "--html", out, "--json"},
		`function matches "clFinnsh"`: {"log", "--function", "clFinnsh"},
		"such as 1.5 or 200ms":        {"log", "--from", "soon"},
		"later than":                  {"log", "--from", "2", "--to", "1500ms"},
	} {
		r := Run(t, Cleat(t, nil, append(args, trace)...))
		if Contains(t, r.Stderr, want); r.Exit != 1 {
			t.Errorf("%v: %s", args, r)
		}
	}
	if files := Got(os.ReadDir(directory)); len(files) != 1 || !bytes.Equal(Got(os.ReadFile(trace)), whole) {
		t.Errorf("something has changed in %v", files)
	}
	cut := Write(t, directory, "cut", string(whole[:len(whole)-100]))
	Contains(t, Must(t, Cleat(t, nil, "report", "--html", out, cut)).Stderr, "cut short")
	Contains(t, Got(os.ReadFile(out)), "cut short")
}
