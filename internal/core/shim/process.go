//go:build linux

package shim

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// The library has no constructor. A process is set up by its first call, and a forked child again by its own first call.

var (
	pipe     pipeline.Pipeline
	checker  check.Checker
	tracker  timing.Tracker
	capturer capture.Capturer
)

// generation tells a process from the one that it was forked from. It is 0 until the process has been set up.
// It has a page to itself, which the kernel zeroes in a child, because _Fork and clone run no fork handlers.
type generation = atomic.Uint32

const settingUp = ^uint32(0)

var (
	generationPage atomic.Uintptr
	lastGeneration uint32
)

// setUpProcess returns the process's generation, or nil if there is no memory. The caller has blocked signals.
func setUpProcess() *generation {
	if generationPage.Load() == 0 {
		page := bare.Allocate(bare.PageSize)
		if page == 0 {
			return nil
		}
		_, _, _ = syscall.RawSyscall6(unix.SYS_MADVISE, page, bare.PageSize, unix.MADV_WIPEONFORK, 0, 0, 0)
		generationPage.CompareAndSwap(0, page)
	}
	current := api.Pointer[generation](generationPage.Load())
	if current.CompareAndSwap(0, settingUp) {
		if lastGeneration == 0 {
			configure()
		} else {
			leaveParent()
		}
		lastGeneration++
		current.Store(lastGeneration)
	}
	for current.Load() == settingUp {
		bare.Yield()
	}
	return current
}

// forked is the fork handler, for kernels and emulators that lack MADV_WIPEONFORK.
func forked() { api.Pointer[generation](generationPage.Load()).Store(0) }

// configure opens the trace and plans the pipeline.
func configure() {
	callC(Libc.KeyCreate, uintptr(unsafe.Pointer(&threadKey)), stubAddress(threadExitStub), 0, 0, 0)
	atFork := Libc.RegisterAtFork
	if atFork == 0 {
		atFork = Libc.AtFork
	}
	callC(atFork, 0, 0, stubAddress(forkStub), 0, 0)

	checker.Strict = timing.Flag(getenv(timing.CheckVariable + "\x00"))
	tracker.Every = timing.Rate(getenv(timing.TimeVariable + "\x00"))
	tracker.Sync = timing.Flag(getenv(timing.SyncVariable + "\x00"))
	pipe.Checker, pipe.Defaults, pipe.Discover = &checker, defaultPlatforms, discover
	tracker.AdoptsQueues, pipe.Unwind = true, stackOf
	pipe.ChosenDevice, pipe.WildPointers, pipe.NeverForgets = Config.Choice.Device, true, true

	var steps pipeline.Steps
	if openTrace(); trace != nil {
		steps |= pipeline.Record
	}
	if readsPython = trace != nil && timing.Flag(getenv(record.StacksVariable+"\x00")); readsPython {
		steps |= pipeline.Stack
	}
	if trace != nil && tracker.Active() {
		steps |= pipeline.Timing
	}
	if trace != nil && trace.Captures() {
		steps |= pipeline.Capture
	}
	if configureStaging() {
		steps |= pipeline.Staging
	}
	if checker.Strict {
		steps |= pipeline.Lifetimes | pipeline.Owners | pipeline.HostRange | pipeline.CountObjects
	}
	if Config.Attach == Loader {
		steps |= pipeline.Routing | pipeline.CountObjects
	}
	if Config.Choice.Made {
		steps |= pipeline.DefaultPlatform | pipeline.Choice
	}
	pipe.Plan(steps)
}

// leaveParent drops, in a forked child, what is still the parent's: its lanes, its events, and the locks of its other threads.
func leaveParent() {
	bare.AfterFork()
	idle, knownSites, knownFrames, written = nil, bare.Table{}, bare.Table{}, bare.Table{}
	tracker.Forget()
	capturer.Forget()
	forgetStaging()
	for i := range surveys {
		if surveys[i].Load() != surveyed {
			surveys[i].Store(0)
		}
	}
	if trace != nil {
		openTrace()
	}
}
