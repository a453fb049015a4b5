package ccall

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// action is the kernel's struct sigaction.
type action struct {
	handler, flags, restorer uintptr
	mask                     uint64
}

const (
	ignored = 1 // SIG_IGN
	onStack = 0x08000000
)

func sigaction(signal int, set, get *action) {
	// This fails only for SIGKILL and SIGSTOP, which nobody can have changed.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), 8, 0, 0)
}

// goHandler is the address of the runtime's one handler, read before any driver is loaded.
var goHandler = sync.OnceValue(func() uintptr {
	var a action
	sigaction(int(unix.SIGURG), nil, &a)
	return a.handler
})

// isOurs reports whether a handler is the runtime's, or the one that a recording has put before it for SIGBUS.
func isOurs(handler uintptr) bool { return handler == goHandler() || record.IsGuard(handler) }

// Signals holds the handlers of the standard signals.
type Signals [32]action

// SaveSignals reads the signal handlers. Call it before anything in which a driver may install its own.
func SaveSignals() (s Signals) {
	goHandler()
	for signal := 1; signal < len(s); signal++ {
		sigaction(signal, nil, &s[signal])
	}
	return s
}

// Repair puts back those of Go's handlers that have been replaced since SaveSignals. Without them, os/signal stops
// working and a nil dereference no longer panics. The driver keeps SIGFPE: PoCL needs it to survive a kernel
// that divides by zero, and Go checks its divisors itself.
func (s Signals) Repair() {
	for signal := 1; signal < len(s); signal++ {
		var now action
		sigaction(signal, nil, &now)
		switch before := s[signal].handler; {
		case now.handler <= ignored || isOurs(now.handler):
		case (isOurs(before) || before == ignored) && signal != int(unix.SIGFPE):
			sigaction(signal, &s[signal], nil)
		case now.flags&onStack == 0:
			now.flags |= onStack // a goroutine's stack is too small for a C handler
			sigaction(signal, &now, nil)
		}
	}
}
