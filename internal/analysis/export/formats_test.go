package export

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"pgregory.net/rapid"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func inert(t testing.TB, output string) {
	t.Helper()
	if strings.Contains(output, "\x1b") || strings.Contains(output, "\xff") {
		t.Errorf("a terminal would obey %q", output)
	}
}

func chromeEvents(t testing.TB, paths ...string) []chromeEvent {
	var file struct{ TraceEvents []chromeEvent }
	data := exported(t, Chrome, paths...)
	inert(t, string(data))
	Check(t, json.Unmarshal(data, &file))
	return file.TraceEvents
}

func TestChromeJoinsEnqueuesWithCommands(t *testing.T) {
	tracks, starts := map[int]string{}, map[[2]float64]string{}
	var arrows, open, shown []string
	for _, e := range chromeEvents(t, synthetic.Sample(t, "scale")) {
		switch place := [2]float64{float64(e.TID), e.Start}; e.Phase {
		case "M":
			tracks[e.TID] = e.Args.Name
		case "X":
			shown = append(shown, string(Got(json.Marshal(e.Args))))
			starts[place] = fmt.Sprintf("%s at %v+%v on %s #%d", e.Name, e.Start, *e.Duration, tracks[e.TID], e.TID%spareIDs)
		case "B":
			open = append(open, e.Name)
		case "s":
			arrows = append(arrows, starts[place])
		case "f":
			arrows[e.Flow-1] += " to " + starts[place]
		}
	}
	equal(t, arrows, []string{
		"clEnqueueNDRangeKernel at 110+10 on thread 1 #1 to scale at 200+100 on queue 1: scale #0",
		"clEnqueueNDRangeKernel at 100+10 on thread 1 #1 to scale at 140+300 on queue 1: scale #1",
		"clEnqueueWriteBuffer at 120+10 on thread 2 #2 to write at 140+50 on queue 2: scale #2",
		"clEnqueueWriteBuffer at 130+10 on thread 2 #2 to write at 210+200 on queue 2: scale #2",
	})
	equal(t, open, []string{"clWaitForEvents"})
	equal(t, len(starts), 10+4)
	Contains(t, strings.Join(shown, "\n"), `{"bytes":100000,"queued_for_ns":5000,"submitted_for_ns":15000,"every":4}`,
		`{"status":"CL_SUCCESS","kernel":"scale","launch":1,"site":"scale:7","arguments":"command_queue=0x`, "global_work_size=[4096]")
}

func TestChromeKeepsProcessesApartAndNamesWhole(t *testing.T) {
	path, pids := synthetic.Sample(t, synthetic.Hostile), map[int]int{}
	for _, e := range chromeEvents(t, path, synthetic.Twin(t, path)) {
		if e.Name == text.Safe(synthetic.Hostile) {
			pids[e.PID]++
		}
	}
	equal(t, pids, map[int]int{100: 2, 2*spareIDs + 1: 2})
	equal(t, len(chromeEvents(t, synthetic.Named(t, "").Close())), 0)
}

func TestLanesNeverOverlap(t *testing.T) {
	Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		l, r, placed := newLayout(), new(row), map[*lane][]interval{}
		step := rapid.IntRange(0, 3*remembered).Draw(t, "intervals before")
		for i := range time.Duration(step) { // these fit in one lane, though they come in swapped pairs
			in := interval{10 * (i ^ 1), 10*(i^1) + 8}
			placed[l.place(r, in)] = append(placed[r.lanes[0]], in)
		}
		if l.lanes > 1 {
			t.Fatalf("%d lanes", l.lanes)
		}
		for range maxLanes - 1 {
			start := time.Duration(rapid.IntRange(0, 10*step+50).Draw(t, "start"))
			in := interval{start, start + time.Duration(rapid.IntRange(0, 30).Draw(t, "length"))}
			lane := l.place(r, in)
			if slices.ContainsFunc(placed[lane], func(other interval) bool { return other.start < in.end && in.start < other.end }) {
				t.Fatalf("%v overlaps", in)
			}
			placed[lane] = append(placed[lane], in)
		}
	})
}

func csvRows(t testing.TB, path string, columns ...string) (rows []string) {
	data := exported(t, CSV, path)
	inert(t, string(data))
	all := Got(csv.NewReader(bytes.NewReader(data)).ReadAll())
	equal(t, bytes.Count(data, []byte("\n")), len(all))
	for _, row := range all[1:] {
		var cells []string
		for _, name := range columns {
			cells = append(cells, row[slices.Index(all[0], name)])
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func TestCSV(t *testing.T) {
	rows := csvRows(t, synthetic.Sample(t, "x"), "kind", "function", "tid", "start_ns", "duration_ns", "status", "kernel", "bytes", "enqueue_ns", "submitted_ns", "every", "site")
	equal(t, len(rows), 11+4)
	Contains(t, strings.Join(rows, "\n"),
		"call|clEnqueueWriteBuffer|2|120000|10000|CL_SUCCESS||100000||||x:7",
		"command|clEnqueueWriteBuffer|2|140000|50000|CL_SUCCESS||100000|120000|125000|4|x:7",
		"command|clEnqueueNDRangeKernel|1|140000|300000|CL_SUCCESS|x||100000|110000|1|x:7",
		"call|clBuildProgram|1|490000|60000|CL_BUILD_PROGRAM_FAILURE|",
		"call|clWaitForEvents|2|500000|||")
}

func TestCSVHoldsNoFormula(t *testing.T) {
	starts := regexp.MustCompile(`(^|[|;])\s*[-=+@]`)
	for _, name := range []string{synthetic.Hostile, "=A1", "+A1", "-A1", "@A1", " =A1", "\t=A1", "\r=A1", "a;=A1"} {
		rows := strings.Join(csvRows(t, synthetic.Sample(t, name), csvHeading...), "|")
		if starts.MatchString(rows) {
			t.Errorf("%q is a formula in %s", name, rows)
		}
	}
	equal(t, []string{cell("=A1"), cell("a-b; c")}, []string{"'=A1", "a-b; c"})
}

func TestPprofShowsTimeByCallSite(t *testing.T) {
	parse := func(name string) *profile.Profile {
		p := Got(profile.ParseData(exported(t, Pprof, synthetic.Sample(t, name))))
		Check(t, p.CheckValid())
		return p
	}
	p, totals := parse("step"), map[string]int64{}
	for _, sample := range p.Sample {
		for i, value := range sample.Value {
			kind := p.SampleType[i].Type
			totals[kind+" of thread "+sample.Label["tid"][0]] += value
			for _, location := range sample.Location {
				totals[fmt.Sprintf("%s in %s:%d", kind, location.Line[0].Function.Name, location.Line[0].Line)] += value
			}
		}
	}
	for name, want := range map[string]int64{
		"host in clFinish:0": 350_000, "host in step:7": 502_997, "device in kernel step:0": 400_000, "device in clEnqueueWriteBuffer:0": 400_000,
		"device in step:7": 800_000, "bytes in clEnqueueWriteBuffer:0": 1_100_000, "calls of thread 2": 3,
	} {
		if totals[name] != want {
			t.Errorf("%s: %d, want %d", name, totals[name], want)
		}
	}
	equal(t, p.DefaultSampleType, "host")
	inert(t, parse(synthetic.Hostile).String())
}

func TestSources(t *testing.T) {
	r := synthetic.Named(t, "../x")
	source := func(parts ...uintptr) uintptr {
		return r.Do(api.CreateProgramWithSource, 0, uintptr(len(parts)), r.Words(parts...))
	}
	build := func(program, options uintptr) {
		r.Enter(api.BuildProgram, program, 0, 0, options).Return(µs, api.CL_BUILD_PROGRAM_FAILURE, 0)
	}
	long := strings.Repeat("// a comment\n", 1000)
	build(source(r.Text(long), r.Text(synthetic.Hostile)), r.Text("-DA"))
	again := source(r.Text(long + synthetic.Hostile))
	build(again, r.Text("-DA"))
	build(again, 0)
	source(r.Text("never built"))
	r.Enter(api.CreateProgramWithBinary).Return(µs, api.CL_SUCCESS, again)
	build(again, r.Text("-DB"))
	r.Do(api.LinkProgram, 0, 0, 0, r.Text("-create-library"))

	directory, files := filepath.Join(t.TempDir(), "new", "directory"), map[string]string{}
	paths, lacking, err := Sources(directory, open(t, r.Close()))
	Check(t, err)
	Contains(t, strings.Join(lacking, "\n"), "program-3 came only as a binary", "--from-source")
	for _, path := range paths {
		files[strings.TrimPrefix(path, directory+"/")] = string(Got(os.ReadFile(path)))
	}
	equal(t, files, map[string]string{"program-1.cl": long + synthetic.Hostile, "program-1.options": "-DA", "program-1.2.options": "",
		"program-2.cl": "never built", "program-3.options": "-DB", "program-4.options": "-create-library"})
	equal(t, len(Got(os.ReadDir(directory))), len(files))
	_, _, err = Sources(directory, open(t, synthetic.Named(t, "").Close()))
	Fails(t, err, nil, "nothing to write")
}

func writing(content string, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return cmp.Or(err, failure)
	}
}

func TestOutputIsWholeOrAbsent(t *testing.T) {
	directory, broken, much := t.TempDir(), errors.New("broken"), strings.Repeat("x", 1<<20)
	old := Write(t, directory, "old", "old")
	Fails(t, ToFile(old, writing(much, broken)), broken, old)
	Fails(t, ToFile(directory+"/new", writing(much, broken)), broken)
	Fails(t, ToFile(directory+"/absent/new", writing("", nil)), syscall.ENOENT, "absent/new")
	Fails(t, ToFile(directory, writing("", nil)), syscall.EISDIR)
	Fails(t, ToFile("/dev/full", writing("x", nil)), syscall.ENOSPC)
	equal(t, string(Got(os.ReadFile(old))), "old")
	equal(t, len(Got(os.ReadDir(directory))), 1)

	Check(t, os.Symlink("old", directory+"/link"))
	Check(t, ToFile(directory+"/link", writing("new", nil)))
	equal(t, string(Got(os.ReadFile(old))), "new")
}

func TestOutputNeverReplacesATrace(t *testing.T) {
	path := synthetic.Sample(t, "x")
	before := Got(os.ReadFile(path))
	Check(t, errors.Join(os.Symlink(path, path+".soft"), os.Link(path, path+".hard")))
	for _, name := range []string{path, path + ".soft", path + ".hard"} {
		Fails(t, ToFile(name, writing("x", nil)), nil, "it is a trace")
		equal(t, bytes.Equal(Got(os.ReadFile(name)), before), true)
	}
}

func TestInterruptedOutputLeavesNothing(t *testing.T) {
	if IsChild() {
		Check(t, ToFile(os.Getenv("OUT"), func(io.Writer) error {
			Check(t, Got(os.FindProcess(os.Getpid())).Signal(syscall.SIGTERM))
			time.Sleep(time.Minute)
			return nil
		}))
	}
	directory := t.TempDir()
	equal(t, Run(t, Child(t, "OUT="+directory+"/out")).Exit, 128+int(syscall.SIGTERM))
	equal(t, len(Got(os.ReadDir(directory))), 0)
}
