package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// cleat info lists the GPU first, and the driver lists it second.
func TestChoosingBetweenPlatformsOfOneName(t *testing.T) {
	t.Parallel()
	first := mock.New(t, mock.Config{Name: "Twin", DeviceName: "Slow", DeviceType: api.CL_DEVICE_TYPE_CPU})
	second := mock.New(t, mock.Config{Name: "Twin", DeviceName: "Fast"})
	twins := Compile(t, "libtwins.so", "-shared", "-fPIC", "testdata/twins.c", fmt.Sprintf("-DFIRST=%q", first.Path), fmt.Sprintf("-DSECOND=%q", second.Path))
	variables := append(Only(t, twins), "LD_LIBRARY_PATH="+filepath.Dir(SystemLoader(t)))
	trace := []string{"trace", "-q", "-o", filepath.Join(t.TempDir(), "trace"), "--attach"}
	for _, how := range [][]string{{"run"}, slices.Concat(trace, []string{"preload"}), slices.Concat(trace, []string{"layer"}), slices.Concat(trace, []string{"icd"})} {
		for selector, device := range map[string]string{"fast": "Fast", "1:0": "Slow"} {
			r := Must(t, Cleat(t, variables, slices.Concat(how, []string{"--device", selector, Program(t, "clinfo"), "-l"})...))
			if r.Stdout != "Platform #0: Twin\n `-- Device #0: "+device+"\n" {
				t.Errorf("%s --device %s: %s", how, selector, r)
			}
		}
	}
	for selector, device := range map[string]string{"gpu": "Fast", "slow": "Slow"} {
		// The example fails, since a mock computes nothing, but it names each device that it has.
		r := Run(t, Cleat(t, variables, "run", "--device", selector, Build(t, "examples/devices")))
		if all := r.Stdout + r.Stderr; !strings.Contains(all, device+" (Twin)") || strings.Count(all, " (Twin)") != 1 {
			t.Errorf("a Go program under --device %s: %s", selector, r)
		}
	}
}
