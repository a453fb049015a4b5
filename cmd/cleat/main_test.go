//go:build linux

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func shell(script string) *exec.Cmd { return exec.Command("sh", "-c", script) }

func TestMatmulOnEveryDeviceIsTraced(t *testing.T) {
	trace, n := filepath.Join(t.TempDir(), "matmul.trace"), len(Drivers())
	out := Must(t, With(exec.Command(Build(t, "examples/matmul"), "-n", "40"), append(Only(t, Libraries(t)...), "CLEAT_TRACE="+trace)...)).Stdout
	if strings.Count(out, "ok ") != n {
		t.Errorf("want %d answers:\n%s", n, out)
	}
	s, log := traced.Summarize(t, trace), Must(t, Cleat(t, nil, "log", trace)).Stdout
	if len(s.Kernels) != 1 || s.Kernels[0].Name != "matmul" || s.Kernels[0].Count != uint64(n) || s.Kernels[0].Device != nil {
		t.Errorf("kernels: %+v", s.Kernels)
	}
	if bytes := uint64(n * 40 * 40 * 4); len(s.Transfers) != 2 || s.Transfers[0].Bytes != 2*bytes || s.Transfers[1].Bytes != bytes {
		t.Errorf("transfers: %+v", s.Transfers)
	}
	if lines := strings.Count(log, "\n"); uint64(lines) != s.Calls || traced.Summarize(t, trace, trace).Calls != s.Calls {
		t.Errorf("%d lines for %d calls", lines, s.Calls)
	}
	text, lines := Must(t, Cleat(t, nil, "report", trace)).Stdout, Must(t, Cleat(t, nil, "log", "--json", trace)).Stdout
	for _, d := range Drivers() {
		Contains(t, log, "kernel matmul on "+d.Platform)
		Contains(t, text, "platform "+d.Platform)
		Contains(t, lines, `"status":"CL_SUCCESS","platform":"`+d.Platform+`","args":{`)
	}
	Contains(t, log, "global_work_size=[40, 40], local_work_size=[8, 8]")
	Contains(t, lines, `{"function":"clBuildProgram","pid":`, `"tid":`, `"start_ns":`, `"duration_ns":`)
	Contains(t, Must(t, Cleat(t, nil, "report", "--json", trace)).Stdout, `"calls"`, `"dropped": 0`, `"total_ns"`, `"device_ns": null`, `"in_flight": []`, `"findings": [`)
}

func TestCrashShowsTheFatalCallAndEveryDriver(t *testing.T) {
	nvidia, ati, trace := mock.New(t, mock.NVIDIA), mock.New(t, mock.ATIStream), filepath.Join(t.TempDir(), "t")
	nvidia.Do(api.CreateContext, mock.Crash)
	Run(t, With(exec.Command(Build(t, "examples/matmul")), append(Only(t, nvidia.Path, ati.Path), "CLEAT_TRACE="+trace, "CLEAT_DEVICE=0:0")...))
	Contains(t, Must(t, Cleat(t, nil, "report", trace)).Stdout, "clCreateContext(properties={CL_CONTEXT_PLATFORM=", "<in flight> on NVIDIA CUDA",
		mock.NVIDIA.Version, mock.ATIStream.Version)
}

func TestInfo(t *testing.T) {
	d := mock.New(t, mock.Config{Name: "Evil\x1b[2J", Devices: 2})
	variables := Only(t, "libgone.so", d.Path)
	Contains(t, Must(t, Cleat(t, variables, "info")).Stdout, `Platform 0: Evil\x1b[2J`, d.Path, "aa.icd", "Device 0:1: Mock device", `Skipped "libgone.so"`)
	var info struct {
		Platforms []struct {
			Name, Version, Library string
			Devices                []struct{ Name, Type string }
		}
	}
	Check(t, json.Unmarshal([]byte(Must(t, Cleat(t, variables, "info", "--json")).Stdout), &info))
	if p := info.Platforms[0]; p.Name != d.Name || p.Library != d.Path || p.Version == "" || len(p.Devices) != 2 || p.Devices[1].Type != "GPU" {
		t.Errorf("got %+v", info)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	whole, directory := Got(os.ReadFile("../../tracer/testdata/v1.trace")), t.TempDir()
	cut := Write(t, directory, "cut", string(whole[:len(whole)-100]))
	for want, args := range map[string][]string{
		"no OpenCL driver is registered": {"info"},
		"no such file":                   {"log", directory + "/absent"},
		"not a cleat trace":              {"report", Write(t, directory, "text", "some text")},
		"Usage:":                         {"report"},
	} {
		r := Run(t, Cleat(t, Only(t), args...))
		if Contains(t, r.Stderr, want); r.Exit != 1 {
			t.Errorf("%v: %s", args, r)
		}
	}
	Contains(t, Must(t, Cleat(t, nil, "log", cut)).Stderr, "cut short")
}
