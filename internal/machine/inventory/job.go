package inventory

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Job says what a probe loads: some drivers, or a layer, or a loader.
type Job struct {
	Drivers       []string
	Layer, Loader string
	Depth         Depth
	// Host is the program that the probe imitates while it does so, or nil.
	Host *Host
	// Variables are added to the probe's environment.
	Variables []string
}

// Host describes a Linux program. A probe imitates it by loading its libraries first, and by using its search paths.
// The libraries' constructors run, but nothing of the program itself does.
type Host struct {
	// MuslLinker is the path of the program's dynamic linker if that is musl's, and otherwise "".
	MuslLinker     string
	Needed         []string
	RPath, RunPath []string
}

// Depth says how far a probe goes with its drivers.
type Depth int

// The depths.
const (
	ListDevices     Depth = iota // get the names and sizes of platforms and devices
	DescribeDevices              // also get every attribute and image format
	RunKernels                   // list the devices, and run a test kernel on each
)

// String names the job in progress messages.
func (j Job) String() string {
	var names []string
	for _, library := range j.Drivers {
		names = append(names, filepath.Base(library))
	}
	return cmp.Or(strings.Join(names, " with "), j.Layer, j.Loader, "the program")
}

// request is what a probe reads from its standard input.
type request struct {
	Job
	Pipe uintptr // the file descriptor or handle to which it writes Observations
}

// Observation is what a probe has found so far. The probe sends all of it before each step, since any step may kill it.
type Observation struct {
	// Step completes "crashed while ...", as "loading" does.
	Step      string
	Finished  bool
	Platforms []Platform
	Skips     []Skip
	// Faults are defects that did not stop a driver from loading.
	Faults []string
	// HostErrors are the dynamic linker's messages for those libraries of the Host that did not load.
	HostErrors []string
	// LoaderVersion is the version that a loader reports, and LoaderError is the error of its clGetPlatformIDs.
	LoaderVersion, LoaderError string
}

// Skip is a reason why a library cannot be used.
type Skip struct {
	Reason string
	// LoadError is the dynamic linker's message if the library could not be loaded, and otherwise "".
	LoadError string
	// NoPlatform is set for a driver that works, but has no platform on this machine.
	NoPlatform bool
}

func (o *Observation) cannotLoad(message string) {
	o.Skips = append(o.Skips, Skip{Reason: "cannot load it: " + message, LoadError: message})
}

// Outcome is a probe's last Observation, and how its process ended.
type Outcome struct {
	Observation
	// Ending describes a crash or a hang, as in "crashed with SIGSEGV". It is "" if the probe ended normally.
	Ending string
	Hung   bool
	// Output is the end of what the probe wrote to its standard output and error.
	Output string
}

// EndingAndStep returns a phrase such as "crashed with SIGSEGV while loading".
func (o *Outcome) EndingAndStep() string { return o.Ending + " while " + o.Step }
