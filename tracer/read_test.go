package tracer_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

var sample = flag.String("sample", "", "write testdata/NAME.trace, the sample of a new version of the format")

// A released sample is never rewritten: its text is what every later reader must find in it.
func TestReleasedTracesOpenWhole(t *testing.T) {
	transcript := func(path string) (text string) {
		readWhole(t, path, func(e *tracer.Event) {
			if text += e.Start.String() + " " + e.Duration.String() + " " + describe(e); e.Kind == tracer.Executed {
				text += fmt.Sprintf("  %+v on %s\n", e.Execution(), e.Device().Name)
			}
		})
		return text
	}
	if *sample != "" {
		useMock(t)
		path := filepath.Join(t.TempDir(), "t")
		Check(t, tracer.Start(path, tracer.DeviceTime(1)))
		newSession(t).work(t)
		live := Write(t, "testdata", *sample+"-rings.trace", string(Got(os.ReadFile(path))))
		Check(t, tracer.Stop())
		for _, trace := range []string{live, Write(t, "testdata", *sample+".trace", string(Got(os.ReadFile(path))))} {
			Write(t, ".", trace+".txt", transcript(trace))
		}
	}
	paths := Got(filepath.Glob("testdata/*.trace"))
	if len(paths) < 4 {
		t.Error("the samples are missing")
	}
	for _, path := range paths {
		if diff := cmp.Diff(string(Got(os.ReadFile(path+".txt"))), transcript(path)); diff != "" {
			t.Errorf("%s:\n%s", path, diff)
		}
	}
}

const countedCalls = 60_000

// counted returns a trace of calls whose values count up.
func counted(t testing.TB, calls uint64) []byte {
	useMock(t)
	s, path := newSession(t), start(t)
	for i := range calls {
		s.set(t, i)
	}
	Check(t, tracer.Stop())
	return Got(os.ReadFile(path))
}

func TestCutOrCorruptTraceKeepsItsReadablePart(t *testing.T) {
	whole := counted(t, countedCalls)
	directory, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	check := func(data []byte, least int, warning string) {
		t.Helper()
		n, next := 0, uint64(0)
		r := read(t, Write(t, directory, "t", string(data)), func(e *tracer.Event) {
			value := e.Arg("arg_value").Uint()
			if value < next || value >= countedCalls || e.Kind != tracer.Returned {
				t.Fatalf("a call was invented: %s", describe(e))
			}
			n, next = n+1, value+1
		})
		if warnings := strings.Join(r.Warnings(), "\n"); n < least || n < countedCalls && !strings.Contains(warnings, warning) {
			t.Errorf("%d calls are left, want %d; warnings: %q", n, least, warnings)
		}
	}
	for range 20 {
		at := 200 + random.IntN(len(whole)-200)
		check(whole[:at], countedCalls*at/len(whole)-countedCalls/4, "cut short")
		damaged := bytes.Clone(whole)
		damaged[at] ^= 1 << random.IntN(8)
		check(damaged, countedCalls*3/4, "corrupt")
		clear(damaged[at:min(at+4096, len(damaged))])
		check(damaged, countedCalls/2, "corrupt")
	}
}

func TestCutAtEveryByteGivesWhatPrecedesIt(t *testing.T) {
	const calls, header = 500, 128
	whole, before, steps := counted(t, calls), uint64(calls), 0
	path := Write(t, t.TempDir(), "t", string(whole))
	for size := len(whole) - 1; size >= header; size-- {
		Check(t, os.Truncate(path, int64(size)))
		n := uint64(0)
		r := read(t, path, func(e *tracer.Event) {
			if n++; e.Arg("arg_value").Uint() != n-1 || e.Kind != tracer.Returned {
				t.Fatalf("call %d is %s", n, describe(e))
			}
		})
		if warnings := r.Warnings(); n > before || len(warnings) != 1 || !strings.Contains(warnings[0], "cut short") {
			t.Fatalf("%d of %d bytes give %d calls, and %q", size, len(whole), n, warnings)
		}
		if n < before {
			before, steps = n, steps+1
		}
	}
	if steps < 5 {
		t.Errorf("the calls were lost in only %d steps", steps)
	}
}

func TestWhatIsNoTrace(t *testing.T) {
	whole := string(Got(os.ReadFile("testdata/v1.trace")))
	for content, want := range map[string]string{
		"":                             "empty",
		"hello":                        "not a cleat trace",
		whole[:40]:                     "cut short",
		whole[:8] + "\x63" + whole[9:]: "version 99",
	} {
		_, err := tracer.Open(Write(t, t.TempDir(), "t", content))
		Fails(t, err, nil, want)
	}
}

// Rings have no checksum, so damage to them reaches the decoder of arguments.
func FuzzReader(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, path := range Got(filepath.Glob("testdata/*.trace")) {
		whole := Got(os.ReadFile(path))
		used := bytes.TrimRight(whole, "\x00")
		for range 300 {
			data := bytes.Clone(used)
			for range 1 + random.IntN(30) {
				data[random.IntN(len(data))] = byte(random.IntN(256) >> random.IntN(8))
			}
			f.Add(data)
		}
	}
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := tracer.Open(Write(t, directory, "t", string(data)))
		if err != nil {
			return
		}
		for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
			Check(t, err)
			describe(e)
			for _, arg := range e.Args() {
				if strings.ContainsAny(arg.String(), "\n\x1b") {
					t.Errorf("%q is not safe for a terminal", arg)
				}
			}
		}
		Check(t, r.Close())

		source := Got(report.Open(directory + "/t"))
		s := Got(mistakes.Diagnose(source))
		if text := s.Text(true) + report.Compare(s, s).String(); strings.Contains(text, "\x1b") {
			t.Errorf("%q is not safe for a terminal", text)
		}
		Got(json.Marshal(s))
		Check(t, source.Close())
	})
}
