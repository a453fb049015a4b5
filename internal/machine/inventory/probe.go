package inventory

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/machine/child"
	"github.com/cleat-cl/cleat/loader"
)

// probe is the state of a child process. No other code in this package loads foreign libraries.
type probe struct {
	request
	Observation
	parent *gob.Encoder
	loaded []ccall.Library
}

// Serve makes this process a probe: it does the job on its standard input, and exits.
// It returns only if there is no job.
func Serve() error {
	pr := new(probe)
	if err := gob.NewDecoder(os.Stdin).Decode(&pr.request); err != nil {
		return fmt.Errorf("this command serves cleat doctor and cleat info, so run one of those: %w", err)
	}
	runtime.LockOSThread()
	pr.parent = gob.NewEncoder(os.NewFile(pr.Pipe, "pipe"))
	child.Prepare(pr.Pipe)
	if pr.Host != nil {
		pr.loadHostLibraries()
	}
	switch {
	case pr.Loader != "":
		pr.askLoader()
	case pr.Layer != "":
		pr.askLayer()
	case pr.Drivers != nil:
		pr.askDrivers()
	}
	pr.Finished = true
	pr.step("exiting")
	exitLikeC(pr.loaded)
	return nil
}

// step tells the parent what the probe is about to do, and all that it has found so far.
func (pr *probe) step(format string, args ...any) {
	pr.Step = fmt.Sprintf(format, args...)
	if pr.parent.Encode(&pr.Observation) != nil {
		os.Exit(1) // the parent has gone
	}
}

// load opens a library as a step of its own, so that a crash in a constructor is told apart from one in an OpenCL call.
func (pr *probe) load(name string) (ccall.Library, bool) {
	if len(pr.Drivers) > 1 {
		pr.step("loading %s", name)
	} else {
		pr.step("loading")
	}
	open := ccall.OpenLibrary
	if pr.Host != nil {
		open = pr.Host.open
	}
	library, err := open(name)
	if err != nil {
		pr.cannotLoad(err.Error())
		return 0, false
	}
	pr.loaded = append(pr.loaded, library)
	return library, true
}

func (pr *probe) noteFaults(drivers []*icd.Driver) {
	for _, d := range drivers {
		pr.Faults = append(pr.Faults, d.Warnings...)
		if d.Err != nil && !errors.Is(d.Err, icd.ErrDuplicate) {
			pr.Skips = append(pr.Skips, Skip{Reason: d.Err.Error(), NoPlatform: errors.Is(d.Err, icd.ErrNoPlatform)})
		}
	}
}

func (pr *probe) askLayer() {
	if _, ok := pr.load(pr.Layer); !ok {
		return
	}
	pr.step("starting as a layer")
	set := icd.Find()
	set.Drivers, set.Layers = nil, []*icd.Driver{{Library: pr.Layer}}
	set.Open()
	pr.noteFaults(set.Layers)
}

func (pr *probe) askDrivers() {
	for _, name := range pr.Drivers {
		if _, ok := pr.load(name); !ok {
			return
		}
	}
	pr.step("listing platforms and devices")
	// Platform.Index needs the driver's own order. PlatformsOf sorts the platforms later.
	_ = os.Setenv("OCL_ICD_PLATFORM_SORT", "none")
	_ = loader.Open(pr.Drivers...) // noteFaults takes each driver's own error
	pr.noteFaults(loader.Drivers().Drivers)

	// Everything is listed before anything is examined, so that a crash leaves the whole list on record.
	var devices [][]*cl.Device
	for i, p := range cl.Platforms() {
		platform := Platform{Name: p.Name(), Version: p.Version(), Library: loader.Drivers().Platforms[i].Driver.Path, Index: i}
		list, err := p.Devices()
		if err != nil {
			platform.Error = err.Error()
		}
		for _, d := range list {
			platform.Devices = append(platform.Devices, Device{Name: d.Name(), Type: d.Type().String(), Version: d.Version(),
				DriverVersion: d.DriverVersion(), ComputeUnits: d.ComputeUnits(), Memory: d.Memory()})
		}
		pr.Platforms, devices = append(pr.Platforms, platform), append(devices, list)
	}
	if pr.Depth == ListDevices {
		return
	}
	for i, p := range cl.Platforms() {
		if pr.Depth == DescribeDevices {
			pr.step("describing the platform %s", p.Name())
			pr.Platforms[i].Attributes = attributesOf(api.Platform, uintptr(p.Handle()))
		}
		for j, d := range devices[i] {
			pr.examine(d, &pr.Platforms[i].Devices[j])
		}
	}
}
