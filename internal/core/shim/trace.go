//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// These change only under the lock changing.
var (
	trace      *record.File
	parent     uint32 // the number of the process that this one was forked from
	loaderPath [unix.PathMax]byte
)

// openTrace sets trace, unless none is asked for or it cannot be opened.
func openTrace() {
	name, file := getenv(record.FileVariable+"\x00"), bare.New[record.File]()
	if len(name) == 0 || file == nil {
		return
	}
	mode := record.JoinRun
	if parent != 0 || len(getenv(record.AppendVariable+"\x00")) != 0 {
		mode = record.Join
	}
	file.Monotonic, file.Block = monotonic, syscall.RawSyscall6
	if problem, errno := file.Open(name, mode); problem != record.NoProblem {
		reason := problem.Advice()
		if problem == record.SystemError {
			reason = bare.String(bare.CString(callC(Libc.Strerror, uintptr(errno), 0, 0, 0, 0), 256))
		}
		complain("cannot record to ", bare.String(name), ": ", reason)
		return
	}
	trace = file
	trace.Announce(parent)
	writeLoader()
	for i := range checker.Platforms.Len() {
		trace.WritePlatform(checker.Platforms.Numbered(i + 1))
	}
}

// forgetTrace makes a forked child open the trace as a process of its own, if it ever calls.
func forgetTrace() {
	if trace != nil {
		parent = trace.Process
	}
	trace = nil
	knownSites = bare.Table{}
}

// noteLoader names, once, the library that holds an address as the process's loader.
func (t *thread) noteLoader(address uintptr) {
	if !t.mapping.find(address) {
		return
	}
	changing.Lock()
	if loaderPath[0] == 0 {
		copy(loaderPath[:len(loaderPath)-1], t.mapping.name())
		writeLoader()
	}
	changing.Unlock()
}

func writeLoader() {
	if trace != nil && loaderPath[0] != 0 {
		n := trace.BeginNote()
		n.Text(record.PathField, bare.CString(uintptr(unsafe.Pointer(&loaderPath)), unix.PathMax))
		trace.EndNote(record.LoaderNote)
	}
}
