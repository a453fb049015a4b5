package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// complaints is a test that keeps its errors instead of failing.
type complaints struct {
	*testing.T
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestHangingProcessIsKilledWithItsChildren(t *testing.T) {
	defer func(usual time.Duration) { timeLimit = usual }(timeLimit)
	timeLimit = 100 * time.Millisecond
	test := &complaints{T: t}
	if r := Run(test, exec.Command("sh", "-c", "sleep 600 & sleep 600")); r.Exit != 128+9 {
		t.Error(r)
	}
	Contains(t, test.text, "was killed after 100ms")
}

func TestChildrenInheritNoSignalSettings(t *testing.T) {
	if IsChild() {
		status := Must(t, exec.Command("cat", "/proc/self/status")).Stdout
		Contains(t, status, "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000")
		return
	}
	child := Child(t)
	r := Must(t, With(exec.Command("env", append([]string{"--ignore-signal", "--block-signal"}, child.Args...)...), child.Env...))
	Contains(t, r.Stdout, "--- PASS")
}

func TestCompileNoticesAChangedHeader(t *testing.T) {
	for _, status := range []int{3, 4, 3} {
		directory := t.TempDir()
		Write(t, directory, "status.h", fmt.Sprintln("#define STATUS", status))
		source := Write(t, directory, "main.c", "#include \"status.h\"\nint main(void) { return STATUS; }\n")
		if r := Run(t, exec.Command(Compile(t, "status", "-g0", source))); r.Exit != status {
			t.Errorf("want the status %d: %s", status, r)
		}
	}
}

func TestCacheBuildsOnceForTheSameInputs(t *testing.T) {
	unique, builds := t.TempDir(), 0
	for _, inputs := range []string{"one", "other", "one"} {
		path := cached(t, "file", unique+inputs, func(path string) {
			builds++
			Write(t, filepath.Dir(path), "file", inputs)
		})
		Contains(t, Got(os.ReadFile(path)), inputs)
	}
	if builds != 2 {
		t.Errorf("%d builds, want 2", builds)
	}
}
