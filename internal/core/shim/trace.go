//go:build linux

package shim

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/capture"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/timing"
)

// These change only under the lock changing.
var (
	trace      *record.File
	loaderPath [unix.PathMax]byte
)

// openTrace sets trace, unless none is asked for or it cannot be opened, and describes the process in it.
// A forked child goes on in its parent's file, which needs no new descriptor, unless the file is named after the process.
func openTrace() {
	name, parent := getenv(record.FileVariable+"\x00"), uint32(0)
	if trace != nil {
		parent = trace.Process
	}
	if len(name) > 0 && (trace == nil || namesProcess(name)) {
		openFile(name)
	}
	if trace == nil {
		return
	}
	trace.Announce(parent)
	if setting := getenv(capture.Variable + "\x00"); timing.Flag(setting) {
		capturer.FromSource = capture.WantsSource(setting)
		trace.BeginCapture()
	}
	writeLoader()
	for i := range checker.Platforms.Len() {
		trace.WritePlatform(checker.Platforms.Numbered(i + 1))
	}
}

func namesProcess(name []byte) bool {
	for i := 1; i < len(name); i++ {
		if name[i-1] == '%' && name[i] == 'p' {
			return true
		}
	}
	return false
}

func openFile(name []byte) {
	file, mode := bare.New[record.File](), record.JoinRun
	if trace != nil || len(getenv(record.AppendVariable+"\x00")) != 0 {
		mode = record.Join
	}
	problem, errno := record.SystemError, unix.ENOMEM
	if file != nil {
		file.Monotonic, file.Block = monotonic, syscall.RawSyscall6
		problem, errno = file.Open(name, mode)
	}
	if problem == record.NoProblem {
		trace = file
		return
	}
	reason := problem.Advice()
	if problem == record.SystemError {
		reason = bare.String(bare.CString(callC(Libc.Strerror, uintptr(errno), 0, 0, 0, 0), 256))
	}
	complain("cannot record to ", bare.String(name), ": ", reason)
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
