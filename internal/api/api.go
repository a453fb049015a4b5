// Package api describes the OpenCL API as data: entry points (its functions), parameters, types and constants.
//
// The tables are generated from the Khronos registry and overlay.txt. They need no initialisation at run time,
// so code without a Go runtime may read them. They assume a 64-bit little-endian target.
package api

import (
	"math/bits"
	"unsafe"
)

//go:generate go run ./gen -root ../.. -registry=$CL_XML

// ID numbers an entry point. An ID below NumSlots is also its slot: its index in a driver's dispatch table.
type ID uint16

// NumSlots is the length of an OpenCL 3.1 dispatch table.
const NumSlots = 150

// MaxArgs is the most arguments that any entry point takes.
const MaxArgs = 16

// Args holds a call's arguments as C receives them, with 32-bit values zero-extended.
type Args [MaxArgs]uintptr

// Pointer turns an address that came from C, or that is pinned by its caller, back into a pointer.
func Pointer[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// Word reads element i of the array of handles or sizes at address.
func Word(address, i uintptr) uintptr { return *Pointer[uintptr](address + 8*i) }

// MaxPropertyWords is far more than all the properties that OpenCL defines for any one object.
const MaxPropertyWords = 256

// PropertyWords returns the length of the property list at address, without its final zero.
func PropertyWords(address uintptr) uintptr {
	n := uintptr(0)
	for address != 0 && n < MaxPropertyWords && Word(address, n) != 0 {
		n += 2
	}
	return n
}

// FindProperty returns the index of a key's value in a property list, or 0.
func FindProperty(list, key uintptr) uintptr {
	for i, n := uintptr(0), PropertyWords(list); i < n; i += 2 {
		if Word(list, i) == key {
			return i + 1
		}
	}
	return 0
}

// PropertyValue returns the value of a key in a property list, or 0.
func PropertyValue(list, key uintptr) uintptr {
	if i := FindProperty(list, key); i != 0 {
		return Word(list, i)
	}
	return 0
}

// None stands for "no parameter" wherever the tables hold a parameter's index.
const None = -1

// Func describes an entry point.
type Func struct {
	Traits   Traits
	Peers    ParamSet // handles passed by value, other than the one at Route; all are dispatchable
	Lists    ParamSet // pointers to input that may contain handles
	Inputs   ParamSet // pointers that the driver reads
	Outputs  ParamSet // pointers that the driver writes
	Narrow   ParamSet // 32-bit values, whose upper half C leaves undefined
	Route    int8     // the parameter whose handle decides the platform
	Errcode  int8     // errcode_ret
	Event    int8     // where an enqueue puts its event
	Blocking int8     // the flag that makes an enqueue wait
	Host     int8     // the pointer to host memory in a transfer
	Freed    int8     // with the trait Frees: the pointer, or the array of pointers, that is freed
	Returns  Returns
	Creates  Object // the kind of the handle returned
	Moves    Transfer
	Since    Version // the version that has it in core, or 0
	Params   []Param

	Name      string
	Extension string // the extension that provides it, if it is not core
	AlsoIn    string // a second extension that provides it, or ""
	// Until is 0 for a function's current signature. Otherwise the entry is a former signature,
	// and Until is the revision of the extension that replaced it. See [Provisional].
	Until Revision
}

// ProvidedBy reports whether a driver that lists an extension has the entry point.
func (f *Func) ProvidedBy(extension string) bool {
	return extension != "" && (f.Extension == extension || f.AlsoIn == extension)
}

// RecordsLaunch reports whether the entry point puts a launch into a command buffer.
func (f *Func) RecordsLaunch() bool { return f.Name == "clCommandNDRangeKernelKHR" }

// Index returns the index of the parameter with a name, or None.
func (f *Func) Index(name string) int {
	for i := range f.Params {
		if f.Params[i].Name == name {
			return i
		}
	}
	return None
}

// Arg returns the argument with a name, or 0 if the entry point has none.
func (f *Func) Arg(args *Args, name string) uintptr {
	if i := f.Index(name); i != None {
		return args[i]
	}
	return 0
}

// Normalize clears the undefined upper halves of 32-bit arguments that came from C.
func (f *Func) Normalize(args *Args) {
	for set := f.Narrow; set != 0; set = set.Rest() {
		args[set.First()] &= 1<<32 - 1
	}
}

// OnlyStatus reports whether a call has no result but its status: every output pointer is NULL.
func (f *Func) OnlyStatus(args *Args) bool {
	set := f.Outputs
	for set != 0 && args[set.First()] == 0 {
		set &= set - 1
	}
	return set == 0 && f.Returns == ReturnsStatus
}

// Yields reports whether a call has taken effect, so that the objects that it creates exist.
// clLinkProgram can return a program even when it fails.
func (f *Func) Yields(status Status, result uintptr) bool {
	return status == CL_SUCCESS || f.Creates == Program && result != 0
}

// Fail makes a call from C fail with a status. It sets errcode_ret if there is one, and returns what the function should return.
func (f *Func) Fail(args *Args, status Status) uintptr {
	if f.Returns == ReturnsStatus {
		return uintptr(status)
	}
	if f.Errcode != None && args[f.Errcode] != 0 {
		*Pointer[Status](args[f.Errcode]) = status
	}
	return 0
}

// Returns says what an entry point's C result is.
type Returns uint8

// The kinds of result.
const (
	ReturnsStatus Returns = iota
	ReturnsValue          // a handle or a pointer
	ReturnsNothing
)

// Traits is a set of facts about an entry point.
type Traits uint32

// The traits. The last three are derived by the generator; overlay.txt assigns the others.
const (
	// Local marks a call that the loader answers itself, with no driver.
	Local Traits = 1 << iota
	// Private marks a function that only loaders, drivers and layers use. Package loader omits it.
	Private
	// Retains marks a call that adds a reference to its first argument.
	Retains
	// Releases marks a call that drops a reference to its first argument.
	Releases
	// Launches marks a call that enqueues the kernel in its second argument.
	Launches
	// Signals marks a call in which drivers may install signal handlers.
	Signals
	// Describe marks a call that creates kernels or images whose details only the driver can tell.
	Describe
	// SetsArgument marks a call that sets an argument of the kernel in its first argument.
	SetsArgument
	// Waits marks a call that always waits for commands to complete.
	Waits
	// Marker marks a command that only orders other commands, and gives the device no work.
	Marker
	// Allocates marks a call that returns a pointer to new shared or unified memory of "size" bytes.
	Allocates
	// Frees marks a call that frees such memory. [Func.Freed] is the parameter that names it.
	Frees
	// Builds marks a call that builds, compiles or links a program.
	Builds
	// Enqueues marks a call that puts a command on a queue. The queue is its first argument,
	// except in clEnqueueCommandBufferKHR.
	Enqueues
	// Tracks marks a call that creates, retains or releases a [Object.Tracked] object.
	Tracks
	// Direct marks a call that is routed by the dispatch table of its first argument,
	// and needs no work after the driver has returned.
	Direct
)

// ParamSet is a set of parameter indexes.
type ParamSet uint16

// First returns the lowest index in a set that is not empty.
func (s ParamSet) First() int { return bits.TrailingZeros16(uint16(s)) % MaxArgs }

// Rest returns the set without its lowest index.
func (s ParamSet) Rest() ParamSet { return s & (s - 1) }

// Param describes a parameter.
type Param struct {
	Name     string
	Invalid  Status // the status for a bad handle here
	Type     TypeID // of the value, or of one element
	Shape    Shape
	Object   Object // the kind of handle that it holds, if any
	Size     uint8  // of the value, or of one element
	Fixed    uint8  // the number of elements if Count is None, else the most that is plausible, or 0
	Count    int8   // the parameter with the number of elements
	Other    int8   // the parameter that receives the number written, or holds the strings' lengths
	Query    int8   // the parameter whose value selects the type of these bytes
	New      bool   // the handles written are new objects
	Optional bool   // a handle here may be NULL
}

// Len returns the number of elements that a call says the parameter has.
func (p *Param) Len(args *Args) uintptr {
	if p.Count == None {
		return uintptr(p.Fixed)
	}
	return args[p.Count%MaxArgs]
}

// Written returns the number of elements that a successful call has written.
func (p *Param) Written(args *Args) uintptr {
	n := p.Len(args)
	switch {
	case p.Other == None || args[p.Other] == 0:
		return n
	case p.Size == 1:
		return min(n, *Pointer[uintptr](args[p.Other]))
	}
	return min(n, uintptr(*Pointer[uint32](args[p.Other])))
}

// Shape says what a parameter is: a plain value, or a pointer to something.
type Shape uint8

// The shapes.
const (
	Value      Shape = iota // a number, a handle, or a pointer that is never dereferenced
	One                     // a pointer to one element
	Array                   // a pointer to several
	String                  // a string that ends with NUL
	Strings                 // an array of strings
	Properties              // keys and values, ended by a zero key
	Argument                // the bytes of a kernel argument
)

// Object is a kind of handle.
type Object uint8

// The kinds of handle.
const (
	NoObject Object = iota
	Platform
	Device
	Context
	Queue
	Mem
	Program
	Kernel
	Event
	Sampler
	Semaphore
	CommandBuffer
	MutableCommand
	Accelerator
)

// Dispatchable reports whether objects of this kind begin with a pointer to their driver's dispatch table.
func (o Object) Dispatchable() bool { return o >= Platform && o <= Sampler }

// Tracked reports whether cleat must remember which platform made each object of this kind. Either the object has no
// dispatch table to tell by, or its handle may be a kernel argument, which could be any number and cannot be dereferenced.
func (o Object) Tracked() bool { return o == Mem || o == Queue || o >= Sampler }

// Transfer says how many bytes a call moves.
type Transfer struct {
	Direction Direction
	Extent    int8 // a size in bytes, a region, an image's width, or its descriptor
	Image     int8 // the image whose pixels the extent counts
}

// Direction is the way that bytes move.
type Direction uint8

// The directions.
const (
	NoTransfer Direction = iota
	Write
	Read
	Copy
	Fill
	Map
)

// Version is an OpenCL version, as 100*major + 10*minor.
type Version uint16

// Slots returns the least length that the dispatch table of a platform of this version has.
func (v Version) Slots() ID {
	switch {
	case v < 110:
		return SetEventCallback
	case v < 120:
		return CreateSubDevices
	case v < 200:
		return CreateCommandQueueWithProperties
	case v < 210:
		return CloneKernel
	case v < 220:
		return SetProgramReleaseCallback
	case v < 300:
		return CreateBufferWithProperties
	case v < 310:
		return GetKernelSuggestedLocalWorkSize
	}
	return NumSlots
}

// Find returns the entry point with the given C name. If it has several signatures, that is the current one.
func Find(name string) (ID, bool) {
	for id := range Funcs {
		if Funcs[id].Name == name {
			return ID(id), true
		}
	}
	return 0, false
}
