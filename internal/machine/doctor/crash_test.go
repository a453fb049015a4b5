//go:build linux

package doctor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestCrashAndHang(t *testing.T) {
	in := newInstallation(t).withTimeout(3 * time.Second)
	in.register("sound.icd", vendor{Config: mock.Config{Name: "Sound"}, atExit: `static int before; if (before++) abort()`}.path(t))
	faulty := func(name string, id api.ID, action mock.Action) {
		path, d := vendor{Config: mock.Config{Name: name}}.build(t)
		d.Do(id, action)
		in.register(name+".icd", path)
	}
	faulty("Lister", api.GetDeviceIDs, mock.Crash)
	faulty("Builder", api.BuildProgram, mock.Abort)
	faulty("Runner", api.EnqueueNDRangeKernel, mock.Hang)
	faulty("Mute", api.GetPlatformInfo, mock.Hang)
	in.register("early.icd", vendor{atLoad: `fputs("no licence\n", stderr); *(volatile int *)8 = 0`}.path(t))
	in.register("quitter.icd", vendor{atLoad: `_exit(0)`}.path(t))
	in.register("sleeper.icd", vendor{atLoad: `for (;;) puts("still here"), usleep(1000)`}.path(t))
	in.register("late.icd", vendor{Config: mock.Config{Name: "Late"}, atExit: `abort()`}.path(t))
	in.register("handler.icd", vendor{Config: mock.Config{Quirks: mock.NoDevices}, atLoad: `atexit(abort)`}.path(t))
	in.register("clinger.icd", vendor{Config: mock.Config{Name: "Clinger"}, atExit: `pause()`}.path(t))

	d := in.diagnose()
	d.runs("Clinger", "Late", "Sound")
	d.finds("driver-crash", "error", "early.icd", "SIGSEGV while loading", "it printed: no licence", "early.icd.disabled")
	d.finds("driver-crash", "error", "quitter.icd", "ended the process with status 0 while loading")
	d.finds("driver-crash", "error", "Lister.icd", "SIGSEGV while listing")
	d.finds("driver-crash", "error", "Builder.icd", "SIGABRT while building a kernel for Mock device")
	d.finds("driver-crash", "error", "late.icd", "SIGABRT while exiting")
	d.finds("driver-crash", "error", "handler.icd", "SIGABRT while exiting")
	d.finds("driver-hang", "error", "sleeper.icd", "no answer for 3s while loading", "still here")
	d.finds("driver-hang", "error", "Mute.icd", "while listing")
	d.finds("driver-hang", "error", "Runner.icd", "while running a kernel")
	d.finds("driver-hang", "error", "clinger.icd", "while exiting")
	d.lacks("driver-crash", "sound.icd")
	d.lacks("driver-conflict")
	d.lacks("loader-mismatch", "cleat can load")
	Contains(t, d.Stderr, "waiting for librunner.so: running a kernel")
}

func TestProbesSideBySideAndLeavesNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGKILL} {
		in, log := newInstallation(t), Write(t, t.TempDir(), "pids", "")
		pids := func() []string { return strings.Fields(string(Got(os.ReadFile(log)))) }
		note := fmt.Sprintf(`FILE *f = fopen(%q, "a"); fprintf(f, "%%d ", getpid()); fclose(f); for (;;) pause()`, log)
		if signal != syscall.SIGKILL { // after which nothing can look for a daemon
			note = "if (!fork()) setsid(); " + note
		}
		library := string(Got(os.ReadFile(vendor{atLoad: note}.path(t))))
		for i := range 3 {
			in.register(fmt.Sprint(i, ".icd"), Write(t, t.TempDir(), "libvendor.so", library))
		}
		in.timeout = time.Hour
		if signal == 0 {
			in.timeout = 2 * time.Second
		}
		cmd := in.command()
		wait := Start(t, cmd)
		// Three drivers and a loader hang at once.
		Eventually(t, "all probes to run", func() bool { return len(pids()) >= map[bool]int{true: 4, false: 8}[signal == syscall.SIGKILL] })
		if strings.Contains(string(Got(os.ReadFile(fmt.Sprintf("/proc/%d/maps", cmd.Process.Pid)))), "libvendor") {
			t.Error("the doctor itself has loaded a driver")
		}
		Check(t, cmd.Process.Signal(signal))
		if wait().Exit == 0 {
			t.Error("it succeeded")
		}
		for _, pid := range pids() {
			Eventually(t, "process "+pid+" to end after "+signal.String(), func() bool {
				stat, err := os.ReadFile("/proc/" + pid + "/stat")
				return err != nil || strings.Contains(string(stat), ") Z ")
			})
		}
	}
}

func TestDriverConflict(t *testing.T) {
	const claim = `if (getenv("OPTION_REGISTERED")) fputs("option registered more than once\n", stderr), abort(); setenv("OPTION_REGISTERED", "", 1)`
	withLLVM := func(name, version string, kind uint64) string {
		llvm := Library(t, "libLLVM-"+version+".so", "", "-Wl,-soname,libLLVM-"+version+".so")
		return vendor{Config: mock.Config{Name: name, DeviceType: kind}, atLoad: claim, linkFlags: []string{"-Wl,--no-as-needed,-rpath," + filepath.Dir(llvm), llvm}}.path(t)
	}
	in := newInstallation(t)
	in.register("1.icd", sound(t, "A"))
	in.register("2.icd", withLLVM("B", "3", api.CL_DEVICE_TYPE_CPU))
	in.register("3.icd", sound(t, "C"))
	in.register("4.icd", withLLVM("D", "4", api.CL_DEVICE_TYPE_GPU))
	in.register("5.icd", sound(t, "E"))
	d := in.diagnose()
	d.runs("A", "C", "D", "E", "B")
	d.lacks("driver-crash")
	for _, bystander := range []string{"1.icd", "3.icd", "5.icd"} {
		d.lacks("driver-conflict", bystander)
	}
	d.mends("driver-conflict", "error", "4.icd", "SIGABRT", "registered more than once", "libLLVM-3.so", "libLLVM-4.so", "2.icd.disabled").runs("A", "C", "D", "E")

	in = newInstallation(t)
	in.register("1.icd", vendor{Config: mock.Config{Name: "Touchy"}, atLoad: `if (getenv("OTHER")) abort()`}.path(t))
	other := vendor{Config: mock.Config{Name: "Other"}, atLoad: `setenv("OTHER", "", 1)`}.path(t)
	in.register("2.icd", other)
	in = in.with(searching(plainLoader(t, systemVendors, true)))
	in.diagnose().finds("driver-conflict", "warning", "1.icd", "2.icd", "while loading", "libtouchy.so")
	in.with("OCL_ICD_FILENAMES="+other).diagnose().finds("driver-conflict", "error", "1.icd", other)
}
