package tracer

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// Process is a process that recorded calls. After exec it counts as a new one.
type Process struct {
	PID       int
	Host      string
	Rank      int // in an MPI job, or else -1
	Command   []string
	Platforms []*Platform
	// Loader is the libOpenCL that its calls went through, if there was one and it is known.
	Loader string
	// Parent is the process that it was forked from, if that had already used OpenCL.
	Parent *Process

	model     *model.Process
	platforms map[*model.Platform]*Platform
}

// DeviceOf returns the device that a handle stands for so far: a device, a sub-device's root, or a queue's.
// It is nil if that is not known.
func (p *Process) DeviceOf(handle uint64) *Device {
	if p.model == nil {
		return nil
	}
	return (*Device)(p.model.DeviceOf(handle))
}

// Platform is a platform that a process had open.
type Platform struct {
	Handle                 uint64
	Name, Version, Library string
	Devices                []*Device

	model *model.Platform
}

// Lacks reports whether the platform is known to lack an entry point of the dispatch table, given by its C name.
func (p *Platform) Lacks(function string) bool {
	id, known := api.Find(function)
	return known && p.model != nil && p.model.Lacks(id)
}

// Device is a device of such a platform.
type Device struct {
	Handle        uint64
	Name          string
	Type          string // GPU, CPU, accelerator or custom
	DriverVersion string
	Discrete      bool // it is a GPU with memory of its own
}

// Run is a command that cleat trace has run to its end.
type Run struct {
	Command []string
	Attach  string // preload, layer or icd
	Status  int    // its exit status, or 128 plus Signal
	Signal  int    // that ended it, or 0
	// If no call was seen, Reason is the likely one, and Fix is what to try.
	Reason, Fix string
}

// update copies what the model has learnt about the process. A trace that is followed can add platforms and devices.
func (p *Process) update() {
	from := p.model
	p.PID, p.Host, p.Rank, p.Command, p.Loader = from.PID, from.Host, from.Rank, from.Command, from.Loader
	for _, m := range from.Platforms {
		platform := p.platforms[m]
		if platform == nil {
			platform = &Platform{Handle: m.Handle, Name: m.Name, Version: m.Version, Library: m.Library, model: m}
			p.platforms[m] = platform
			p.Platforms = append(p.Platforms, platform)
		}
		for i := len(platform.Devices); i < len(m.Devices); i++ {
			platform.Devices = append(platform.Devices, (*Device)(m.Devices[i]))
		}
	}
}
