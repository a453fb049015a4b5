package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestLaunchesInACommandBufferAreCountedAndTimed(t *testing.T) {
	t.Parallel()
	o := traced.Of(t, Only(t, PoCL.Path(t)), "--device-time", clients.Build(t, "commandbuffer"), "Portable", "old")
	if len(o.Kernels) != 1 || o.Kernels[0].Count != 2 || o.Kernels[0].Device == nil || !o.Kernels[0].Estimated {
		t.Error(o.Result)
	}
	Contains(t, Must(t, Cleat(t, nil, "log", "--launches", o.Path)).Stdout, "idle:1 1 / 1 <~", "(n=1)", "idle:2", "(n=2)")
}

func TestSignaturesFollowTheRevision(t *testing.T) {
	t.Parallel()
	client := clients.Build(t, "commandbuffer")
	reporting := func(revisions map[string]api.Revision, missing ...api.ID) string {
		return mock.New(t, mock.Config{Suffix: "KHR", DeviceExtensions: "cl_khr_command_buffer", Missing: missing, Revisions: []map[string]api.Revision{revisions}}).Path
	}
	current := []api.ID{api.CommandFillBufferKHR, api.CommandCopyBufferKHR, api.CommandBarrierWithWaitListKHR}
	for name, c := range map[string]struct {
		driver, arguments, output string
		recorded                  bool
	}{
		"PoCL 3.1":     {PoCL.Path(t), "Portable old", "7\n", true},
		"0.9.4":        {reporting(map[string]api.Revision{"cl_khr_command_buffer": 9<<12 | 4}, current...), "Mock old by-name", "0\n", true},
		"0.9.5":        {reporting(map[string]api.Revision{"cl_khr_command_buffer": 9<<12 | 5}), "Mock new", "0\n", true},
		"not reported": {reporting(nil, current...), "Mock old by-name", "0\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			command, variables := append([]string{"--", client}, strings.Fields(c.arguments)...), Only(t, c.driver)
			if r := Must(t, Cleat(t, variables, append([]string{"run"}, command...)...)); r.Stdout != c.output || r.Stderr != "" {
				t.Errorf("run: %s", r)
			}
			for _, flags := range [][]string{{"--attach=preload"}, {"--attach=layer", "--check"}, {"--attach=icd"}} {
				path := filepath.Join(t.TempDir(), "t")
				r := Must(t, Cleat(t, variables, slices.Concat([]string{"trace", "--fail-on=warning", "-o", path}, flags, command)...))
				log := Must(t, Cleat(t, nil, "log", path)).Stdout
				if r.Stdout != c.output || strings.Contains(log, "pattern_size=4") != c.recorded {
					t.Error(flags, r, log)
				}
			}
		})
	}
}
