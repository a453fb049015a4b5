package tracer_test

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

func TestLimitOnFileSizeCountsTheLoss(t *testing.T) {
	const calls = 200_000
	if IsChild() {
		s := newSession(t)
		Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		for i := range uint64(calls) {
			s.set(t, i)
		}
		Fails(t, tracer.Stop(), nil, "lacks", "ulimit -f")
		return
	}
	result, path := traceChild(t, mock.New(t, mock.Config{}))
	kept := uint64(0)
	r := read(t, path, func(e *tracer.Event) {
		if e.Function == "clSetKernelArg" && e.Kind == tracer.Returned {
			kept++
		}
	})
	if result.Exit != 0 || kept == 0 || r.Dropped() == 0 || kept+r.Dropped() != calls || r.Warnings() != nil {
		t.Errorf("%d kept, %d dropped, %q; %s", kept, r.Dropped(), r.Warnings(), result)
	}
}

func TestGoProgramKeepsItsDescriptorsAndSurvivesACut(t *testing.T) {
	if !Alone(t, Only(t, mock.New(t, mock.Config{}).Path)...) {
		return
	}
	path := filepath.Join(t.TempDir(), "t")
	Check(t, syscall.Close(0))
	Check(t, tracer.Start(path))
	s := newSession(t)
	if fd := Got(syscall.Dup(1)); fd != 0 {
		t.Errorf("the lowest free descriptor is %d", fd)
	}
	Check(t, os.Truncate(path, 0))
	for i := range uint64(1000) {
		s.set(t, i)
	}
	Fails(t, tracer.Stop(), nil, "cut or overwritten")

	// Go still gets the faults that are the program's.
	defer func() {
		if recover() == nil {
			t.Error("no fault")
		}
	}()
	debug.SetPanicOnFault(true)
	empty := Got(os.Create(path))
	t.Log(Got(syscall.Mmap(int(empty.Fd()), 0, 1, syscall.PROT_READ, syscall.MAP_SHARED))[0])
}

func TestFIFOIsRefused(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	Check(t, syscall.Mkfifo(fifo, 0o600))
	_, err := tracer.Open(fifo)
	Fails(t, tracer.Start(fifo), nil, "not a regular file")
	Fails(t, err, nil, "not a regular file")
}
