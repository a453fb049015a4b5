package replay_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestScenesRepeat(t *testing.T) {
	scenes := strings.Fields("plain floats structs rectangles parts images maps host_pointers coarse_shared fine_shared gates out_of_order relay threads callbacks padding headers linked cached")
	for _, driver := range tested() {
		for _, scene := range scenes {
			if driver == NVIDIA && scene == "out_of_order" { // whose commands do not overtake a held one there
				continue
			}
			t.Run(driver.Platform+"/"+scene, func(t *testing.T) {
				m, argument := with(t, tested()...), t.TempDir()
				if scene == "cached" {
					argument += "/binary"
				}
				path := m.capture(driver, scene, argument)
				for _, target := range tested() {
					m.matches(m.replay("--device", target.Platform, path))
				}
				m.finds(m.replay("--options", "-DSALT=1", path).Findings, replay.ResultDiffers)
				if r := m.cleat("sanitize", path); r.Exit != 0 || strings.Contains(r.Stdout, "note:") {
					t.Error(r)
				}
			})
		}
	}
}

func TestEachWayToAttachCaptures(t *testing.T) {
	for _, flags := range [][]string{{"--attach=layer", "--sync"}, {"--attach=icd", "--check", "--device-time"}} {
		t.Run(flags[0], func(t *testing.T) {
			m := with(t, PoCL)
			m.variables = append(m.variables, "LD_LIBRARY_PATH="+filepath.Dir(SystemLoader(t)))
			path, _ := m.record(append(flags, "--capture"), PoCL, "gates")
			m.matches(m.replay(path))
		})
	}
}

func TestDifferencesAreNamedInTheArgumentsType(t *testing.T) {
	m := with(t, PoCL)
	floats, same := m.capture(PoCL, "floats"), []string{"--device", "pocl", "--compare", "pocl"}
	report := m.replay(append(same, "--options=-DSALT=1", floats)...)
	m.finds(report.Findings, replay.ResultDiffers, clients.Place(t, "scenes.c", "the blend"), "blend:1", "argument 0 (real* out)", "element 5 is 3 with the change, and 1.5 without", "3 of 1024 elements")
	if report.LaunchesDiffering != 2 {
		t.Errorf("the first difference hides the second: %s", &report)
	}
	for _, flags := range [][]string{nil, {"--options=-DSALT=0.00001f"}, {"--options=-DSALT=0.01f", "--tolerance=2%"}} {
		if report := m.replay(slices.Concat(same, flags, []string{floats})...); report.Failed() || report.Launches != 2 {
			t.Errorf("%s: %s", flags, &report)
		}
	}
	m.finds(m.replay(append(same, "--options=-DSALT=0.00001f", "--tolerance=0", floats)...).Findings, replay.ResultDiffers)
	m.finds(m.replay("--options=-DSALT=1", m.capture(PoCL, "structs")).Findings, replay.ResultDiffers, "element 3 (.mass) is 3 here, and 2 in the capture", "weigh:1")

	// It is saved as UTF-16, with the line ends of Windows.
	source := "\xff\xfe" + strings.Join(strings.Split("#include \"n.h\"\r\nkernel void add(global const int *in, global int *out, int n) {\r\n out[get_global_id(0)] = in[get_global_id(0)] + N; }\r\n", ""), "\x00") + "\x00"
	directory := t.TempDir()
	Write(t, directory, "n.h", "#define N (n == 2 ? 0 : n)")
	report = m.replay(append(same, "--source", Write(t, directory, "add.cl", source), m.capture(PoCL, "plain"))...)
	if m.finds(report.Findings, replay.ResultDiffers, "add:2"); report.LaunchesDiffering != 1 {
		t.Errorf("the difference spreads: %s", &report)
	}
}

func TestAKernelThatDiffersFromItself(t *testing.T) {
	m := with(t, PoCL)
	path := m.capture(PoCL, "racing")
	m.finds(m.replay("--compare", "pocl", path).Findings, replay.ResultDiffers, "draw:1", "differs from itself")
	if r := m.cleat("sanitize", path); r.Exit != 0 {
		t.Error(r)
	}
}

func TestOneLaunch(t *testing.T) {
	m := with(t, PoCL)
	path, _ := m.record([]string{"--capture", "--device-time"}, PoCL, "floats")
	l := m.replay("--kernel", " blend:2 ", "--local", "16X8", "--repeat", "7", path).Launch
	if len(l.Runs) != 2 || l.CapturedTime <= 0 || !slices.Equal(l.Runs[0].Local, []uint64{8, 4}) || !slices.Equal(l.Runs[1].Local, []uint64{16, 8}) {
		t.Fatalf("%+v", l)
	}
	if r := l.Runs[1]; !r.Equal || r.Repeats != 7 || r.Min <= 0 || r.Min > r.Median || r.Median > r.Max {
		t.Errorf("%+v", r)
	}
	// The first launch has run as it was captured, so the second gets 1.5 and not 3.
	m.finds(m.replay("--kernel", "blend:2", "--options", "-DSALT=1", path).Findings, replay.ResultDiffers, "is 2.3 now, and 1.15 in the original")
	m.finds(m.replay("--kernel", "blend", "--local", "7x7", path).Findings, "refused-call", "not a multiple")
	m.finds(m.replay("--kernel", "blend", "--source", Write(t, t.TempDir(), "k.cl", "kernel void blend() { oops }"), path).Findings, "build-failed", "oops")
	m.refuses([]string{`2 launches of "blend"`}, "replay", "--kernel", "blend:3", path)
	m.refuses([]string{"Its kernels are: blend"}, "replay", "--kernel", "blur", path)
	m.refuses([]string{"64x16"}, "replay", "--kernel", "blend", "--local", "8", path)
	m.refuses([]string{"--kernel"}, "replay", "--tune", path)

	var equal []uint64
	tuning := m.replay("--kernel", "by_group", "--tune", m.capture(PoCL, "groups", "48")).Launch.Tuning
	for i, r := range tuning {
		if r.Equal && r.Local != nil {
			equal = append(equal, r.Local[0])
		}
		if i > 0 && r.Equal && (!tuning[i-1].Equal || tuning[i-1].Median > r.Median) {
			t.Errorf("%+v is ranked too low", r)
		}
	}
	if slices.Sort(equal); len(tuning) != 11 || !slices.Equal(equal, []uint64{8, 16, 24, 48}) {
		t.Errorf("of %d sizes, these are equal: %v", len(tuning), equal)
	}
}

func TestAnotherDevicesLimits(t *testing.T) {
	m := with(t, PoCL)
	path := m.capture(PoCL, "groups")
	m.variables = append(m.variables, "POCL_MAX_WORK_GROUP_SIZE=64")
	report := m.replay(path)
	if m.finds(report.Findings, replay.LocalSizeChanged, "note:", "the driver chooses"); report.Failed() || report.Reads != 1 {
		t.Error(&report)
	}
}

func TestDriversThatDie(t *testing.T) {
	m := with(t, PoCL)
	at := clients.Place(t, "scenes.c", "a launch")
	m.finds(m.replay("--options=-DSALT=1", m.capture(PoCL, "fragile")).Findings, "crash", at, "fault:1", "SIGSEGV")
	m.finds(m.replay("--options=-DSALT=1", "--timeout=2s", m.capture(PoCL, "stalling")).Findings, "hang", "stall:1", "no answer for 2")

	path, r := m.record([]string{"--capture"}, PoCL, "dying")
	if m.matches(m.replay(path)); r.Exit != 139 {
		t.Error(r)
	}
	path, _ = m.record([]string{"--capture"}, PoCL, "fragile", "100000000")
	m.finds(m.replay(path).Findings, "crash", "fault:1")
	Oclgrind.Path(t)
	if findings := m.replay("--device", "oclgrind", "--kernel", "fault", path).Findings; len(findings) < 2 {
		t.Error(findings)
	} else {
		m.finds(findings[1:], "out-of-bounds", "Invalid write of size 4", "kernel void fault")
	}
}

func TestWhatCannotBeReplayedIsNamedFirst(t *testing.T) {
	m := with(t, PoCL, Oclgrind)
	native := m.capture(PoCL, "native")
	report := m.replay(native)
	if m.finds(report.Findings, replay.CannotReplay, clients.Place(t, "scenes.c", "the native kernel")); report.Launches != 0 {
		t.Error(&report)
	}
	if report = m.replay("--kernel", "add:3", native); report.Failed() {
		t.Error(&report)
	}
	list := m.capture(PoCL, "linked_list")
	m.finds(m.replay(list).Findings, replay.CannotReplay, "pointers stored", clients.Place(t, "scenes.c", "the pointer"), "store offsets")
	if r := m.cleat("sanitize", list); r.Exit != 0 || !strings.Contains(r.Stdout, "not checked") {
		t.Error(r)
	}

	cache := filepath.Join(t.TempDir(), "binary")
	m.capture(PoCL, "cached", cache)
	binary := m.capture(PoCL, "cached", cache)
	m.matches(m.replay(binary))
	m.finds(m.replay("--device", "oclgrind", binary).Findings, replay.CannotReplay, "binary", "--from-source")
	source, _ := m.record([]string{"--from-source"}, PoCL, "cached", cache)
	m.matches(m.replay("--device", "oclgrind", source))

	plain, _ := m.record(nil, PoCL, "plain")
	m.refuses([]string{"--capture"}, "replay", plain)
	m.refuses([]string{"--max-size"}, "trace", "--capture", "--max-size=1M", "--", "true")
	m.refuses([]string{"no device matches", "Oclgrind"}, "replay", "--device", "absent", source)
}

func TestEqualDataIsStoredOnce(t *testing.T) {
	m := with(t, PoCL)
	for _, mebibytes := range []int64{8, 80} { // a large capture is finished without a copy
		path := m.capture(PoCL, "bulk", fmt.Sprint(mebibytes))
		if size := Got(os.Stat(path)).Size(); size < mebibytes<<20 || size > (mebibytes+1)<<20 {
			t.Errorf("%d MiB take %d bytes", mebibytes, size)
		}
		m.matches(m.replay(path))
	}
}

func TestAFullDiskStopsOnlyTheCapture(t *testing.T) {
	m := with(t, PoCL)
	path := filepath.Join(t.TempDir(), "run.trace")
	limited := exec.Command("bash", "-c", `ulimit -f 20000; "$@"`, "bash", Build(t, "cmd/cleat"), "trace", "--capture", "-o", path, "--", clients.Build(t, "scenes"), PoCL.Platform, "bulk", "40")
	Contains(t, Must(t, With(limited, m.variables...)).Stderr, "the capture stops after", "ulimit -f")
	m.finds(m.replay(path).Findings, replay.CaptureIncomplete, "stops at clEnqueueWriteBuffer at "+clients.Place(t, "scenes.c", "the bulk"))
}

func TestDamageGivesAnError(t *testing.T) {
	m := with(t, PoCL)
	path := m.capture(PoCL, "rectangles")
	whole, random := Got(os.ReadFile(path)), rand.New(rand.NewPCG(1, 2))
	// On some file systems a trace keeps its emptied rings, where damage does no harm. So the tries go on until enough have counted.
	const cuts, wanted, mostTries = 8, 18, 1000
	refused := 0
	for i := 0; i < mostTries && (i < 24 || refused < wanted); i++ {
		damaged := bytes.Clone(whole)
		at := random.IntN(len(whole))
		for whole[at] == 0 {
			at = random.IntN(len(whole))
		}
		if i < cuts {
			damaged = damaged[:at]
		} else {
			damaged[at] ^= 1 << random.IntN(8)
		}
		switch r := m.cleat("replay", Write(t, t.TempDir(), "damaged", string(damaged))); {
		case r.Exit == 1 && r.Stdout == "" && strings.Count(r.Stderr, "\n") == 1:
			refused++
		case r.Exit != 0 || !strings.Contains(r.Stdout, "Checked 2 reads"):
			t.Error(r)
		}
	}
	if refused < wanted {
		t.Errorf("only %d were refused", refused)
	}
}

func TestGoProgramsCapture(t *testing.T) {
	m := with(t, PoCL)
	path := filepath.Join(t.TempDir(), "run.trace")
	Must(t, With(exec.Command(Build(t, "examples/convolution")), append(m.variables, "CLEAT_TRACE="+path, "CLEAT_CAPTURE=1")...))
	m.matches(m.replay(path))
	if r := m.cleat("sanitize", "--first", "1", path); r.Exit != 0 {
		t.Error(r)
	}
}

func TestExportedLaunchesRun(t *testing.T) {
	for scene, kernel := range map[string]string{"floats": "blend:2", "images": "shift", "parts": "add:3", "coarse_shared": "add", "linked": "bump"} {
		t.Run(scene, func(t *testing.T) {
			m := with(t, PoCL)
			path := m.capture(PoCL, scene)
			for _, language := range []string{"c", "go"} {
				directory := filepath.Join(t.TempDir(), "new")
				if r := m.cleat("export", "--format", language, "--kernel", kernel, "-o", directory, path); r.Exit != 0 {
					t.Fatal(r)
				}
				if language == "c" {
					Must(t, exec.Command(Program(t, "gcc"), "-Wall", "-Werror", "-o", directory+"/main", directory+"/main.c", SystemLoader(t)))
				} else if scene == "floats" || scene == "images" { // Go takes long to link
					Must(t, With(exec.Command(Program(t, "go"), "build", "-o", directory+"/main", directory+"/main.go"), "CGO_ENABLED=0"))
				} else {
					Must(t, exec.Command(Program(t, "go"), "vet", directory+"/main.go"))
					continue
				}
				run := func() Result {
					cmd := With(exec.Command("./main"), m.variables...)
					cmd.Dir = directory
					return Run(t, cmd)
				}
				if r := run(); r.Exit != 0 {
					t.Error(r)
				}
				expected := Got(filepath.Glob(directory + "/*.expected"))[0]
				data := Got(os.ReadFile(expected))
				data[3] ^= 0x40
				if Check(t, os.WriteFile(expected, data, 0o600)); run().Exit != 1 {
					t.Errorf("%s accepts a wrong output", language)
				}
			}
		})
	}
}
