//go:build linux

package shim

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// A loader skips a driver that it cannot load, and says nothing. This file records the dynamic linker's reason.
//
// Where another loader has opened the drivers, the shim must not load one itself, because the program might then behave
// differently. So for each registered driver the cleat process writes a trial: a library that needs both the driver and
// TrialSymbol. dlopen always fails on a trial, before it runs any constructor, and its message tells which was at fault.

// TrialSymbol is a symbol that no library defines.
const TrialSymbol = "cleat_trial_ends_here"

// Trials says where the trials of Configuration.Drivers are, and when they apply.
type Trials struct {
	// Prefix, followed by a driver's index, is the path of its trial. It is empty if there are none.
	Prefix [4096]byte
	// Selection holds the checksum of each of SelectionVariables, as the drivers were listed.
	Selection [len(SelectionVariables)]uint32
}

// SelectionVariables decide which drivers a loader opens.
var SelectionVariables = [...]string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES"}

var driversTried atomic.Bool

// noteLoadFailure reports why the shim's own dlopen of a driver has just failed.
func (t *thread) noteLoadFailure(driver []byte) {
	reason := dlerror()
	t.recordDriver(driver, reason, nil)
	// Systems register drivers for 32-bit programs too, and those are not at fault.
	if Config.Attach == Loader && indexOf(reason, "wrong ELF class") < 0 {
		complain("the driver ", bare.String(driver), " cannot be loaded in this process: ", bare.String(reason))
		complain("to find a fix, run: cleat doctor -- PROGRAM")
	}
}

// recordDriver writes a record.DriverFailureNote.
func (t *thread) recordDriver(driver, reason, loadedFile []byte) {
	if file := t.lane.File; file != nil {
		note := file.BeginNote()
		note.Text(record.NameField, driver)
		note.Text(record.ReasonField, reason)
		note.Text(record.PathField, loadedFile)
		file.EndNote(record.DriverFailureNote)
	}
}

// tryMissingDrivers records the registered drivers that another loader has skipped.
// It keeps errno, and a message about a failed driver that the loader has left for dlerror.
func (t *thread) tryMissingDrivers() {
	names := bare.CString(uintptr(unsafe.Pointer(&Config.Drivers)), unsafe.Sizeof(Config.Drivers))
	if t.lane.File == nil || Config.Trials.Prefix[0] == 0 || driversTried.Swap(true) || countDriversFound() >= countLines(names) || !t.hasSameSelection() {
		return
	}
	errno, pending := t.saveErrno(), record.Checksum(dlerror())
	// Only ocl-icd exports this function. It binds functions lazily, and ignores OCL_ICD_FILENAMES.
	binding, ignoredBytes := uintptr(rtldNow), uintptr(0)
	if loader := dlopen(uintptr(unsafe.Pointer(&loaderPath)), rtldNoLoad); loader != 0 {
		if t.dlsym(loader, "clCreateSubDevicesEXT") != 0 {
			binding, ignoredBytes = rtldLazy, Config.Extra
		}
		callC(Libc.Dlclose, loader, 0, 0, 0, 0)
	}
	index, toRepeat := countLines(names[:ignoredBytes]), -1
	for name, rest := cut(names[ignoredBytes:], '\n'); len(name) > 0; name, rest = cut(rest, '\n') {
		t.openTrial(index, binding)
		message := dlerror()
		if reason := driverFault(message); reason != nil {
			t.recordDriver(name, reason, nil)
			if record.Checksum(reason) == pending {
				toRepeat = index
			}
		} else if indexOf(message, TrialSymbol) >= 0 {
			t.recordDriver(name, nil, t.loadedFile(name))
		}
		index++
	}
	clearDlerror()
	if toRepeat >= 0 { // the loader had left this message for the program's next dlerror
		t.openTrial(toRepeat, binding)
	}
	errno.restore()
}

// loadedFile returns the file that holds a driver's entry point, or nil if the process has no such driver loaded.
func (t *thread) loadedFile(driver []byte) (path []byte) {
	library := dlopen(t.join(bare.String(driver)), rtldNoLoad)
	if library == 0 {
		return nil
	}
	if entry := t.dlsym(library, "clGetExtensionFunctionAddress"); entry != 0 && t.mapping.find(entry) {
		path = t.mapping.name()
	}
	callC(Libc.Dlclose, library, 0, 0, 0, 0)
	return path
}

const rtldNow = 2

func trialPrefix() string {
	return bare.String(bare.CString(uintptr(unsafe.Pointer(&Config.Trials.Prefix)), unsafe.Sizeof(Config.Trials.Prefix)))
}

func (t *thread) openTrial(index int, binding uintptr) {
	var digits [20]byte
	callC(Libc.Dlopen, t.join(trialPrefix(), bare.String(bare.Digits(&digits, uint64(index), 10))), binding, 0, 0, 0)
}

// driverFault returns the linker's message about a trial, or nil if that blames the trial itself and not the driver.
func driverFault(message []byte) []byte {
	at := indexOf(message, trialPrefix())
	const neededBy = " (needed by " // musl names the library that needs a missing one
	switch {
	case at < 0 && len(message) > 0:
		return message
	case at > len(neededBy) && string(message[at-len(neededBy):at]) == neededBy:
		return message[:at-len(neededBy)]
	}
	return nil
}

// hasSameSelection reports false if the program, or a script that started it, has chosen other drivers than cleat listed.
func (t *thread) hasSameSelection() bool {
	for i, variable := range &SelectionVariables {
		value := bare.CString(callC(Libc.Getenv, t.join(variable, ""), 0, 0, 0, 0), 1<<20)
		if record.Checksum(value) != Config.Trials.Selection[i] {
			return false
		}
	}
	return true
}

// countDriversFound counts the drivers that have a platform. A loader lists the platforms of one driver in any order.
func countDriversFound() (n int) {
	for i := range checker.Platforms.Len() {
		first := uint32(0)
		for checker.Platforms.Numbered(first+1).Driver != checker.Platforms.Numbered(i+1).Driver {
			first++
		}
		if first == i {
			n++
		}
	}
	return n
}

func countLines(text []byte) (n int) {
	for _, c := range text {
		if c == '\n' {
			n++
		}
	}
	return n
}

func indexOf(text []byte, part string) int {
	for i := 0; i+len(part) <= len(text); i++ {
		if string(text[i:i+len(part)]) == part {
			return i
		}
	}
	return -1
}

func dlerror() []byte { return bare.CString(callC(Libc.Dlerror, 0, 0, 0, 0, 0), 2048) }
