//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	recording "github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
)

func sizeOf(path string) int64 { return Got(os.Stat(path)).Size() }

// startUntil starts a command, and returns when so many of its processes have paused.
func startUntil(t *testing.T, cmd *exec.Cmd, paused int) (input io.Closer, wait func() Result) {
	t.Helper()
	input, output := Got(cmd.StdinPipe()), bufio.NewScanner(Got(cmd.StdoutPipe()))
	wait = Start(t, cmd)
	for range paused {
		awaitLine(t, output, "paused")
	}
	return input, wait
}

func wantExit(t *testing.T, r Result, status int) {
	t.Helper()
	if r.Exit != status {
		t.Errorf("want exit %d; %s", status, r)
	}
}

func TestMaxSizeKeepsTheDeviceOfAnEarlyContext(t *testing.T) {
	command := slices.Concat([]string{speedClient(t)}, slices.Repeat([]string{"profile"}, 1000), []string{"rebuild=1", "image"})
	cmd, path := tracedWith(t, Only(t, mock.New(t, mock.Config{Devices: 2}).Path), "--max-size=100K --device-time", command...)
	Must(t, cmd)
	s := totalsOf(t, path)
	if k := s.Kernels[0]; s.Trimmed == 0 || len(s.Devices) != 1 || s.Devices[0].Name != "Mock device" || s.Builds[0].Device != "Mock device" || k.Name != "spin" || k.Sizes[0].Timed != k.Sizes[0].Count {
		t.Errorf("%d calls were trimmed, and %+v ran on %+v", s.Trimmed, k.Sizes[0], s.Devices)
	}
}

func TestLimitsThatCannotBeKeptAreRefused(t *testing.T) {
	for flags, want := range map[string]string{
		"--max-size=1K":                "at least 64.0 KiB",
		"--max-size=much":              "such as 100M",
		"--max-size=1M --summary-only": "[max-size summary-only] were all set",
		"--scratch=/absent":            `cannot record in "/absent"`,
	} {
		cmd, _ := tracedWith(t, nil, flags, "true")
		Contains(t, Run(t, cmd).Stderr, want)
	}
}

// counts is what does not change from one run to the next.
func (s *totals) counts() (lines []string) {
	for _, f := range s.Functions {
		lines = append(lines, fmt.Sprint(f.Name, f.Count, f.Statuses, f.Median > 0 && f.Median <= f.Longest))
	}
	for _, k := range s.Kernels {
		for _, size := range k.Sizes {
			lines = append(lines, fmt.Sprint(k.Name, size.Global, size.Count, size.Timed))
		}
	}
	for _, d := range s.Devices {
		lines = append(lines, fmt.Sprint(d.Name, d.Processes, d.Commands, d.PeakBytes, d.Busy != nil))
	}
	for _, p := range s.Platforms {
		lines = append(lines, fmt.Sprint(p.Name, p.Calls))
	}
	lines = append(lines, fmt.Sprint(s.Calls, len(s.Processes), s.Transfers[0].Bytes, s.Builds[0].Count, s.Builds[0].Site, s.finding("rebuild") != "[]", s.Warnings))
	slices.Sort(lines)
	return lines
}

func TestSummaryOnlyReportsAndMergesLikeAWholeTrace(t *testing.T) {
	var paths []string
	for _, flags := range []string{"", "--summary-only"} {
		cmd, path := tracedWith(t, Only(t, PoCL.Path(t)), flags+" --device-time", speedClient(t), "profile", "image", "rebuild=2", "launch=50000")
		Must(t, cmd)
		paths = append(paths, path)
	}
	whole, brief := paths[0], paths[1]
	both := []string{whole, synthetic.Twin(t, whole)}
	for _, c := range [][2][]string{{{whole}, {brief}}, {both, {brief, whole}}, {both, {brief, synthetic.Twin(t, brief)}}} {
		if want, got := totalsOf(t, c[0]...), totalsOf(t, c[1]...); !cmp.Equal(want.counts(), got.counts()) {
			t.Error(cmp.Diff(want.counts(), got.counts()))
		}
	}
	Contains(t, Must(t, Cleat(t, nil, "log", brief)).Stderr, "made with --summary-only")

	data, random := Got(os.ReadFile(brief)), rand.New(rand.NewPCG(1, 2))
	start := bytes.Index(data, []byte(`{"Calls"`))
	data[start+random.IntN(1000)] ^= 1
	Contains(t, Must(t, Cleat(t, nil, "report", Write(t, t.TempDir(), "t", string(data)))).Stderr, "the totals in the trace are damaged")
}

func TestSummaryOnlyKeepsTheOrderOfThreads(t *testing.T) {
	cmd, path := tracedWith(t, Only(t, PoCL.Path(t)), "--summary-only", speedClient(t), "swap")
	Must(t, cmd)
	if s := totalsOf(t, path); len(s.Findings) != 0 || s.Devices[0].PeakBytes > 4<<20+4*64 {
		t.Errorf("the peak is %d bytes; %s", s.Devices[0].PeakBytes, s.Findings)
	}
}

func TestSummaryOnlyDoesNotGrowAndSeesACrash(t *testing.T) {
	d := mock.New(t, mock.Config{})
	d.Do(api.Finish, mock.Crash)
	cmd, path := tracedWith(t, Only(t, d.Path), "--summary-only", clients.Build(t, "client"), "threads=1,3,2000000", "threads=100,4,3", "pause")
	input, wait := startUntil(t, cmd, 1)
	during := sizeOf(recording.LivePath(path))
	Check(t, input.Close())
	wantExit(t, wait(), 139)
	s := totalsOf(t, path)
	if sets := traced.Summarize(t, path).Count("clSetKernelArg"); sets != d.Count(api.SetKernelArg) || during > 9<<20 || sizeOf(path) > 100<<10 || len(s.Findings) != 1 {
		t.Errorf("%d calls took %d bytes, and then %d; %s", sets, during, sizeOf(path), s.Findings)
	}
	Contains(t, s.finding("crash"), "SIGSEGV", "clFinish")
	Contains(t, Must(t, Cleat(t, nil, "report", path)).Stdout, "In flight when the recording ended:", "<in flight> on Mock at client.c:")
}

// mpiJob returns a command that traces ranks of a program into a directory.
func mpiJob(t *testing.T, ranks int, variables []string, directory, flags string, command ...string) *exec.Cmd {
	link := filepath.Join(t.TempDir(), "cleat")
	Check(t, os.Symlink(Build(t, "cmd/cleat"), link))
	args := []string{"--allow-run-as-root", "--oversubscribe", "--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo", "-np", fmt.Sprint(ranks),
		link, "trace", "--quiet", "-o", directory + "/t.%h.%p"}
	return With(exec.Command(Program(t, "mpirun"), slices.Concat(args, strings.Fields(flags), command)...), append(variables, "TMPDIR="+t.TempDir())...)
}

func TestMPIJobIsMerged(t *testing.T) {
	host := Got(os.Hostname())
	for _, flags := range []string{"", "--summary-only", "--scratch=" + t.TempDir()} {
		directory := t.TempDir()
		Must(t, mpiJob(t, 3, Only(t, mock.New(t, mock.Config{Devices: 2}).Path), directory, flags, speedClient(t), "dawdle=20"))
		paths := Got(filepath.Glob(directory + "/t." + host + ".*"))
		s := totalsOf(t, paths...)
		for i, p := range s.Processes {
			if p.Rank == nil || *p.Rank != i || p.Host != host {
				t.Errorf("process %d is %+v", i, p)
			}
		}
		if len(paths) != 3 || len(s.Processes) != 3 || s.Kernels[0].Count != 60 || len(s.Warnings) != 0 {
			t.Errorf("%q: %q have %+v", flags, paths, s)
		}
		Contains(t, s.finding("shared-device"), "processes on "+host+" shared GPU 0", "speed.c:74", "GPU 1 (Mock device) stood idle")
	}
}

func TestMPIJobThatIsTerminatedKeepsItsCalls(t *testing.T) {
	directory := t.TempDir()
	cmd := mpiJob(t, 2, Only(t, mock.New(t, mock.Config{}).Path), directory, "", speedClient(t), "launch=1000", "pause")
	_, wait := startUntil(t, cmd, 2)
	Check(t, cmd.Process.Signal(unix.SIGTERM))
	if r := wait(); r.Exit == 0 {
		t.Error(r)
	}
	if s := totalsOf(t, Got(filepath.Glob(directory+"/t.*"))...); s.Kernels[0].Count != 2000 || len(s.Warnings) != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestTraceInScratchArrivesOnSIGTERM(t *testing.T) {
	program, variables := speedClient(t), Only(t, mock.New(t, mock.Config{}).Path)
	start := func(step string) (cmd *exec.Cmd, wait func() Result, path, scratch string) {
		scratch = t.TempDir()
		cmd, path = tracedWith(t, append(variables, "TMPDIR="+t.TempDir()), "--scratch="+scratch, program, step, "launch=100000", "pause")
		_, wait = startUntil(t, cmd, 1)
		Contains(t, Must(t, Cleat(t, nil, "report", path)).Stderr, "its calls are in "+scratch)
		Contains(t, Run(t, Cleat(t, nil, "trace", "--scratch", scratch, "-o", path, "true")).Stderr, "another process is recording")
		Check(t, cmd.Process.Signal(unix.SIGTERM))
		return cmd, wait, path, scratch
	}

	_, wait, path, scratch := start("-")
	wantExit(t, wait(), 143)
	if s := totalsOf(t, path); s.Kernels[0].Count != 100_000 || len(s.Warnings) != 0 || sizeOf(path) > 1<<20 || len(Got(os.ReadDir(scratch))) != 0 {
		t.Errorf("%d bytes hold %+v", sizeOf(path), s)
	}

	// A program that lingers is killed together with cleat.
	cmd, wait, path, _ := start("stubborn")
	Eventually(t, "the trace arrives", func() bool { return sizeOf(path) >= 1000 })
	Check(t, unix.Kill(-cmd.Process.Pid, unix.SIGKILL))
	wantExit(t, wait(), 137)
	if s := totalsOf(t, path); len(s.Kernels) != 1 || s.Kernels[0].Count != 100_000 || len(s.Warnings) != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	_, path := traced.Record(t, "preload", Only(t, mock.New(t, mock.Config{Quirks: mock.Idle}).Path), clients.Build(t, "client"), "threads=1,1,1000000")
	paths := make([]string, 10) // no machine reads them within the bar's delay
	for i := range paths {
		paths[i] = synthetic.Twin(t, path)
	}
	screen := Got(os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0))
	Check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	terminal := Got(os.OpenFile(fmt.Sprint("/dev/pts/", Got(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
	cmd := Cleat(t, nil, append([]string{"report"}, paths...)...)
	cmd.Stderr = terminal
	wait := Start(t, cmd)
	Check(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // it ends with EIO
	wantExit(t, wait(), 0)
	Check(t, screen.Close())
	if Contains(t, shown, "\rreading [", "%"); !bytes.HasSuffix(shown, []byte("\r\x1b[K")) {
		t.Errorf("the bar was not erased: %q", shown)
	}
	if r := Must(t, Cleat(t, nil, cmd.Args[1:]...)); r.Stderr != "" {
		t.Error(r.Stderr)
	}
}
