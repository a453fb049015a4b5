// Package device runs work on one OpenCL device, a command at a time. The driver is loaded in a child process, so that
// its crashes and hangs are errors like any other, and two drivers that cannot share a process can be compared.
//
// To its users a device has only plain memory, programs and launches. What a driver lacks, or aligns differently, is emulated.
package device

import (
	"time"

	"github.com/cleat-cl/cleat/internal/api"
)

// Facts describe a device.
type Facts struct {
	Name, Platform string
	Alignment      uint64 // of a sub-buffer's origin, in bytes
	MaxItems       []uint64
}

// MemoryID is the caller's name for some memory.
type MemoryID uint64

// Memory is a buffer or an image. Either way its content is a row of bytes.
type Memory struct {
	ID     MemoryID
	Size   uint64
	Image  *api.Image // or nil
	Access uint64     // of an image: CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY or neither
	Shared bool       // it should be shared virtual memory, if the device has that
	// Watched asks for memory in which a launch can watch pages. Only a CPU device on Linux has that.
	Watched bool
}

// Region is a part of some memory.
type Region struct {
	Memory MemoryID
	api.Box
}

// Program is what it takes to build a program. If it has several units, they are compiled and then linked.
type Program struct {
	Units       []Unit
	LinkOptions string
}

// Unit has a source, an intermediate language such as SPIR-V, or a binary.
type Unit struct {
	Source     string
	IL, Binary []byte
	Options    string
	Constants  []Constant
}

// Constant is a specialization constant of an intermediate language.
type Constant struct {
	ID    uint32
	Value []byte
}

// ProgramID identifies a Program by its content.
type ProgramID [32]byte

// Kernel describes a kernel that has been built for the device.
type Kernel struct {
	Parameters []Parameter
	MaxGroup   uint64
	Multiple   uint64    // the size of a work-group should be a multiple of this
	Required   [3]uint64 // the local size that it declares, or zeros
}

// Parameter is one of a kernel's parameters. It is zero if the driver does not tell.
type Parameter struct {
	Name, Type string
	Space      uint32 // a CL_KERNEL_ARG_ADDRESS_ value
	ReadOnly   bool   // it is declared const, constant or read_only
}

// Launch is a launch of a kernel with all its arguments.
type Launch struct {
	Kernel                string
	Offset, Global, Local []uint64 // the first and the last may be nil
	Arguments             []Argument
	// Watch has whole pages of Watched memory, which must hold zeros.
	Watch []Region
}

// Argument is a kernel's argument. With a View or a Sampler it may also have a Value, which is used if the parameter turns out to be a number.
// With none of those it is local memory, or NULL.
type Argument struct {
	Value   []byte
	Size    uint64 // of local memory
	View    *View
	Sampler *Sampler
}

// View is some memory as a kernel gets it: a buffer, a sub-buffer, an image or a pointer.
type View struct {
	Region
	Image     *api.Image
	Access    uint64
	IsPointer bool
}

// Sampler holds the parameters of clCreateSampler.
type Sampler struct{ Normalized, Addressing, Filter uint32 }

// Outcome is what a launch has done, apart from its results.
type Outcome struct {
	Took time.Duration // on the device
	// Output is the start of what the driver printed meanwhile.
	Output string
	// Touched has, for each region of Launch.Watch, the pages that the kernel has read or written, if that can be seen.
	Touched []Stretch
}

// Stretch is some of a region's content. It is empty if End is 0.
type Stretch struct{ Start, End uint64 }

// Zone is a region that should hold one byte all over.
type Zone struct {
	Region
	Filling byte
}

// Refusal is an error of a driver that still works.
type Refusal struct {
	Message string
	Status  api.Status // or 0
	// IsFault says that a launch has failed while it ran. The device may refuse all from then on.
	IsFault bool
}

func (r *Refusal) Error() string { return r.Message }

// Death is the error of a driver that has crashed or hung. The Device is of no more use.
type Death struct {
	Ending string // such as "crashed with SIGSEGV"
	Hung   bool
	Output string // the start of what it printed during the last command
}

func (d *Death) Error() string { return "the driver " + d.Ending }
