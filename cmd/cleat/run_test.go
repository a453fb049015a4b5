//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestChoosingAPlatformOrADevice(t *testing.T) {
	t.Parallel()
	nvidia, twin := mock.New(t, mock.NVIDIA), mock.New(t, mock.Config{Name: "Twin", Platforms: 2, DeviceName: "Abacus", DeviceType: api.CL_DEVICE_TYPE_CPU})
	variables, clinfo, stories := Only(t, nvidia.Path, twin.Path), Program(t, "clinfo"), clients.Build(t, "stories")
	for _, how := range [][]string{{"run"}, {"trace", "--attach=preload"}, {"trace", "--attach=layer"}, {"trace", "--attach=icd"}} {
		if how[0] == "trace" {
			how = append(how, "-q", "-o", filepath.Join(t.TempDir(), "t"))
		}
		for flags, want := range map[string]string{
			"--platform=nvidia":       "Platform #0: NVIDIA CUDA\n +-- Device #0: GeForce GTX 480\n `-- Device #1: GeForce GTX 480\n",
			"--device=0:1":            "Platform #0: NVIDIA CUDA\n `-- Device #0: GeForce GTX 480\n",
			"--device=CPU":            "Platform #0: Twin\n `-- Device #0: Abacus\n",
			"--platform=twin 2":       "Platform #0: Twin 2\n `-- Device #0: Abacus\n",
			"--platform=" + twin.Path: "Platform #0: Twin\n `-- Device #0: Abacus\n",
		} {
			if r := Must(t, Cleat(t, append(variables, "LD_LIBRARY_PATH="+filepath.Dir(SystemLoader(t))), append(how, flags, clinfo, "-l")...)); r.Stdout != want {
				t.Errorf("%s %s: %s", how, flags, r)
			}
		}
	}
	Contains(t, Must(t, Cleat(t, variables, "run", "--device", "abacus", stories, "2")).Stdout, "Abacus, without libcuda")
	r := Run(t, Cleat(t, variables, "run", "--device", "radeon", stories))
	Contains(t, r.Stderr, `no device matches "radeon". The choices are:`, "0:1    GPU GeForce GTX 480", "2    Twin 2")
	Contains(t, Must(t, Cleat(t, Only(t, Libraries(t)...), "run", "--device", "pocl", Build(t, "examples/matmul"), "-n", "8")).Stdout, "ok ")
}

func TestSendingAProgramToOclgrind(t *testing.T) {
	t.Parallel()
	if Drivers()[0] == NVIDIA {
		t.Skip("a machine with a GPU need not have Oclgrind")
	}
	Oclgrind.Path(t)
	r := Must(t, Cleat(t, Only(t, PoCL.Path(t)), "run", "--platform", "oclgrind", clients.Build(t, "stories"), "5+", ""))
	Contains(t, r.Stderr, "Invalid write of size 4", "At line 1 ", "p[get_global_id(0)] = v")
}

func TestBadFlagsNameTheirCause(t *testing.T) {
	t.Parallel()
	variables := Only(t, mock.New(t, mock.Config{Quirks: mock.NoDevices}).Path)
	for flags, want := range map[string]string{
		"--device-time 32": "write --device-time=32", "--device-time=0": "between 1 and", "--fail-on note": "error or warning",
		"--platform mock": `"Mock" has no devices: cleat doctor`, "--platform 1 --device gpu": `no device matches "gpu" on a platform that matches "1"`,
	} {
		Contains(t, Run(t, Cleat(t, variables, strings.Fields("trace -o "+t.TempDir()+"/t "+flags+" true")...)).Stderr, want)
	}
}
