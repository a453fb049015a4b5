//go:build linux

package doctor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// neverAdvises checks that no message or fix holds a text.
func (d *diagnosis) neverAdvises(part string) *diagnosis {
	d.in.Helper()
	if strings.Contains(d.findingsText(), part) {
		d.in.Errorf("want no %q in:\n%s", part, d.findingsText())
	}
	return d
}

func TestListsInVariables(t *testing.T) {
	in, other := newInstallation(t).with(searching(oclICD(t))), t.TempDir()
	a, b := sound(t, "A"), sound(t, "B")
	first, second := in.register("vendor.icd", a), Write(t, other, "vendor.icd", b+"\n")
	for _, c := range []struct {
		variables []string
		want      []string
	}{
		{[]string{"OCL_ICD_VENDORS=" + in.vendors + ":" + other}, []string{"A", "B"}},
		{[]string{"OCL_ICD_VENDORS=" + in.vendors + "/;" + other + "/;" + other + "/"}, []string{"A", "B"}},
		{[]string{"OCL_ICD_VENDORS=" + first + "," + second}, []string{"A", "B"}},
		{[]string{"OCL_ICD_VENDORS=" + a + " " + b}, []string{"A", "B"}},
		{[]string{"OCL_ICD_VENDORS=/nowhere:" + other + ":"}, []string{"B"}},
		{[]string{"OCL_ICD_VENDORS=" + other + " "}, []string{"B"}},
		{[]string{"OCL_ICD_VENDORS=~/" + filepath.Base(other), "HOME=" + filepath.Dir(other)}, []string{"B"}},
		{[]string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH=" + in.vendors + ":" + other}, []string{"A", "B"}},
	} {
		d := in.with("TMPDIR="+t.TempDir()).with(c.variables...).diagnose().neverAdvises("install ").mends("environment", "error", " loaders take its ")
		if d.runs(c.want...); d.Exit != 0 || len(d.Loaders[0].Platforms) != len(c.want) {
			t.Errorf("%q: after the fix, the loader lists %v:\n%s", c.variables, d.Loaders[0].Platforms, d.findingsText())
		}
	}
	for _, value := range []string{a + ";" + b, second} {
		in.with("OCL_ICD_FILENAMES="+value).diagnose().mends("environment", "error", "separated by colons").runs("A", "B")
	}

	colon := filepath.Join(t.TempDir(), "a:b")
	Check(t, os.Symlink(other, colon))
	in.with("OCL_ICD_VENDORS="+colon).diagnose().lacks("environment", "is a list")
}

func TestKeepsTheBestVersionOfADriver(t *testing.T) {
	version := func(number string) vendor { return vendor{Config: mock.Config{Name: "Same"}, driverVersion: number} }
	for _, order := range [][]string{{"23.9.1", "23.17.0"}, {"23.17.0", "23.9.1"}, {"3.1+debian", "23.17.0", "23.09"}} {
		in := newInstallation(t)
		for i, number := range order {
			in.register(string(rune('a'+i))+"-"+number+".icd", version(number).path(t))
		}
		found := in.diagnose().neverAdvises("23.17.0.icd.disabled").matching("duplicate-driver", `"23.17.0"`, ".disabled")
		if len(found) != len(order)-1 {
			t.Errorf("%q: %v", order, found)
		}
	}

	in := newInstallation(t)
	in.register("old.icd", version("1").path(t))
	broken, driver := version("2").build(t)
	driver.Do(api.BuildProgram, mock.Action(api.CL_OUT_OF_RESOURCES))
	in.register("new.icd", broken)
	in.diagnose().finds("duplicate-driver", "warning", "ran no kernel", "new.icd.disabled")

	in.register("new.icd", cpuDriver(t, "Same")) // not a version of the driver for GPUs
	in.diagnose().lacks("duplicate-driver")

	const claim = `if (getenv("CLAIMED")) abort(); setenv("CLAIMED", "", 1)`
	in.register("old.icd", vendor{Config: mock.Config{Name: "Same"}, driverVersion: "10", atLoad: claim}.path(t))
	in.register("new.icd", vendor{Config: mock.Config{Name: "Same"}, driverVersion: "9", atLoad: claim}.path(t))
	in.diagnose().neverAdvises("old.icd.disabled").finds("driver-conflict", "error", "new.icd.disabled")
}

func TestPoCLWithoutALinker(t *testing.T) {
	cache := t.TempDir()
	in := newInstallation(t).with("POCL_CACHE_DIR=" + cache)
	in.register("pocl.icd", PoCL.Path(t))
	d := in.with("PATH="+t.TempDir()).diagnose().neverAdvises(".disabled").neverAdvises("install").mends("cannot-run", "error", "the linker ld", "export PATH=")
	d.runs(PoCL.Platform)

	// The kernel has just run, so this fails only if the doctor does not take it from PoCL's cache.
	other := t.TempDir()
	Check(t, os.Chmod(Write(t, other, "ld", "#!/bin/sh\nexit 1\n"), 0o755))
	in.with("PATH="+other+":/usr/bin").diagnose().finds("cannot-run", "error", other+"/ld, fails", "export PATH=/usr/bin:")
	if left, _ := filepath.Glob(cache + "/cleat-*"); left != nil {
		t.Errorf("left in the cache: %q", left)
	}
}

func TestKeepsTheOnlyDriver(t *testing.T) {
	for action, kind := range map[mock.Action]string{mock.Abort: "driver-crash", mock.Action(api.CL_OUT_OF_RESOURCES): "cannot-run"} {
		in := newInstallation(t)
		path, driver := vendor{}.build(t)
		driver.Do(api.BuildProgram, action)
		in.register("only.icd", path)
		in.diagnose().neverAdvises(".disabled").finds(kind, "error", "would leave no device")
	}
}

func TestDoesNotInstallWhatIsInstalled(t *testing.T) {
	in := newInstallation(t).with("RUSTICL_ENABLE")
	in.put("/usr/lib/libpocl.so.2", string(Got(os.ReadFile(cpuDriver(t, "Portable")))))
	in.diagnose().neverAdvises("apt-get install pocl").finds("no-platform", "error")

	in.plugIn("0x1002")
	in.register("cpu.icd", cpuDriver(t, "Slow"))
	in.diagnose().finds("no-platform", "note", "apt-get install mesa-opencl-icd")
	in.register("rusticl.icd", vendor{Config: mock.Config{Library: Rusticl.Library, Quirks: mock.NoDevices}}.path(t))
	in.diagnose().neverAdvises("apt-get install").finds("no-platform", "note", "AMD GPU", "export RUSTICL_ENABLE=radeonsi")
}

func TestDoesNotAdviseAPlatformWithoutDevices(t *testing.T) {
	in := newInstallation(t).with("OCL_ICD_PLATFORM_SORT=none", searching(plainLoader(t, systemVendors, true)))
	in.register("a.icd", vendor{Config: mock.Config{Name: "Empty", Quirks: mock.NoDevices}}.path(t))
	gpu, cpu := sound(t, "Fast"), cpuDriver(t, "Slow")
	in.register("b.icd", gpu)
	in.with("OCL_ICD_FILENAMES="+cpu).diagnose().mends("environment", "warning", "platform 0 is the CPU", "OCL_ICD_FILENAMES="+gpu)
}
