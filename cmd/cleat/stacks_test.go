//go:build linux

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// stacksOf returns a line for each call of a function: its site, and the frames that have a line.
func stacksOf(t *testing.T, trace, function string) (lines []string) {
	for line := range strings.Lines(Must(t, Cleat(t, nil, "log", "--json", "--function", function, trace)).Stdout) {
		var call struct {
			Site  model.Site
			Stack []model.Site
		}
		Check(t, json.Unmarshal([]byte(line), &call))
		text := call.Site.String() + ":"
		for _, frame := range call.Stack {
			if frame.File != "" {
				text += " " + frame.AsFrame() + ";"
			}
		}
		lines = append(lines, text)
	}
	return lines
}

func TestStacksOfOptimisedCode(t *testing.T) {
	t.Parallel()
	program := Compile(t, "stacks", "-O2", "-fomit-frame-pointer", clients.Source("stacks.cc"), SystemLoader(t))
	at := func(comment string) string { return clients.Place(t, "stacks.cc", comment) }
	for _, mode := range traced.Attachments {
		o := traced.Of(t, append(Only(t, PoCL.Path(t)), "LD_LIBRARY_PATH="+filepath.Dir(SystemLoader(t))), "--attach", mode, "--stacks", "--device-time", program)
		stacks := stacksOf(t, o.Path, "EnqueueNDRangeKernel")
		if len(stacks) != 3 || strings.Count(stacks[0], "cl::launch at") != 4 {
			t.Fatalf("%s: %q", mode, stacks)
		}
		Contains(t, stacks[0], at("sharpen")+": cl::launch", "; sharpen at "+at("sharpen")+"; main at "+at("the first"))
		Contains(t, stacks[1], at("denoise")+": cl::launch", "; denoise at "+at("denoise")+"; main at "+at("the second"))
		o.Finds(t, "refused-call", "warning", at("sharpen"), "called from main at "+at("the failure"))

		timed := map[string]bool{}
		for _, sample := range Got(profile.ParseData([]byte(Must(t, Cleat(t, nil, "export", "--format", "pprof", "-o", "-", o.Path)).Stdout))).Sample {
			for _, place := range sample.Location {
				timed[place.Line[0].Function.Name] = timed[place.Line[0].Function.Name] || sample.Value[2] > 0
			}
		}
		if !timed["sharpen"] || !timed["denoise"] || timed["clBuildProgram"] {
			t.Errorf("%s: device time is under %v", mode, timed)
		}
	}

	plain := stacksOf(t, traced.Of(t, Only(t, PoCL.Path(t)), program).Path, "EnqueueNDRangeKernel")
	if Contains(t, plain[2], "main at "+at("the failure")); strings.Contains(plain[0], " at ") {
		t.Errorf("a stack without the flag: %s", plain[0])
	}
}

// TestStacksOfPython takes the system's Python, and those in CLEAT_TEST_PYTHONS.
func TestStacksOfPython(t *testing.T) {
	t.Parallel()
	pythons := append(filepath.SplitList(os.Getenv("CLEAT_TEST_PYTHONS")), Program(t, "/usr/bin/python3"))
	for _, python := range pythons {
		o := traced.Of(t, Only(t, PoCL.Path(t)), "--stacks", python, clients.Source("stacks.py"))
		stacks := strings.Join(stacksOf(t, o.Path, "CreateContext"), "\n")
		if !regexp.MustCompile(`^stacks.py:13:.* make at stacks.py:13;.* <module> at stacks.py:24;.*\n` +
			`stacks.py:13:.* make at stacks.py:13;.* größe at stacks.py:17;.* worker at stacks.py:21;.*run at threading.py`).MatchString(stacks) {
			t.Errorf("%s: %s\n%s", python, o.Result, stacks)
		}
	}
}
