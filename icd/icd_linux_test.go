package icd_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestEachSkippedDriverHasItsReason(t *testing.T) {
	directory, reasons := t.TempDir(), map[string]string{}
	add := func(name, content, reason string) { reasons[Write(t, directory, name+".icd", content)] = reason }
	quirky := func(quirks mock.Quirk) string { return mock.New(t, mock.Config{Quirks: quirks}).Path }
	failing := mock.New(t, mock.Config{})
	failing.Do(api.IcdGetPlatformIDsKHR, mock.Action(api.CL_OUT_OF_HOST_MEMORY))
	mute := mock.New(t, mock.Config{})
	mute.Do(api.GetPlatformInfo, mock.Action(api.CL_INVALID_PLATFORM))

	add("empty", "\n", "names no library")
	add("binary", "\x7fELF\x00\x00", "binary")
	add("huge", strings.Repeat("x", 1<<20), "larger than")
	add("missing", "libnowhere.so", "libnowhere.so: cannot open shared object file")
	add("text", Write(t, t.TempDir(), "text.so", strings.Repeat("not a library\n", 20)), "invalid ELF header")
	add("unresolved", Library(t, "libu.so", "void absent(void); void f(void) { absent(); }"), "undefined symbol: absent")
	add("libm", "libm.so.6", "not an OpenCL driver")
	add("loader", "libOpenCL.so.1", "loader, not a driver")
	add("failing", failing.Path, "CL_OUT_OF_HOST_MEMORY")
	add("mute", mute.Path, "does not tell its name and version: CL_INVALID_PLATFORM")
	add("none", quirky(mock.NoPlatforms), "no platform")
	add("tag", quirky(mock.OneTag), "only one of the two ICD 2 tags")
	add("data", quirky(mock.ICD2|mock.NoDispatchData), "clIcdSetPlatformDispatchDataKHR")
	add("info", quirky(mock.NoInfo), "offers clGetPlatformInfo neither")
	fifo, loop := filepath.Join(directory, "fifo.icd"), filepath.Join(directory, "loop.icd")
	Check(t, errors.Join(syscall.Mkfifo(fifo, 0o600), os.Symlink(loop, loop)))
	reasons[fifo], reasons[loop] = "not a regular file", "too many levels"
	good := Write(t, directory, "good.icd", quirky(0))

	s := open(directory)
	wantPlatforms(t, s, "Mock")
	if len(s.Drivers) != len(reasons)+1 {
		t.Errorf("%d drivers", len(s.Drivers))
	}
	for _, d := range s.Drivers {
		if d.Source != good {
			Fails(t, d.Err, nil, reasons[d.Source])
			Contains(t, s.Err().Error(), d.Source)
		}
	}
}

func TestOneLibraryIsOnePlatform(t *testing.T) {
	d, link := mock.New(t, mock.Config{}), filepath.Join(t.TempDir(), "link.so")
	Check(t, os.Symlink(d.Path, link))
	s := open(d.Path, link, Write(t, t.TempDir(), "a.icd", d.Path))
	wantPlatforms(t, s, "Mock")
	Check(t, s.Err())
	Fails(t, s.Drivers[1].Err, icd.ErrDuplicate, d.Path)
	wantPlatforms(t, open(link), "Mock")
	wantPlatforms(t, open(d.Path, mock.New(t, mock.Config{Version: "OpenCL 1.2 older"}).Path), "Mock", "Mock")
}

func TestSetuidProgramIgnoresTheEnvironment(t *testing.T) {
	if IsChild() {
		t.Logf("searched %q", icd.Find().Searched)
		return
	}
	if os.Getuid() != 0 {
		t.Skip("only root can make a program that runs as another user")
	}
	cmd := Child(t, "OCL_ICD_VENDORS=/chosen.icd")
	Contains(t, Must(t, cmd).Stdout, `["/chosen.icd"]`)
	program := filepath.Join(t.TempDir(), "setuid")
	Must(t, exec.Command("install", "-o", "65534", "-m", "4755", cmd.Path, program))
	Contains(t, Must(t, With(exec.Command(program, cmd.Args[1:]...), cmd.Env...)).Stdout, `["/etc/OpenCL/vendors"]`)
}
