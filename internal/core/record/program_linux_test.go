package record_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/counting"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// byHand is preloading with no cleat process.
const byHand = "hand"

// stage runs testdata/steps.c.
type stage struct {
	program, shim string
	variables     []string
}

func newStage(t *testing.T) *stage {
	s := &stage{program: clients.Build(t, "steps"), shim: filepath.Join(t.TempDir(), "shim"), variables: Only(t, mock.New(t, mock.Config{}).Path)}
	Must(t, Cleat(t, nil, "shim", "-o", s.shim))
	return s
}

// sameAsBare requires that the steps print and end the same when they are traced, and returns the path of the trace.
func (s *stage) sameAsBare(t *testing.T, mode, steps string) (path, stderr string) {
	t.Helper()
	command, path := append([]string{s.program}, strings.Fields(steps)...), counting.NewPath(t)
	plain := func(variables ...string) *exec.Cmd {
		return With(exec.Command(command[0], command[1:]...), slices.Concat(s.variables, variables)...)
	}
	cmd := plain("NAMED="+path, "CLEAT_TRACE="+path, "LD_PRELOAD="+s.shim+"/libOpenCL.so.1")
	if mode != byHand {
		cmd = Cleat(t, append([]string{"NAMED=" + path}, s.variables...), append([]string{"trace", "--quiet", "--attach", mode, "-o", path, "--"}, command...)...)
	}
	want, got := Run(t, plain("NAMED="+Write(t, t.TempDir(), "t", ""))), Run(t, cmd)
	if got.Stdout != want.Stdout || got.Exit != want.Exit || want.Exit == 99 || want.Stderr != "" {
		t.Errorf("%s: %s\nbare: %s\ntraced: %s", mode, steps, want, got)
	}
	return path, got.Stderr
}

// flushes returns how many calls of clFlush a trace holds, and what it has lost.
func flushes(t *testing.T, path string) (calls uint64, lost []tracefile.Loss) {
	t.Helper()
	r := counting.Each(t, path, func(c *tracefile.Call) {
		if c.Func == api.Flush && c.Returned {
			calls++
		}
	})
	if r.Warnings() != nil {
		t.Error(r.Warnings())
	}
	return calls, r.Losses()
}

func TestDescriptorsStayThePrograms(t *testing.T) {
	s := newStage(t)
	check := func(mode, steps string) {
		path, _ := s.sameAsBare(t, mode, "few-descriptors "+steps)
		if calls, lost := flushes(t, path); calls != 60_000 || lost != nil {
			t.Errorf("%s: %s: %d calls, and %v lost", mode, steps, calls, lost)
		}
	}
	for _, mode := range []string{"preload", "layer", "icd", byHand} {
		check(mode, "close-standard open log flush=60000 log next-descriptors")
	}
	for _, mode := range []string{"preload", byHand} {
		check(mode, "open flush=100 close-all flush=10000 take-over flush=49900 own-size")
		check(mode, "open exhaust fork flush=60000")
	}
	s.sameAsBare(t, byHand, "few-descriptors open remove take-over flush=10000 own-size")
}

func TestCallsThatCannotBeRecordedAreCountedWithTheirCause(t *testing.T) {
	s := newStage(t)
	for steps, cause := range map[string]record.Cause{
		"few-descriptors fork exhaust list=10000":            record.NoDescriptor,
		"few-descriptors exhaust list=4000 fork list=6000":   record.NoDescriptor,
		"few-descriptors open close-all exhaust flush=10000": record.NoDescriptor,
		"open no-memory flush=10000":                         record.NoMemory,
		"open small-files flush=10000":                       record.FileSizeLimit,
	} {
		path, stderr := s.sameAsBare(t, "preload", steps)
		calls, lost := flushes(t, path)
		if len(lost) != 1 || lost[0].Cause != cause || calls+lost[0].Calls != 10_000 {
			t.Errorf("%s: %d calls, and %v lost", steps, calls, lost)
		}
		_, reason := tracefile.Explain(cause)
		Contains(t, stderr, reason)
		if left := Got(os.ReadDir(filepath.Dir(path))); len(left) != 1 {
			t.Errorf("%s: the directory holds %v", steps, left)
		}
	}
}

func TestUnderCleatTraceTheNamedFileMayGoAndSignalsAreUntouched(t *testing.T) {
	s := newStage(t)
	for mode, step := range map[string]string{"preload": "empty", "layer": "remove", "icd": "empty remove empty"} {
		path, stderr := s.sameAsBare(t, mode, "block-signals open flush=30000 "+step+" flush=30000 fork flush=5 show-action")
		if calls, lost := flushes(t, path); calls != 60_005 || lost != nil || stderr != "" {
			t.Errorf("%s: %d calls, and %v lost; %s", step, calls, lost, stderr)
		}
	}
}

func TestByHandTheProgramSurvivesWhatHappensToTheFile(t *testing.T) {
	s := newStage(t)
	for _, step := range []string{"empty", "shorten", "overwrite", "scribble", "remove"} {
		for _, before := range []string{"open flush=10", "open recover flush=60000"} {
			path, _ := s.sameAsBare(t, byHand, before+" "+step+" flush=60000 fork flush=10")
			if step != "empty" {
				continue
			}
			r := counting.Each(t, path, func(c *tracefile.Call) { t.Errorf("the emptied trace has %+v", c) })
			if lost := r.Losses(); len(lost) != 1 || lost[0].Cause != record.FileCut || lost[0].Calls < 60_009 || lost[0].Calls > 60_010 {
				t.Errorf("it has lost %v", lost) // the call that meets the cut is not always counted
			}
			Contains(t, strings.Join(r.Warnings(), ""), "cut or overwritten while it was recorded")
		}
	}
}

func TestByHandTheProgramsOwnSIGBUSIsUnchanged(t *testing.T) {
	s := newStage(t)
	for _, steps := range []string{
		"open fault",
		"open raise",
		"recover open fault raise empty flush=10 fault",
		"open recover flush=10000 fault raise",
		"open pass-on flush=10000 fault",
		"pass-on open flush=10000 empty flush=10 fault",
		"recover open pass-on flush=10000 fault fault",
	} {
		s.sameAsBare(t, byHand, steps)
	}
}
