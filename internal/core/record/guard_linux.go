package record

import (
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// The guard protects a process that records without a live file (see [LivePath]) from a cut of the trace.
// It is a handler for SIGBUS, which the kernel sends when a mapping is used beyond the end of its file.
// If the address is in a region of the trace, the handler maps zeroed memory over that region and returns, so the
// access succeeds. It passes any other SIGBUS on to the action that it replaced. It is in assembly, because it may
// interrupt C or Go on any stack.
//
// Drivers and programs install handlers of their own, so the guard puts itself back on top. Such a handler may
// pass signals on to the guard in turn. To keep that from looping, the guard has several entry points, called levels,
// and each passes signals on to an action of its own.

const guardLevels = 4

// guardState is what the handler reads.
type guardState struct {
	replaced [guardLevels]signalAction
	used     atomic.Uint64 // no slot from this index on has ever held a region
	slots    [32 << 10]guardSlot
}

type guardSlot struct {
	pages atomic.Uintptr // a region's address plus its size in units of 4 KiB, or 0
	alarm *uintptr       // a word to set to 0, or nil
}

// signalAction is the kernel's struct sigaction.
type signalAction struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const (
	signalDefault, signalIgnore = 0, 1

	saSiginfo, saRestorer, saOnStack, saRestart, saResetHand = 4, 1 << 26, 1 << 27, 1 << 28, 1 << 31

	// These are for the assembly.
	sigbus, busAddressError = 7, 2
	readAndWrite            = unix.PROT_READ | unix.PROT_WRITE
	zerosInPlace            = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_FIXED
	sysMmap, sysSigaction   = unix.SYS_MMAP, unix.SYS_RT_SIGACTION
	sysGettid, sysTkill     = unix.SYS_GETTID, unix.SYS_TKILL
)

var (
	guard      guardState
	guardLock  bare.Lock
	levelsUsed int

	// The assembly sets these: the address of each level, and of code that returns from a handler.
	guardEntries  [guardLevels]uintptr
	guardRestorer uintptr
)

// IsGuard reports whether a signal handler is the guard. Whoever restores handlers after a driver has replaced them should restore this one too.
func IsGuard(handler uintptr) bool {
	for i := range guardEntries {
		if handler == guardEntries[i] {
			return true
		}
	}
	return false
}

func swapBusAction(set, get *signalAction) {
	_, _, _ = syscall.RawSyscall6(sysSigaction, sigbus, uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), 8, 0, 0)
}

// installGuard makes the guard the handler of SIGBUS. An ignored SIGBUS stays ignored, because children inherit that.
func installGuard() {
	var current signalAction
	swapBusAction(nil, &current)
	if IsGuard(current.handler) && current.flags&saSiginfo != 0 || current.handler == signalIgnore {
		return
	}
	guardLock.Lock()
	swapBusAction(nil, &current)
	if IsGuard(current.handler) {
		current.flags |= saSiginfo // the program has saved and restored the guard with signal()
		swapBusAction(&current, nil)
	} else if current.handler != signalIgnore {
		replaceAction(&current)
	}
	guardLock.Unlock()
}

func replaceAction(current *signalAction) {
	level := 0
	for level < levelsUsed && guard.replaced[level] != *current {
		level++
	}
	if level == guardLevels {
		return
	}
	guard.replaced[level], levelsUsed = *current, max(levelsUsed, level+1)

	// The replaced handler is entered by a jump, so it must find the stack and the mask that it asked for.
	action := signalAction{guardEntries[level], current.flags&^saResetHand | saSiginfo | saRestorer, guardRestorer, current.mask}
	if current.handler == signalDefault {
		action.flags |= saOnStack | saRestart
	} else if current.flags&saRestorer != 0 {
		action.restorer = current.restorer
	}
	var found signalAction
	swapBusAction(&action, &found)
	if found != *current {
		swapBusAction(&found, nil) // another thread has just installed it
	}
}

// addGuard reports false if the table is full.
func (r *region) addGuard(alarm *uintptr) bool {
	installGuard()
	pages := r.address + (r.size+bare.PageSize-1)/bare.PageSize
	for i := range guard.slots {
		slot := &guard.slots[i]
		if slot.pages.Load() != 0 || !slot.pages.CompareAndSwap(0, pages) {
			continue
		}
		slot.alarm = alarm
		raise(&guard.used, uint64(i+1))
		r.guard = i + 1
		return true
	}
	return false
}

func (r *region) removeGuard() {
	if r.guard != 0 {
		guard.slots[r.guard-1].alarm = nil
		guard.slots[r.guard-1].pages.Store(0)
	}
}

// attach maps the start of a file over the region, and reports whether it could.
func (r *region) attach(fd uintptr) bool {
	_, _, errno := syscall.RawSyscall6(sysMmap, r.address, r.size, readAndWrite, unix.MAP_SHARED|unix.MAP_FIXED, fd, 0)
	return errno == 0
}

// detach maps zeroed memory over the region, as the handler does.
func (r *region) detach() {
	_, _, _ = syscall.RawSyscall6(sysMmap, r.address, r.size, readAndWrite, zerosInPlace, noDescriptor, 0)
}
