//go:build linux

// Package shim is the code that runs inside traced programs. Package shim wraps it into a library.
//
// It is freestanding: see package freestanding. It decides as little as it can, and leaves
// discovery, names and analysis to the cleat process.
package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
)

// Attach is the way in which the library gets between a program and its drivers.
type Attach uint64

// The ways.
const (
	Preload Attach = iota // it takes the loader's place, and forwards to it
	Layer                 // a loader calls it as a layer
	Driver                // a loader takes it for a driver, and it hooks the tables of the real ones
	Loader                // it is the loader
)

// Configuration is what the library is told when it is written.
type Configuration struct {
	Drivers [16 << 10]byte // see dispatch.ShimMarker, which points here
	Loader  [4096]byte     // the path of libOpenCL.so.1 in the dynamic linker's cache
	Layers  [4096]byte     // those of the .lay files, each on a line
	Version [256]byte      // cleat's
	Choice  Choice
	Extra   uintptr // how much of Drivers comes from OCL_ICD_FILENAMES
	Attach  Attach
}

// Imports holds the C library's functions. Each tag is a symbol.
type Imports struct {
	Dlopen        uintptr `c:"dlopen"`
	Dlsym         uintptr `c:"dlsym"`
	Dlinfo        uintptr `c:"dlinfo"`
	Dladdr1       uintptr `c:"dladdr1"`
	Dlerror       uintptr `c:"dlerror"`
	Getenv        uintptr `c:"secure_getenv"`
	KeyCreate     uintptr `c:"pthread_key_create"`
	GetSpecific   uintptr `c:"pthread_getspecific"`
	SetSpecific   uintptr `c:"pthread_setspecific"`
	AtFork        uintptr `c:"__register_atfork"`
	AtExit        uintptr `c:"__cxa_atexit"`
	AtThreadExit  uintptr `c:"__cxa_thread_atexit_impl"`
	ErrnoLocation uintptr `c:"__errno_location"`
	Strerror      uintptr `c:"strerror"`
	ClockGettime  uintptr `c:"clock_gettime"`
	Backtrace     uintptr `c:"backtrace"`
}

// The writer of the library fills these in.
var (
	Config Configuration
	Libc   Imports
	// Stubs is the address of NumStubs pieces of code, each of which goes to Entry with its index.
	Stubs uintptr
)

// The first stubs are the entry points, by ID. The last are given out as they are needed.
const (
	threadExitStub = api.NumFuncs + iota
	forkStub
	exitStub
	firstMissingStub // for each slot, one that fails
	firstSpareStub   = firstMissingStub + api.NumSlots

	NumStubs = 2560
	StubSize = 16
)

// Entry takes a call from a stub. It is for C alone.
func Entry()

// These are for the assembly alone. The functions follow Go's register ABI.
var (
	Enter = enter
	Leave = leave
	// ZeroG stands in for a goroutine whose stack has no limit.
	ZeroG [8]uintptr
)

// These call a C function. The assembly sets them.
var (
	callC  func(target, a, b, c, d, e uintptr) uintptr
	callC6 func(target, a, b, c, d, e, f uintptr) uintptr
)
