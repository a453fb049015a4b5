// Package tracer records the OpenCL calls that a program makes through packages cl and loader,
// and reads traces back.
//
// Setting CLEAT_TRACE=FILE records such a program with no change to its code.
//
// A call is in the file before the driver sees it, so the trace is whole however the program ends,
// and a call that was in the driver when it died is marked as in flight.
package tracer

import (
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// Option changes what [Start] records.
type Option func(*options)

type options struct {
	every int
	sync  bool
}

// DeviceTime records when each command ran on its device, or with every above 1, one in so many of the commands that are alike.
// It reaches the queues that are made during the recording. They profile for good, though that is hidden until [Stop].
func DeviceTime(every int) Option {
	return func(o *options) { o.every = min(max(every, 1), timing.MaxEvery) }
}

// Sync waits after each enqueue to such a queue, so that a report can pin a fault of the device on one launch.
func Sync() Option { return func(o *options) { o.sync = true } }

// Start begins to record to a file that, except on Windows, only the user may read. In the name, %h stands for the host,
// %p for the process and %% for a percent sign.
//
// An earlier trace in the file is replaced, unless another process is still recording it: then this
// one adds to it. Any other file is left alone. A process makes one recording at a time.
func Start(name string, with ...Option) error {
	var o options
	for _, option := range with {
		option(&o)
	}
	invoke.StartFromEnvironment()
	return invoke.Start(name, record.Replace, &timing.Tracker{Every: uint32(o.every), Sync: o.sync})
}

// Stop ends the recording that [Start] or CLEAT_TRACE began, if there is one, and shrinks the file.
// The trace is readable without it, and whatever it returns.
func Stop() error { return invoke.Stop() }
