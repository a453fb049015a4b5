//go:build linux

// Package shim is the code that runs inside foreign programs, which are those that are not built on cleat.
// Package launch wraps it into a shared library.
//
// Each function that the library exports or hands out is a stub: a few instructions that jump to Entry with an index.
// Entry calls enter, then the real function, then leave. Those two take the call through package pipeline.
//
// It is freestanding: see package freestanding. It decides as little as it can, and leaves
// discovery, names and analysis to the cleat process.
package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Attach is the way in which the shim gets between a program and its drivers.
type Attach uint64

// The ways to attach.
const (
	Preload Attach = iota // it takes the loader's place, and forwards to it
	Layer                 // a loader calls it as a layer
	Driver                // a loader takes it for a driver, and it hooks the tables of the real ones
	Loader                // it is the loader
)

// Configuration holds the settings that package launch writes into the library file.
type Configuration struct {
	Drivers [16 << 10]byte // the drivers' libraries, one on each line; dispatch.ShimMarker points here
	Loader  [4096]byte     // the path of libOpenCL.so.1 in the dynamic linker's cache
	Layers  [4096]byte     // the libraries that .lay files name, one on each line
	Version [256]byte      // cleat's version
	Choice  Choice
	Trials  Trials
	Extra   uintptr // how many bytes at the start of Drivers come from OCL_ICD_FILENAMES
	Attach  Attach
}

// Choice is the one platform, and perhaps the one device, that a program is shown.
// The cleat process sees to it that only that platform's driver is loaded.
type Choice struct {
	Made     bool
	Platform dispatch.Text // its name
	Index    int           // its place in the driver's own list, which decides between platforms of one name
	Device   int           // counted from 1, or 0 for all
}

// Imports holds the C library's functions. Each tag is a symbol. One that is optional is 0 where the C library lacks it.
type Imports struct {
	Dlopen        uintptr `c:"dlopen"`
	Dlclose       uintptr `c:"dlclose"`
	Dlsym         uintptr `c:"dlsym"`
	Dlinfo        uintptr `c:"dlinfo"`
	Dladdr        uintptr `c:"dladdr"`
	Dlerror       uintptr `c:"dlerror"`
	Getenv        uintptr `c:"secure_getenv"`
	KeyCreate     uintptr `c:"pthread_key_create"`
	GetSpecific   uintptr `c:"pthread_getspecific"`
	SetSpecific   uintptr `c:"pthread_setspecific"`
	AtExit        uintptr `c:"__cxa_atexit"`
	ErrnoLocation uintptr `c:"__errno_location"`
	Strerror      uintptr `c:"strerror"`
	ClockGettime  uintptr `c:"clock_gettime"`
	GetAuxValue   uintptr `c:"getauxval"`
	CreateThread  uintptr `c:"pthread_create,optional"`
	DetachThread  uintptr `c:"pthread_detach,optional"`

	// musl has only the first of these, and glibc only the others.
	AtFork         uintptr `c:"pthread_atfork,optional"`
	RegisterAtFork uintptr `c:"__register_atfork,optional"`
	AtThreadExit   uintptr `c:"__cxa_thread_atexit_impl,optional"`
	FindObject     uintptr `c:"_dl_find_object,optional"`
	Backtrace      uintptr `c:"backtrace,optional"`
}

// Package launch and the dynamic linker fill these in.
var (
	Config Configuration
	Libc   Imports
	// Stubs is the address of NumStubs pieces of code, each of which goes to Entry with its index.
	Stubs uintptr
)

// The first stubs are the entry points, by ID. Then come hooks for the C library. The spare stubs are given out by wrap.
const (
	threadExitStub = api.NumFuncs + iota
	forkStub
	exitStub
	copierStub
	// DestructorStub is the index of the stub that the dynamic linker calls as the process ends.
	DestructorStub
	// CollectStub is that of the function which the library exports as timing.CollectSymbol.
	CollectStub
	firstMissingStub // for each slot, a stub that fails, for a loader that lacks the function
	firstSpareStub   = firstMissingStub + api.NumSlots

	NumStubs = 2560
	StubSize = 16
)

// Entry takes a call from a stub. Go code must not call it.
func Entry()

// Only the assembly uses these. It calls the two functions through Go's register ABI.
var (
	Enter = enter
	Leave = leave
	// ZeroG stands in for a goroutine whose stack has no limit.
	ZeroG [8]uintptr
)

// These call a C function. The assembly sets them.
var (
	callC func(target, a, b, c, d, e uintptr) uintptr
	askC  func(target uintptr, args *api.Args) uintptr
)
