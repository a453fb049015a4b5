//go:build linux

package doctor_test

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// vendor describes a mock driver that passes the doctor's test, unless it is told to do something else.
type vendor struct {
	mock.Config
	// atLoad and atExit are C statements for the driver's constructor and destructor.
	atLoad, atExit string
	linkFlags      []string
	driverVersion  string
}

// compiled holds the files that compileOnce has built.
var compiled = map[string][]byte{}

func compileOnce(t testing.TB, name string, args ...string) []byte {
	key := fmt.Sprint(name, args)
	if compiled[key] == nil {
		compiled[key] = Got(os.ReadFile(Compile(t, name, args...)))
	}
	return compiled[key]
}

// fillIn overwrites a placeholder in a compiled file, which saves compiling it for each value.
func fillIn(binary []byte, placeholder, value string) []byte {
	filled := bytes.Clone(binary)
	copy(filled[bytes.Index(binary, []byte(placeholder)):], value+"\x00")
	return filled
}

const hooksSource = `#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void at_load(void) { %s; }
__attribute__((destructor)) static void at_exit(void) { %s; }`

func (v vendor) build(t testing.TB) (string, *mock.Driver) {
	library := compileOnce(t, "libvendor.so", "-g0", "-shared", "-fPIC", "testdata/vendor.c")
	if v.atLoad+v.atExit != "" || v.linkFlags != nil {
		object := Write(t, t.TempDir(), "vendor.o", string(compileOnce(t, "vendor.o", "-g0", "-c", "-fPIC", "testdata/vendor.c")))
		library = Got(os.ReadFile(Library(t, "libvendor.so", fmt.Sprintf(hooksSource, v.atLoad, v.atExit), append([]string{"-g0", "-O0", object}, v.linkFlags...)...)))
	}
	name := cmp.Or(v.Library, "lib"+strings.ToLower(cmp.Or(v.Name, "vendor"))+".so")
	v.Library = ""
	d := mock.New(t, v.Config)
	library = fillIn(library, "@DRIVER_VERSION@", cmp.Or(v.driverVersion, "1.0"))
	return Write(t, t.TempDir(), name, string(fillIn(library, "@MOCK_PATH@", d.Path))), d
}

func (v vendor) path(t testing.TB) string {
	path, _ := v.build(t)
	return path
}

// sound returns the library of a driver that has no fault.
func sound(t testing.TB, name string) string { return vendor{Config: mock.Config{Name: name}}.path(t) }

func cpuDriver(t testing.TB, name string) string {
	return vendor{Config: mock.Config{Name: name, DeviceType: api.CL_DEVICE_TYPE_CPU}}.path(t)
}

// plainLoader returns a libOpenCL.so.1 with four functions, which looks for .icd files in a directory.
// If it is versioned, the functions have the symbol version OPENCL_1.0.
func plainLoader(t testing.TB, directory string, versioned bool) string {
	flags := []string{"-g0", "-shared", "-fPIC", "testdata/loader.c", fmt.Sprintf("-DDIRECTORY=%q", directory), "-Wl,-soname,libOpenCL.so.1"}
	if versioned {
		flags = append(flags, "-Wl,--version-script=testdata/loader.map")
	}
	return Write(t, t.TempDir(), "libOpenCL.so.1", string(compileOnce(t, "libOpenCL.so.1", flags...)))
}

func hasNVIDIA() bool { return Drivers()[0] == NVIDIA }
