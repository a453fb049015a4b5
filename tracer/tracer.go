// Package tracer records the OpenCL calls that a program makes through packages cl and loader,
// and reads traces back.
//
// Setting CLEAT_TRACE=FILE records such a program with no change to its code.
//
// A call is in the file before the driver sees it, so the trace is whole however the program ends,
// and a call that was in the driver when it died is marked as in flight.
package tracer

import (
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/invoke"
)

// Option changes what [Start] records.
type Option func(*options)

type options struct{ invoke.Options }

// DeviceTime records when each command ran on its device, or with every above 1, one in so many of the commands that are alike.
// It applies to the queues that are made during the recording. These queues keep profiling enabled.
// Until [Stop], queries report the properties that the program asked for.
func DeviceTime(every int) Option {
	return func(o *options) { o.Every = uint32(min(max(every, 1), timing.MaxEvery)) }
}

// Sync waits after each enqueue to a queue that is made during the recording, so that a report can tell which launch faulted on the device.
func Sync() Option { return func(o *options) { o.Sync = true } }

// Capture adds the program's data to the trace: all that it gives to the driver, and all that it reads back.
// cleat replay can then run the trace without the program. Start the recording before making any OpenCL object.
func Capture() Option { return func(o *options) { o.Capturer = new(capture.Capturer) } }

// Stacks records the whole stack of each enqueue, wait, creation and build. A call that fails has its stack in any case.
func Stacks() Option { return func(o *options) { o.Stacks = true } }

// Start begins to record to a file that, except on Windows, only the user may read. In the name, %h stands for the host,
// %p for the process and %% for a percent sign.
//
// An earlier trace in the file is replaced, unless another process is still recording it: then this
// one adds to it. Any other file is left alone. Start fails if the program has already started a recording and not stopped it.
//
// Under cleat trace or CLEAT_TRACE, the calls go to both traces. If that outer recording
// times commands or waits for them, its settings apply to both, in place of the options.
func Start(name string, with ...Option) error {
	var o options
	for _, option := range with {
		option(&o)
	}
	return invoke.Start(name, o.Options)
}

// Stop ends the recording that [Start] began, if there is one, and shrinks the file. The trace is readable without it, and whatever it returns.
//
// If the program has never started a recording, Stop ends the one that CLEAT_TRACE began. It never ends that of cleat trace.
func Stop() error { return invoke.Stop() }
