//go:build linux

package launch_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// launchers returns the beginnings of the command lines that start a program under cleat.
func launchers(t *testing.T) [][]string {
	cleat := Build(t, "cmd/cleat")
	return [][]string{{cleat, "run", "--"}, {cleat, "trace", "-o", t.TempDir() + "/t", "--"}}
}

func TestProgramInheritsWhatCleatDid(t *testing.T) {
	program := Compile(t, "inherited", "testdata/inherited.c")
	limits := fmt.Sprintf("limit=%d,100 limit=%d,%d limit=%d,0", unix.RLIMIT_NOFILE, unix.RLIMIT_STACK, 3<<20, unix.RLIMIT_CORE)
	for _, c := range []struct{ name, settings, shows string }{
		{"nothing", "", "ignored 0\nblocked 0\n"},
		{"all ignored", "ignore=ffffffffffffffff", "ignored fffffffffffbfeff"}, // SIGKILL and SIGSTOP cannot be
		{"all blocked", "block=ffffffffffffffff", "blocked fffffffffffbfeff"},
		{"some of each", "ignore=5000 block=10202", "ignored 5000\nblocked 10202"},
		{"closed descriptors", "close=0 close=1 close=2", "ignored"},
		{"closed and null descriptors", "null=0 null=9 close=1", "descriptor 9"},
		{"nonblocking output", "nonblocking=1", "descriptor 1 has the flags 0x801"},
		{"limits", limits, "is 100 of"},
		{"umask", "umask=027", "umask 27"},
	} {
		t.Run(c.name, func(t *testing.T) {
			state := func(launcher []string) string {
				report := Write(t, t.TempDir(), "report", "")
				cmd := exec.Command(program, slices.Concat(strings.Fields(c.settings), []string{"--"}, launcher, []string{program})...)
				if r := Run(t, With(cmd, "REPORT="+report)); r.Exit != 7 {
					t.Errorf("%s: %s", launcher, r)
				}
				return string(Got(os.ReadFile(report)))
			}
			bare := state(nil)
			Contains(t, bare, c.shows)
			for _, launcher := range launchers(t) {
				if diff := cmp.Diff(bare, state(launcher)); diff != "" {
					t.Errorf("-bare +cleat %s:\n%s", launcher[1], diff)
				}
			}
		})
	}
}

// The shell cannot trap a signal that it began by ignoring, so env gives it the default action again.
func TestSignalsThatWereIgnoredStillReachAHandler(t *testing.T) {
	const script = `trap 'exit 9' $1; echo ready; while :; do sleep 0.02; done`
	for _, launcher := range launchers(t) {
		for _, signal := range []syscall.Signal{unix.SIGHUP, unix.SIGTERM, 40} {
			program := []string{"env", "--default-signal", "sh", "-c", script, "sh", fmt.Sprint(int(signal))}
			cmd := exec.Command("env", slices.Concat([]string{"--ignore-signal"}, launcher, program)...)
			output := bufio.NewScanner(Got(cmd.StdoutPipe()))
			wait := Start(t, cmd)
			if output.Scan() {
				Check(t, cmd.Process.Signal(signal))
			}
			if r := wait(); r.Exit != 9 {
				t.Errorf("cleat %s after %v: %s", launcher[1], signal, r)
			}
		}
	}
}

func TestEnvironmentKeepsItsOrderAndGainsOnlyTheShim(t *testing.T) {
	for _, launcher := range launchers(t) {
		cmd := exec.Command(launcher[0], append(launcher[1:], Program(t, "env"))...)
		cmd.Env = []string{"Z=1", "LD_LIBRARY_PATH=/own", "A=two words", "EMPTY="}
		out := Must(t, cmd).Stdout
		if !strings.HasPrefix(out, "Z=1\nA=two words\nEMPTY=\n") || strings.Count(out, "LD_LIBRARY_PATH=") != 1 || !strings.Contains(out, ":/own\n") {
			t.Errorf("cleat %s gives the program:\n%s", launcher[1], out)
		}
	}
}
