package collect_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/testing/counting"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

func sizeOf(path string) int64 { return Got(os.Stat(path)).Size() }

// begin starts a trace as cleat trace does, and has a process write some calls to it.
func begin(t *testing.T, path string, plan collect.Plan) (*collect.Collector, *counting.Writer) {
	c := Got(collect.StartAs(collect.Literal(path), plan))
	w := counting.Join(t, c.Name())
	w.Write(1000)
	return c, w
}

func wantOnly(t *testing.T, directory string, files int) {
	t.Helper()
	if entries := Got(os.ReadDir(directory)); len(entries) != files {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestTraceIsReadThroughItsNameWhileItIsRecorded(t *testing.T) {
	path := counting.NewPath(t)
	c, w := begin(t, path, collect.Plan{})
	counting.Want(t, path, w.Calls)

	renamed := counting.NewPath(t)
	Check(t, os.Rename(path, renamed))
	counting.Want(t, renamed, w.Calls)

	w.Write(3 * counting.PerRing)
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, path, w.Calls)
	wantOnly(t, filepath.Dir(path), 1)
	if size := sizeOf(path); size > 8*int64(w.Calls) {
		t.Errorf("%d calls take %d bytes", w.Calls, size)
	}
}

func TestTraceOfAKilledCleatMovesWithItsDirectory(t *testing.T) {
	path, copied := counting.NewPath(t), t.TempDir()
	c, w := begin(t, path, collect.Plan{})
	Check(t, os.CopyFS(copied, os.DirFS(filepath.Dir(path))))
	w.Exit()
	Check(t, c.Finish())
	left := filepath.Join(copied, "t")
	counting.Want(t, left, 1000)

	alone := Write(t, t.TempDir(), "t", string(Got(os.ReadFile(left))))
	_, r := counting.Read(t, alone)
	Contains(t, strings.Join(r.Warnings(), ""), "has not been finished", record.LivePath(path))

	// The next run takes over the name, and leaves nothing of the old one.
	c, w = begin(t, left, collect.Plan{})
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, left, 1000)
	wantOnly(t, copied, 1)
}

func TestFileThatTakesTheNameIsLeftAlone(t *testing.T) {
	for name, put := range map[string]func(path string) error{
		"overwritten": func(path string) error { return os.WriteFile(path, []byte("years of work"), 0o600) },
		"directory":   func(path string) error { Check(t, os.Remove(path)); return os.Mkdir(path, 0o700) },
		"FIFO":        func(path string) error { Check(t, os.Remove(path)); return syscall.Mkfifo(path, 0o600) },
	} {
		path := counting.NewPath(t)
		c, w := begin(t, path, collect.Plan{})
		Check(t, put(path))
		before := Got(os.Stat(path))
		w.Exit()
		err := c.Finish()
		Fails(t, err, nil, "left alone", c.Destination())
		counting.Want(t, c.Destination(), w.Calls)
		if after := Got(os.Stat(path)); !os.SameFile(before, after) || after.Size() != before.Size() {
			t.Errorf("%s: the file has changed", name)
		}
		wantOnly(t, filepath.Dir(path), 2)
	}
}

func TestTraceArrivesEvenIfItsLiveFileIsRemoved(t *testing.T) {
	path := counting.NewPath(t)
	c, w := begin(t, path, collect.Plan{})
	Check(t, os.Remove(c.Path()))
	w.Write(1000)
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, path, w.Calls)
}

func TestLinkStaysALink(t *testing.T) {
	link, target := counting.NewPath(t), counting.NewPath(t)
	Check(t, os.Symlink(target, link))
	c, w := begin(t, link, collect.Plan{})
	counting.Want(t, link, w.Calls)
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, target, w.Calls)
	wantOnly(t, filepath.Dir(target), 1)
}

func TestNameThatLeavesNoRoomForALiveFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	c, w := begin(t, path, collect.Plan{})
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, path, w.Calls)
}

func TestProcessesThatOutliveTheCollectorGoOnRecording(t *testing.T) {
	path := counting.NewPath(t)
	c, w := begin(t, path, collect.Plan{})
	Check(t, c.Finish())
	soFar := Got(os.ReadFile(path))
	w.Write(2 * counting.PerRing)
	late := counting.Join(t, path)
	late.Write(10)
	counting.Want(t, path, w.Calls+late.Calls)

	Check(t, os.Remove(c.Path()))
	if calls, r := counting.Read(t, Write(t, t.TempDir(), "t", string(soFar))); calls != 1000 || len(r.Warnings()) != 1 {
		t.Errorf("a copy has %d calls; %q", calls, r.Warnings())
	}
}

func TestLastCollectorToLeaveFinishesTheTrace(t *testing.T) {
	for range 10 {
		path := counting.NewPath(t)
		var all sync.WaitGroup
		var begun sync.WaitGroup
		begun.Add(3)
		for range 3 {
			all.Go(func() {
				c, w := begin(t, path, collect.Plan{})
				begun.Done()
				begun.Wait()
				w.Exit()
				if err := c.Finish(); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		counting.Want(t, path, 3000)
		wantOnly(t, filepath.Dir(path), 1)
	}
}

func TestScratchIsLeftEmpty(t *testing.T) {
	path, scratch := counting.NewPath(t), t.TempDir()
	c, w := begin(t, path, collect.Plan{Scratch: scratch})
	_, err := collect.StartAs(path, collect.Plan{Scratch: scratch})
	Fails(t, err, nil, "another process is recording")
	Check(t, c.Save())
	counting.Want(t, path, 1000)
	w.Write(1000)
	w.Exit()
	Check(t, c.Finish())
	counting.Want(t, path, 2000)
	wantOnly(t, scratch, 0)
}

// A Go program is its own collector, so damage must not make the collector crash or spin.
func TestCollectorSurvivesAnyDamage(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for round := range 40 {
		path := counting.NewPath(t)
		c := Got(collect.Start(path, record.Replace))
		w := counting.Join(t, path)
		w.File.Help = c.Help
		w.Write(counting.PerRing / uint64(1+round%3*4))
		file := Got(os.OpenFile(path, os.O_WRONLY, 0))
		at := int64(random.Uint64()%uint64(sizeOf(path))) >> (round % 5 * 4)
		if round%2 == 0 {
			Check(t, file.Truncate(at))
		} else {
			noise := make([]byte, 8<<(round/2))
			Got(random.Read(noise))
			Got(file.WriteAt(noise, at))
		}
		Check(t, file.Close())
		w.Write(counting.PerRing)
		w.Exit()
		if err := c.Finish(); round%2 == 0 {
			Fails(t, err, nil, "cut or overwritten")
		}
	}
}

func TestMaxSizeKeepsTheNewestCallsAndCountsTheRest(t *testing.T) {
	const writers, each = 3, 500_000
	for _, limit := range []int64{collect.MinSize, 1 << 20} {
		path := counting.NewPath(t)
		c := Got(collect.StartAs(path, collect.Plan{MaxSize: limit}))
		var all sync.WaitGroup
		for range writers {
			w := counting.Join(t, path)
			all.Go(func() {
				w.Write(each)
				w.Exit()
			})
		}
		all.Wait()
		if size := sizeOf(c.Path()); size > 2*limit+writers*2_500_000 { // the rings
			t.Errorf("the file has %d bytes while it is recorded", size)
		}
		Check(t, c.Finish())
		var newest uint64
		counting.Each(t, path, func(c *tracefile.Call) { newest = c.Args[0] })
		calls, r := counting.Read(t, path)
		if size := sizeOf(path); size > limit || size < limit/2 || newest != each-1 || calls+r.Trimmed() != writers*each || r.Dropped() != r.Trimmed() {
			t.Errorf("%d bytes of %d hold %d calls up to number %d, and %d were trimmed", size, limit, calls, newest, r.Trimmed())
		}
	}
}

func TestMaxSizeKeepsACallThatHangsEarly(t *testing.T) {
	path := counting.NewPath(t)
	c, hung := begin(t, path, collect.Plan{MaxSize: 100_000})
	hung.Begin(api.Finish)
	hung.Exit()
	busy := counting.Join(t, path)
	busy.Write(200_000)
	busy.Exit()
	Check(t, c.Finish())
	var inFlight []api.ID
	r := counting.Each(t, path, func(c *tracefile.Call) {
		if !c.Returned {
			inFlight = append(inFlight, c.Func)
		}
	})
	if r.Trimmed() == 0 || len(inFlight) != 1 || inFlight[0] != api.Finish {
		t.Errorf("%d calls were trimmed, and %v are in flight", r.Trimmed(), inFlight)
	}
}
