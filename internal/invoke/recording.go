package invoke

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cleat-cl/cleat/internal/base/environ"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

// A process has up to two recordings: the one that CLEAT_TRACE asks for, as under cleat trace, and the program's own.
// While it has both, the first is called the outer one, and the recorder of the second writes each call to both traces.

// recorder is a recording in progress.
type recorder struct {
	*lanes
	collector           *collect.Collector // nil if the program has named the outer recording's trace as its own
	outer               *recorder          // or nil
	frames              sync.Map           // see describeFrame
	stacks              keySet
	stopWatching        func()        // ends the watch for hangs
	stopping, collected chan struct{} // nil unless the recording has asked for the tracker: see collectMeanwhile
}

var (
	// current records the calls that begin now, or is nil.
	current atomic.Pointer[recorder]
	// single is current if that writes one trace, and otherwise nil. The shortcut past the pipeline can write no more.
	single atomic.Pointer[recorder]

	// These change under the lock changes.
	fromEnvironment *recorder
	stopSparesIt    bool // Stop leaves fromEnvironment running
)

// Options say what a recording holds beyond the calls.
type Options struct {
	Every        uint32 // one command in so many is timed, or none
	Sync, Stacks bool
	Capturer     *capture.Capturer // nil unless the trace is to hold data
}

// Start begins the program's own recording.
func Start(name string, options Options) error {
	StartFromEnvironment()
	changes.Lock()
	defer changes.Unlock()
	if r := current.Load(); r != fromEnvironment {
		return fmt.Errorf("already recording to %q: stop that first", r.file.Name())
	}
	_, err := start(name, record.Replace, options)
	stopSparesIt = stopSparesIt || err == nil
	return err
}

func start(name string, mode record.Mode, options Options) (*recorder, error) {
	tracker, capturer := &timing.Tracker{Every: options.Every, Sync: options.Sync, Spans: &engine.Spans}, options.Capturer
	if tracker.Active() {
		tracker.Peer = ccall.Preloaded(timing.CollectSymbol)
	}
	r := &recorder{lanes: &lanes{closed: make(chan struct{})}, outer: current.Load()}
	if err := r.open(name, mode); err != nil {
		return nil, err
	}
	r.allStacks = options.Stacks || r.outer != nil && r.outer.allStacks
	// One tracker must follow a queue from its creation on, so that of the outer recording serves both.
	if r.outer != nil && r.outer.tracker != nil {
		r.tracker = r.outer.tracker
	} else if tracker.Active() {
		r.tracker = tracker
	}
	if capturer != nil && !r.borrowed {
		r.file.BeginCapture()
		r.capturer = capturer
	}
	if r.outer != nil && r.outer.capturer != nil { // it knows the mappings and the pending transfers
		r.capturer = r.outer.capturer
	}
	// A call that is in flight at Stop still writes its return, so the mappings outlive it.
	runtime.AddCleanup(r, (*lanes).close, r.lanes)
	r.stopWatching = r.watchForHangs()
	makeCurrent(r)
	if tracker.Active() {
		r.stopping, r.collected = make(chan struct{}), make(chan struct{})
		go r.collectMeanwhile()
	}
	return r, nil
}

// open sets the recorder's files and its collector.
func (r *recorder) open(name string, mode record.Mode) error {
	collector, err := collect.Start(name, mode)
	if err != nil {
		return err
	}
	if r.outer != nil && r.outer.file.Same(collector.File()) {
		r.file, r.borrowed = r.outer.file, true
		_ = collector.Finish() // it has done nothing, and the losses that it reports are the outer recording's
		return nil
	}
	// Locks tell openings of a file apart, so the collector and the writers each need their own.
	file, err := collect.OpenForWriting(collector.Name(), record.Join)
	if err != nil {
		return errors.Join(err, collector.Finish())
	}
	file.Help, file.IsGo = collector.Help, true
	file.Announce(0)
	for number := range rules.Platforms.Len() {
		file.WritePlatform(rules.Platforms.Numbered(number + 1))
	}
	for _, failure := range driverFailures {
		failure.write(file)
	}
	if r.file, r.collector = file, collector; r.outer != nil {
		r.outerFile = r.outer.file
	}
	return nil
}

// makeCurrent sends the calls that begin from now on to a recorder, which may be nil.
func makeCurrent(r *recorder) {
	current.Store(r)
	var wanted pipeline.Steps
	if r != nil {
		wanted = recordingSteps
	}
	if r != nil && r.tracker != nil {
		wanted |= pipeline.Timing
	}
	if r != nil && r.allStacks {
		wanted |= pipeline.Stack
	}
	if r != nil && r.capturer != nil {
		wanted |= pipeline.Capture
	}
	if r != nil && r.outerFile == nil {
		single.Store(r)
	} else {
		single.Store(nil)
	}
	replan(wanted, recordingSteps|pipeline.Stack|pipeline.Timing|pipeline.Capture)
}

// Stop ends the program's own recording. In a program that has never had one, it ends
// the recording that CLEAT_TRACE began, unless that belongs to a cleat trace which runs the program.
func Stop() error {
	changes.Lock()
	defer changes.Unlock()
	r := current.Load()
	if r == nil || r == fromEnvironment && stopSparesIt {
		return nil
	}
	if r == fromEnvironment {
		fromEnvironment = nil
	}
	closed := r.closed
	err := r.stop()
	if runtime.GOOS == "windows" { // where the uncompressed file stays until it is unmapped
		runtime.GC()
		select {
		case <-closed:
		case <-time.After(100 * time.Millisecond): // a call is still in flight
		}
	}
	return err
}

func (r *recorder) stop() error {
	defer runtime.KeepAlive(r)
	makeCurrent(r.outer)
	if r.stopping != nil {
		close(r.stopping)
		<-r.collected
	}
	r.stopWatching()
	if r.borrowed {
		return nil
	}
	r.file.Leave()
	return r.collector.Finish()
}

var environmentOnce sync.Once

func setting(variable string) []byte { return []byte(os.Getenv(variable)) }

// StartFromEnvironment obeys CLEAT_TRACE and the variables that go with it, the first time that it is called.
func StartFromEnvironment() {
	environmentOnce.Do(func() {
		if timing.Flag(setting(timing.CheckVariable)) {
			changes.Lock()
			rules.Strict = true
			replan(pipeline.Lifetimes|pipeline.HostRange, 0)
			changes.Unlock()
		}
		name := os.Getenv(record.FileVariable)
		if name == "" {
			return
		} else if environ.Privileged() {
			fmt.Fprintf(os.Stderr, "cleat: %s is ignored, because the program has raised privileges: run it without them\n", record.FileVariable)
			return
		}
		mode := record.JoinRun
		if environ.Get(record.AppendVariable) != "" {
			mode = record.Join
		}
		options := Options{Every: timing.Rate(setting(timing.TimeVariable)), Sync: timing.Flag(setting(timing.SyncVariable)), Stacks: timing.Flag(setting(record.StacksVariable))}
		if wanted := setting(capture.Variable); timing.Flag(wanted) {
			options.Capturer = &capture.Capturer{FromSource: capture.WantsSource(wanted)}
		}
		changes.Lock()
		defer changes.Unlock()
		r, err := start(name, mode, options)
		if err != nil {
			fmt.Fprintf(os.Stderr, "cleat: %s is ignored: %v\n", record.FileVariable, err)
			return
		}
		fromEnvironment, stopSparesIt = r, mode == record.Join && !r.collector.Collects()
	})
}
