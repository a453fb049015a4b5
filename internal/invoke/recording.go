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
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

// recorder is a recording in progress.
type recorder struct {
	*lanes
	collector           *collect.Collector
	frames              sync.Map      // see describeFrame
	stopping, collected chan struct{} // see collectMeanwhile
}

var current atomic.Pointer[recorder]

// Start begins to record every call. The tracker says whether to time commands or wait for them, and serves only this recording.
func Start(name string, mode record.Mode, tracker *timing.Tracker) error {
	changes.Lock()
	defer changes.Unlock()
	if r := current.Load(); r != nil {
		return fmt.Errorf("already recording to %q: stop that first", r.collector.Path())
	}
	collector, err := collect.Start(name, mode)
	if err != nil {
		return err
	}
	// Locks tell openings of a file apart, so the collector and the writers each need their own.
	file, err := collect.OpenForWriting(collect.Literal(collector.Path()), record.Join)
	if err != nil {
		return errors.Join(err, collector.Finish())
	}
	file.Help = collector.Help
	file.Announce(0)
	for number := range rules.Platforms.Len() {
		file.WritePlatform(rules.Platforms.Numbered(number + 1))
	}
	for _, failure := range driverFailures {
		failure.write(file)
	}
	r := &recorder{lanes: &lanes{file: file, closed: make(chan struct{})}, collector: collector}
	if tracker.Active() {
		r.tracker = tracker
	}
	// A call that is in flight at Stop still writes its return, so the mappings outlive it.
	runtime.AddCleanup(r, (*lanes).close, r.lanes)
	current.Store(r)
	replan(recordingSteps, 0)
	if r.tracker != nil {
		r.stopping, r.collected = make(chan struct{}), make(chan struct{})
		replan(pipeline.Timing, 0)
		go r.collectMeanwhile()
	}
	return nil
}

// Stop ends the recording, if there is one.
func Stop() error {
	changes.Lock()
	defer changes.Unlock()
	r := current.Swap(nil)
	if r == nil {
		return nil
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
	replan(0, recordingSteps|pipeline.Timing)
	if r.tracker != nil {
		close(r.stopping)
		<-r.collected
	}
	r.file.Leave()
	defer runtime.KeepAlive(r)
	return r.collector.Finish()
}

var environmentOnce sync.Once

// StartFromEnvironment obeys CLEAT_TRACE and the variables that go with it, the first time that it is called.
func StartFromEnvironment() {
	environmentOnce.Do(func() {
		if timing.Flag([]byte(os.Getenv(timing.CheckVariable))) {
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
		if err := Start(name, mode, &timing.Tracker{Every: timing.Rate([]byte(os.Getenv(timing.TimeVariable))), Sync: timing.Flag([]byte(os.Getenv(timing.SyncVariable)))}); err != nil {
			fmt.Fprintf(os.Stderr, "cleat: %s is ignored: %v\n", record.FileVariable, err)
		}
	})
}
