// Package arm64_test runs cleat, cross-compiled, under qemu-user with mock drivers.
package arm64_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// machine is an emulated arm64 with pages of some size.
type machine struct {
	qemu     string
	pageSize uint64
	logs     string // of system calls, a file for each thread
}

func crossCompile(t *testing.T) {
	t.Setenv("CC", Program(t, "aarch64-linux-gnu-gcc"))
	t.Setenv("GOARCH", "arm64")
	t.Setenv("CGO_ENABLED", "0")
}

// onEachMachine runs a test with pages of 4 KiB and of 64 KiB.
func onEachMachine(t *testing.T, test func(*testing.T, machine)) {
	for _, size := range []uint64{4 << 10, 64 << 10} {
		t.Run(fmt.Sprint(size>>10, "KiB"), func(t *testing.T) {
			m := machine{Program(t, "qemu-aarch64"), size, t.TempDir()}
			test(t, m)
			if calls, misaligned := m.memoryCalls(); m.isLarge() && calls == 0 || misaligned != nil {
				t.Errorf("of %d calls on memory, a kernel would refuse %q", calls, misaligned)
			}
		})
	}
}

func (m machine) isLarge() bool { return m.pageSize > 4<<10 }

// command passes its settings in variables, so that they also reach an emulator that the guest starts.
func (m machine) command(variables []string, args ...string) *exec.Cmd {
	cmd := With(exec.Command(m.qemu, args...), "QEMU_LD_PREFIX=/usr/aarch64-linux-gnu", fmt.Sprint("QEMU_PAGESIZE=", m.pageSize))
	if m.isLarge() {
		With(cmd, "QEMU_LOG=strace,tid", "QEMU_LOG_FILENAME="+m.logs+"/%d")
	}
	return With(cmd, variables...)
}

// Each group is an address or a file offset that has to lie on a page's boundary.
var memoryCall = regexp.MustCompile(`^\d+ (?:` +
	`(?:munmap|mprotect|madvise|msync)\((0x\w+),[\w|,]+\)|` +
	`mmap\((?:(0x\w+),\d+,[\w|]+,[\w|]*MAP_FIXED[\w|]*|\w+,\d+,[\w|]+,[\w|]+),-?\d+,(\w+)\)) = `)

// memoryCalls stands in for the kernel: qemu tells the guest of large pages and places mappings on them,
// but accepts any address that suits the host.
func (m machine) memoryCalls() (count int, misaligned []string) {
	for _, log := range Got(filepath.Glob(m.logs + "/*")) {
		for line := range strings.Lines(string(Got(os.ReadFile(log)))) {
			call := memoryCall.FindStringSubmatch(line)
			if call == nil {
				continue
			}
			count++
			for _, number := range call[1:] {
				if number != "" && Got(strconv.ParseUint(number, 0, 64))%m.pageSize != 0 {
					misaligned = append(misaligned, call[0])
				}
			}
		}
	}
	return count, misaligned
}

func TestGuestSeesItsPageSize(t *testing.T) {
	crossCompile(t)
	program := Compile(t, "pages", "testdata/pages.c")
	onEachMachine(t, func(t *testing.T, m machine) {
		if got := Must(t, m.command(nil, program)).Stdout; got != fmt.Sprintln(m.pageSize) {
			t.Errorf("the guest has pages of %s", got)
		}
		m.logs = t.TempDir()
		Must(t, m.command(nil, program, "assume 4 KiB"))
		if _, misaligned := m.memoryCalls(); m.isLarge() && len(misaligned) != 5 {
			t.Errorf("a program that assumes 4 KiB is caught at %q", misaligned)
		}
	})
}
