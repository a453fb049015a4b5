package arm64_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

var sources = InProject(SharedC) + "/"

// roles are the ways to put the shim under a program, with the arguments of cleat that choose them.
var roles = map[string][]string{
	"preload": {"trace", "--attach=preload"},
	"layer":   {"trace", "--attach=layer"},
	"driver":  {"trace", "--attach=icd"},
	"loader":  {"run"},
}

// logOf reads on this machine what the emulated one has recorded.
func logOf(t *testing.T, path string) string {
	var log strings.Builder
	Check(t, report.Log(&log, Got(report.Open(path)), report.Filter{Commands: true}, report.Format{}))
	return log.String()
}

func occurs(t *testing.T, log, part string, want int) {
	t.Helper()
	if got := strings.Count(log, part); got != want {
		t.Errorf("%q is %d times in the log, want %d", part, got, want)
	}
}

func TestShimInEveryRole(t *testing.T) {
	crossCompile(t)
	root := os.Getenv("CLEAT_TEST_ARM64")
	libraries, clinfo := root+"/usr/lib/aarch64-linux-gnu", root+"/usr/bin/clinfo"
	Need(t, "ocl-icd and clinfo for arm64, unpacked in CLEAT_TEST_ARM64", root != "")
	program := func(name string) string {
		return Compile(t, name, "-O0", sources+name+".c", libraries+"/libOpenCL.so.1")
	}
	cleat, client, mistakes, commands := Build(t, "cmd/cleat"), program("client"), program("mistakes"), program("commands")

	onEachMachine(t, func(t *testing.T, m machine) {
		for _, role := range slices.Sorted(maps.Keys(roles)) {
			t.Run(role, func(t *testing.T) {
				// To hook a table that is read-only, the driver has to change the protection of its pages.
				first, second := mock.New(t, mock.Config{Name: "First", Devices: 2, Quirks: mock.ReadOnlyTable}), mock.New(t, mock.ATIStream)
				variables := append(Only(t, first.Path, second.Path), "LD_LIBRARY_PATH="+libraries)
				run := func(settings string, command ...string) (stdout, log string) {
					t.Helper()
					path, args := t.TempDir()+"/t", append([]string{cleat}, roles[role]...)
					set := slices.Concat(variables, strings.Fields(settings))
					if role == "loader" {
						set = append(set, "CLEAT_TRACE="+path)
					} else {
						args = append(args, "--quiet", "-o", path)
					}
					return Must(t, m.command(set, slices.Concat(args, []string{m.qemu}, command)...)).Stdout, logOf(t, path)
				}

				stdout, log := run("", clinfo, "-l")
				Contains(t, stdout, "Platform #0: First", "Platform #1: ATI Stream")
				Contains(t, log, `"Intel Core i7"`)

				// The threads check that errno is kept, and call once more as they end.
				_, log = run("", client, "threads=2,2,100")
				occurs(t, log, "clSetKernelArg(", 2*2*100)
				occurs(t, log, "clFlush(", 2*2)
				Contains(t, log, "on First at client.c:")

				if role == "loader" { // which takes another path when nothing is recorded
					before := first.Count(api.SetKernelArg)
					r := Must(t, m.command(variables, cleat, "run", m.qemu, mistakes, "kernel argument", first.Name, second.Name))
					if Contains(t, r.Stderr, "clSetKernelArg was refused"); first.Count(api.SetKernelArg) != before+2 {
						t.Errorf("want the two right arguments to reach the driver: %s", r)
					}
				}
				if role == "preload" || role == "loader" { // rings fill up, with a collector and without one
					_, log = run("", client, "fork")
					occurs(t, log, "clSetKernelArg(", 2*20000)
				}

				for status, args := range map[api.Status][]string{
					api.CL_INVALID_MEM_OBJECT:      {mistakes, "released use", first.Name},
					api.CL_INVALID_VALUE:           {mistakes, "host read into constants", first.Name},
					api.CL_INVALID_EVENT_WAIT_LIST: {mistakes, "wait list", first.Name, second.Name},
				} {
					if stdout, _ = run("CLEAT_CHECK=1", args...); stdout != fmt.Sprintln(int(status)) {
						t.Errorf("%s gets %s, want %v", args[1], stdout, status)
					}
				}

				_, log = run("CLEAT_DEVICE_TIME=1 CLEAT_CHECK=1", commands, "plain", first.Name)
				occurs(t, log, "device ran ", 1+2*320)
			})
		}
	})
}

// ocl-icd knows neither ICD 2 nor tables of other lengths, so a program plays the loader.
func TestLayerAndDriverServeAnyLoader(t *testing.T) {
	crossCompile(t)
	driver, loader := &shim.Configuration{Attach: shim.Driver}, Compile(t, "loader", sources+"loader.c")
	copy(driver.Drivers[:], mock.New(t, mock.Modern).Path+"\n")
	onEachMachine(t, func(t *testing.T, m machine) {
		directory := t.TempDir()
		for name, config := range map[string]*shim.Configuration{"icd.so": driver, "layer.so": {Attach: shim.Layer}} {
			library := Write(t, directory, name, string(Got(launch.Library("arm64", config))))
			Must(t, m.command([]string{"CLEAT_TRACE=" + directory + "/t", "CLEAT_TRACE_APPEND=1"}, loader, library))
		}
		Contains(t, logOf(t, directory+"/t"), "clFlush(command_queue=NULL) = CL_OUT_OF_RESOURCES", "device_type=CL_DEVICE_TYPE_ALL, num_entries=1", "on Modern at loader.c:")
	})
}
