package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// timeLimit is how long a process may run. It is there to end a hang, so it suits a cold build on a busy machine.
var timeLimit = 4 * time.Minute

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Exit           int // 128+N after signal N
}

func (r Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Exit, r.Stdout, r.Stderr) }

// Start starts a program, and returns a function that waits for its end. The Result holds the standard output
// and error, unless the command sends them elsewhere.
//
// At the time limit the program and its process group are killed, and the test fails. That also ends a read
// from the program's pipes. If the test ends without having waited, they are killed then.
func Start(t testing.TB, cmd *exec.Cmd) (wait func() Result) {
	t.Helper()
	var stdout, stderr strings.Builder
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	cmd.WaitDelay = timeLimit // a process that has left the group may hold the pipes open
	Check(t, startGroup(cmd))
	limit := time.AfterFunc(timeLimit, func() { killGroup(cmd.Process) })

	wait = sync.OnceValue(func() Result {
		err := cmd.Wait()
		if !limit.Stop() {
			t.Errorf("%s was killed after %v. It printed:\n%s%s", cmd, timeLimit, &stdout, &stderr)
		}
		if cmd.ProcessState == nil {
			t.Errorf("%s: %v", cmd, err)
			return Result{Exit: -1}
		}
		r := Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
			r.Exit = 128 + int(status.Signal())
		}
		return r
	})
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			killGroup(cmd.Process)
		}
		wait()
	})
	return wait
}

// Run runs a program to its end, within the time limit.
func Run(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	return Start(t, cmd)()
}

// Must runs a program that has to succeed.
func Must(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	r := Run(t, cmd)
	if r.Exit != 0 {
		t.Fatalf("%s: %s", cmd, r)
	}
	return r
}

// Eventually waits until a condition holds, and ends the test if it does not within the time limit.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeLimit); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", timeLimit, what)
		}
	}
}

// With adds variables to a command's environment.
func With(cmd *exec.Cmd, variables ...string) *exec.Cmd {
	cmd.Env = append(cmd.Environ(), variables...)
	return cmd
}

const childVariable = "CLEAT_TEST_CHILD"

// IsChild reports whether this process was started by Child.
func IsChild() bool { return os.Getenv(childVariable) != "" }

// Child returns a command that runs this test alone in a new process. Use it for what happens once per process.
func Child(t testing.TB, variables ...string) *exec.Cmd {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	return With(exec.Command(Got(os.Executable()), "-test.run="+pattern, "-test.v"), append(variables, childVariable+"=1")...)
}

// Alone returns true in a process that runs only this test. Anywhere else it runs the test in such a process,
// takes over its outcome, and returns false.
func Alone(t testing.TB, variables ...string) bool {
	t.Helper()
	if IsChild() {
		return true
	}
	r := Must(t, Child(t, variables...))
	if strings.Contains(r.Stdout, "--- SKIP") {
		t.Skip(r.Stdout)
	}
	Contains(t, r.Stdout, "--- PASS: "+t.Name())
	return false
}
