//go:build linux

package shim_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func TestSitesWithoutDebuggingInformation(t *testing.T) {
	variables := Only(t, mock.New(t, mock.Config{}).Path)
	for flag, want := range map[string]string{"-g0": " at finish+0x", "-s": " at client+0x", "-no-pie": " at client.c:"} {
		program := clients.Build(t, "client", flag)
		_, path := traced.Record(t, "preload", variables, program, "start")
		Check(t, os.Remove(program)) // the trace must stand alone
		Contains(t, traced.Log(t, path), want)
	}

	program := clients.Build(t, "client")
	_, path := traced.Record(t, traced.ByHand, variables, program, "start")
	Must(t, exec.Command("cp", clients.Build(t, "client", "-O2"), program))
	if log := traced.Log(t, path); strings.Contains(log, "client.c") {
		t.Errorf("lines were taken from another build:\n%s", log)
	}
}

// moduleHost returns a program that loads its first argument, and passes the others to the main in that.
func moduleHost(t *testing.T) string {
	return Compile(t, "host", "-O0", Write(t, t.TempDir(), "host.c", `#include <dlfcn.h>
		int main(int n, char **args) { return ((int (*)())dlsym(dlopen(args[1], RTLD_NOW), "main"))(n - 1, args + 1); }`))
}

func TestSiteIsBeyondTheLoadersFrames(t *testing.T) {
	loader, path := Compile(t, "libOpenCL-debug.so", "-O0", "-shared", "-fPIC", clients.Source("loader.c")), filepath.Join(t.TempDir(), "t")
	Must(t, With(exec.Command(moduleHost(t), loader, traced.WriteShim(t, nil)+"/libcleat-layer.so"), "CLEAT_TRACE="+path))
	if log := traced.Log(t, path); strings.Count(log, " at host.c:2\n") != 6 {
		t.Error(log)
	}
}

func TestLibrariesAtOneAddressKeepTheirOwnSites(t *testing.T) {
	plugin := func(name string) string {
		source := Write(t, t.TempDir(), name+".c", "#include <CL/cl.h>\nint work(void) { return clGetPlatformIDs(0, NULL, &(cl_uint){0}); }\n")
		return Compile(t, name+".so", "-O0", "-shared", "-fPIC", source, SystemLoader(t), "-Wl,-rpath,"+filepath.Dir(SystemLoader(t)))
	}
	one, two := plugin("one"), plugin("two")
	for _, mode := range []string{"preload", "layer"} {
		_, path := traced.Record(t, mode, Only(t, mock.New(t, mock.Config{}).Path), Compile(t, "plugins", "testdata/plugins.c"), one, one, two, one, two)
		if got := strings.Join(regexp.MustCompile(`\w+\.c:2`).FindAllString(traced.Log(t, path), -1), " "); got != "one.c:2 one.c:2 two.c:2 one.c:2 two.c:2" {
			t.Errorf("%s: the sites are %s", mode, got)
		}
	}
}
