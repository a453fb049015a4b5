//go:build linux

package doctor_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestPassesRealDrivers(t *testing.T) {
	in := newInstallation(t)
	in.register("pocl.icd", PoCL.Path(t))
	r := Must(t, in.asOrdinaryUser().with("HOME="+writable(t)).command())
	Contains(t, r.Stdout, "0:0  CPU", ": works", "which wins", "0    "+PoCL.Platform+" (1 CPU)")
	if strings.Contains(r.Stdout, "warning:") && !hasNVIDIA() {
		t.Errorf("a healthy installation has a warning: %s", r)
	}

	in = newInstallation(t)
	for i, library := range Libraries(t) {
		in.register(fmt.Sprint(i, ".icd"), library)
	}
	if d := in.diagnose(); d.Exit != 0 || strings.Count(d.Stdout, `"works": true`) < len(Drivers()) {
		t.Error(d.Result)
	}
}

func writable(t *testing.T) string {
	directory := t.TempDir()
	Check(t, os.Chmod(directory, 0o777))
	return directory
}

func TestNoPlatform(t *testing.T) {
	in := newInstallation(t)
	in.diagnose().finds("no-platform", "error", "-1001", "no driver is registered", "searched: "+in.vendors, "apt-get install pocl-opencl-icd")
	in.plugIn("0x8086")
	in.put("/etc/os-release", "ID=rocky\nID_LIKE=\"rhel centos fedora\"\n")
	in.diagnose().finds("no-platform", "error", "Intel GPU", "dnf install intel-compute-runtime")
	in.register("cpu.icd", cpuDriver(t, "Slow"))
	in.diagnose().finds("no-platform", "note", "Intel GPU")

	in = newInstallation(t)
	in.plugIn("0x10de")
	in.put("/etc/os-release", "ID=arch\n")
	in.diagnose().finds("no-platform", "error", "NVIDIA GPU", "pacman -S opencl-nvidia")
	in.put("/proc/version", "Linux version 5.15.167.4-microsoft-standard-WSL2\n")
	in.diagnose().finds("no-platform", "error", "NVIDIA ships no OpenCL driver for WSL", "pacman -S pocl")
}

func TestWithNoOpenCLAtAll(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can start a program in an empty file system")
	}
	in := newInstallation(t)
	loaded, _ := Got(ldso.Read(Build(t, "cmd/cleat"))).Load()
	copyIn := func(from, to string) { Check(t, os.Chmod(in.put(to, string(Got(os.ReadFile(from)))), 0o755)) }
	copyIn(loaded[0].Path, "/cleat")
	linkers, _ := filepath.Glob("/lib*/ld-linux*")
	for _, o := range loaded[1:] {
		linkers = append(linkers, o.Path)
	}
	for _, path := range linkers {
		copyIn(path, path)
	}
	r := Run(t, &exec.Cmd{Path: "/cleat", Args: []string{"cleat", "doctor"}, Env: []string{}, Dir: "/",
		SysProcAttr: &syscall.SysProcAttr{Chroot: in.root, Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}})
	Contains(t, r.Stdout, "searched: /etc/OpenCL/vendors", "fix: sudo apt-get install pocl-opencl-icd", "fix: sudo apt-get install ocl-icd-libopencl1", "1 error, 1 warning")
}

func TestICDFile(t *testing.T) {
	in, library := newInstallation(t).with(searching(oclICD(t))), sound(t, "Sound")
	for content, evidence := range map[string]string{
		library + "\r\n":      `\r\n"`,
		"\ufeff" + library:    `"\ufeff/`,
		library + " \t\n":     ` \t\n"`,
		"\n" + library + "\n": `"\n/`,
		"# ours\n" + library:  `"# ours\n/`,
	} {
		Write(t, in.vendors, "a.icd", content)
		d := in.diagnose()
		d.runs("Sound")
		if strings.Contains(d.finds("icd-file", "error").Message, " may ") {
			t.Errorf("the loader was seen to skip the file: %s", d.findingsText())
		}
		d.mends("icd-file", "error", "ocl-icd", `skips `, `the platform "Sound"`, evidence).runs("Sound")
	}
	Write(t, in.vendors, "a.icd", library+"\nlibtwo.so\n") // ocl-icd reads the first line
	in.diagnose().mends("icd-file", "warning", "other loaders may", "more than").runs("Sound")
	Write(t, in.vendors, "a.icd", library)
	in.diagnose().lacks("icd-file")
	for name, severity := range map[string]string{"a.ICD": "error", "a.icd.txt": "warning"} {
		Check(t, os.Rename(in.vendors+"/a.icd", in.vendors+"/"+name))
		in.diagnose().mends("icd-file", severity, name).runs("Sound")
	}

	latin1 := filepath.Join(t.TempDir(), "lib\xe9.so")
	Check(t, os.Symlink(library, latin1))
	in.register("a.icd", latin1)
	Write(t, in.vendors, "empty.icd", "")
	Write(t, in.vendors, "binary.icd", "\x7fELF\x00\x1b[2J")
	Check(t, errors.Join(os.Truncate(Write(t, in.vendors, "huge.icd", "x"), 1<<36), syscall.Mkfifo(in.vendors+"/fifo.icd", 0o644), os.Symlink("loop.icd", in.vendors+"/loop.icd")))
	d := in.diagnose()
	d.runs("Sound")
	d.lacks("driver-hang")
	if strings.Contains(d.Stderr, "waiting for /") {
		t.Errorf("a loader was left to wait for the FIFO: %s", d.Stderr)
	}
	d.finds("icd-file", "warning", "empty.icd", "names no library")
	d.finds("icd-file", "error", "binary.icd", `"\x7fELF\x00\x1b[2J"`)
	d.finds("icd-file", "error", "huge.icd", "68719476736 bytes")
	d.finds("icd-file", "error", "loop.icd", "too many levels")
	d.mends("icd-file", "error", "fifo.icd", "not a regular file")
}

func TestDuplicateDriver(t *testing.T) {
	in, library := newInstallation(t), sound(t, "Sound")
	link := filepath.Join(t.TempDir(), "link.so")
	Check(t, os.Symlink(library, link))
	in.register("a.icd", library)
	in.register("b.icd", link)
	in.register("c.icd", filepath.Base(library))
	d := in.with("LD_LIBRARY_PATH=" + filepath.Dir(library)).diagnose()
	d.runs("Sound")
	d.finds("duplicate-driver", "warning", "a.icd", "c.icd")
	d.mends("duplicate-driver", "warning", "a.icd", "b.icd", library)

	in = newInstallation(t)
	in.register("new.icd", library)
	in.with("OCL_ICD_FILENAMES=" + library).diagnose().lacks("duplicate-driver")
	in.register("old.icd", vendor{Config: mock.Config{Name: "Sound", Version: "OpenCL 1.2 old"}}.path(t))
	d = in.diagnose()
	d.runs("Sound", "Sound")
	d.mends("duplicate-driver", "warning", "OpenCL 1.2 old", "OpenCL 3.1 mock", "old.icd.disabled").runs("Sound")
}

func TestMissingLibrary(t *testing.T) {
	in := newInstallation(t)
	in.register("stale.icd", "/nowhere/libstale.so")
	in.diagnose().mends("missing-library", "error", "stale.icd", "does not exist", "cannot open shared object file")

	link := filepath.Join(t.TempDir(), "libdangling.so")
	Check(t, os.Symlink("gone.so", link))
	in.register("dangling.icd", link)
	in.diagnose().mends("missing-library", "error", "a link to gone.so")

	library := in.put("/opt/maker/lib/libsound.so.2", string(Got(os.ReadFile(sound(t, "Sound")))))
	for _, name := range []string{"libsound.so.2", "/opt/older/libsound.so.1", `"libsound.so.2"`} {
		in.register("a.icd", name)
		in.diagnose().mends("missing-library", "error", "but there is "+library).runs("Sound")
	}
	in.with("OCL_ICD_FILENAMES=libgone.so:"+library).diagnose().mends("missing-library", "error", "libgone.so", "export OCL_ICD_FILENAMES="+library)
	in.with("OPENCL_LAYERS=liblayer.so").diagnose().mends("missing-library", "error", "the layer liblayer.so", "unset OPENCL_LAYERS")
}

func TestMissingDependency(t *testing.T) {
	in := newInstallation(t)
	leaf := Library(t, "libleaf.so.1", "int leaf;", "-Wl,-soname,libleaf.so.1")
	middle := Library(t, "libmiddle.so", "extern int leaf; int *p = &leaf;", leaf)
	library := vendor{linkFlags: []string{"-Wl,--no-as-needed", middle}}.path(t)
	in.register("a.icd", library)
	in.diagnose().finds("missing-dependency", "error", library+" -> "+middle+" -> libleaf.so.1", "cannot open shared object file", "apt-file search libleaf.so.1")

	moved := in.put("/opt/maker/lib/libleaf.so.1", string(Got(os.ReadFile(leaf))))
	in.diagnose().mends("missing-dependency", "error", "but there is "+moved).runs("Mock")

	older := Library(t, "libleaf.so.1", "", "-Wl,-soname,libleaf.so.1")
	in.with("LD_LIBRARY_PATH="+filepath.Dir(older)).diagnose().finds("missing-dependency", "error", "undefined symbol: leaf")

	// As conda's libstdc++ does to the system's drivers.
	shadow := Library(t, "libm.so.6", "", "-Wl,-soname,libm.so.6")
	in.register("a.icd", vendor{atLoad: `extern double j0(double); printf("%.0s", j0(getpid()) > 9 ? "" : " ")`, linkFlags: []string{"-lm"}}.path(t))
	in.with("LD_LIBRARY_PATH="+filepath.Dir(shadow)).diagnose().mends("missing-dependency", "error", "LD_LIBRARY_PATH puts "+shadow+" in place of").runs("Mock")
}

func TestWrongArchitecture(t *testing.T) {
	in, native := newInstallation(t), vendor{Config: mock.Config{Library: "libmaker64.so"}}.path(t)
	foreign := Got(os.ReadFile(native))
	foreign[18] = 21 // e_machine
	in.register("power.icd", Write(t, t.TempDir(), "libpower.so", string(foreign)))
	header := "\x7fELF\x01\x01\x01" + strings.Repeat("\x00", 9) + "\x03\x00\x03\x00\x01" + strings.Repeat("\x00", 200)
	in.register("small.icd", Write(t, t.TempDir(), "libmaker32.so", header))
	in.diagnose().finds("wrong-architecture", "error", "32-bit 386", "ELFCLASS32")
	in.register("large.icd", native)
	d := in.diagnose()
	d.finds("wrong-architecture", "note", "libmaker32.so", "twin")
	d.mends("wrong-architecture", "error", "64-bit ppc64")
}

func TestNotAnICD(t *testing.T) {
	in, fifo := newInstallation(t), filepath.Join(t.TempDir(), "libfifo.so")
	Check(t, syscall.Mkfifo(fifo, 0o644))
	whole := Got(os.ReadFile(sound(t, "Sound")))
	for library, reason := range map[string]string{
		"libm.so.6":      "clIcdGetPlatformIDsKHR",
		"libOpenCL.so.1": "loader, not a driver",
		fifo:             "nor a regular file",
		Write(t, t.TempDir(), "libtext.so", "version https://git-lfs"): `it holds: "version`,
		Write(t, t.TempDir(), "libcut.so", string(whole[:5000])):       "cut short",
		mock.New(t, mock.Config{Quirks: mock.OneTag}).Path:             "ICD 2 tags",
	} {
		in.register("a.icd", library)
		d := in.diagnose()
		d.lacks("driver-hang")
		d.lacks("loader-mismatch", "cleat can load")
		d.mends("not-an-icd", "error", library, reason)
	}
}

func TestUnregisteredDriver(t *testing.T) {
	in := newInstallation(t)
	library := in.put("/opt/rocm/lib/libamdocl64.so", string(Got(os.ReadFile(sound(t, "ROCm")))))
	d := in.diagnose()
	d.finds("no-platform", "error", "only needs to be registered")
	d.mends("unregistered-driver", "warning", "AMD's driver", library, "amdocl64.icd").runs("ROCm")
}

func TestNoDevices(t *testing.T) {
	in := newInstallation(t)
	in.register("a.icd", vendor{Config: mock.Config{Name: "Empty", Quirks: mock.NoDevices}}.path(t))
	in.diagnose().finds("no-devices", "error", "Empty")
	in.register("b.icd", sound(t, "Sound"))
	in = in.with("LD_LIBRARY_PATH=" + filepath.Dir(plainLoader(t, "/etc/OpenCL/vendors/", true)))
	in.diagnose().finds("no-devices", "warning", "Empty", "It is platform 0")
	Check(t, os.Rename(in.vendors+"/a.icd", in.vendors+"/c.icd"))
	in.diagnose().mends("no-devices", "note", "Empty")

	in = newInstallation(t).with("CUDA_VISIBLE_DEVICES")
	in.register("nvidia.icd", vendor{Config: mock.Config{Library: "libnvidia-opencl.so.550.54.14", Quirks: mock.NoPlatforms}}.path(t))
	in.diagnose().finds("no-devices", "error", "no NVIDIA GPU")
	in.plugIn("0x10de")
	in.diagnose().finds("no-devices", "error", "kernel module is not loaded", "modprobe nvidia")
	in.put("/dev/nvidiactl", "")
	in.put("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01  Sun May 12\n")
	in.diagnose().finds("no-devices", "error", "version 550.54.14 and the kernel module 535.183.01", "reboot")
	in.put("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.14  Sun May 12\n")
	in.diagnose().finds("no-devices", "error", "nvidia-uvm", "nvidia-modprobe -u")
	in.put("/dev/nvidia-uvm", "")
	in.with("CUDA_VISIBLE_DEVICES=").diagnose().finds("no-devices", "error", "unset CUDA_VISIBLE_DEVICES")

	if !hasNVIDIA() {
		in = newInstallation(t).with("RUSTICL_ENABLE").throughCommand() // the test binary sets that variable as it starts
		in.register("rusticl.icd", Rusticl.Path(t))
		in.diagnose().mends("no-devices", "error", "export RUSTICL_ENABLE=llvmpipe").runs(Rusticl.Platform)
	}
}

func TestPermission(t *testing.T) {
	in := newInstallation(t).asOrdinaryUser()
	for path, mode := range map[string]os.FileMode{"/dev/dri/renderD128": 0o060, "/dev/kfd": 0o060, "/dev/nvidia0": 0, "/dev/nvidiactl": 0o666} {
		Check(t, os.Chmod(in.put(path, ""), mode))
		if in.user != nil {
			Check(t, os.Chown(in.root+path, 0, 1))
		}
	}
	Check(t, os.Chmod(in.register("secret.icd", "libm.so.6"), 0))
	closed := Write(t, t.TempDir(), "libclosed.so", "")
	Check(t, os.Chmod(closed, 0))
	in.register("closed.icd", closed)
	group := strings.TrimSpace(Must(t, exec.Command("stat", "-c", "%G", in.root+"/dev/kfd")).Stdout)

	d := in.diagnose()
	d.finds("permission", "error", "/dev/dri/renderD128, /dev/kfd", "the group "+group, "sudo usermod -aG "+group)
	d.finds("permission", "error", "/dev/nvidia0", "0000", "sudo chmod")
	d.lacks("permission", "nvidiactl")
	d.finds("permission", "error", "sudo chmod a+rX "+closed)
	d.finds("icd-file", "error", "cannot read", "secret.icd", "sudo chmod a+rX")

	in = in.with("OCL_ICD_VENDORS="+in.register("pocl.icd", PoCL.Path(t)), "POCL_CACHE_DIR=/proc/none", "TMPDIR="+writable(t))
	d = in.diagnose().mends("no-devices", "error", "cannot write to its cache")
	d.runs(PoCL.Platform)
	d.finds("permission", "note", "/dev/kfd") // no driver wants it
}

func TestCannotRun(t *testing.T) {
	in := newInstallation(t)
	in.register("wrong.icd", mock.New(t, mock.Config{Name: "Wrong"}).Path)
	for name, id := range map[string]api.ID{"context": api.CreateContext, "build": api.BuildProgram, "launch": api.EnqueueNDRangeKernel} {
		path, d := vendor{Config: mock.Config{Name: name}}.build(t)
		d.Do(id, mock.Action(api.CL_OUT_OF_RESOURCES))
		in.register(name+".icd", path)
	}
	in.register("sound.icd", sound(t, "Sound"))
	d := in.diagnose()
	d.runs("Sound")
	d.lacks("driver-conflict")
	d.finds("cannot-run", "error", "context.icd", "clCreateContext", "CL_OUT_OF_RESOURCES")
	d.finds("cannot-run", "error", "build.icd", "clBuildProgram")
	d.finds("cannot-run", "error", "launch.icd", "clEnqueueNDRangeKernel")
	d.mends("cannot-run", "error", "wrong.icd", "the answer is wrong: item 0 is", "not 3000")
}
