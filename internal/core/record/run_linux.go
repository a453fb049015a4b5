package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// identifyRun returns a number for the oldest ancestor that was started with the same FileVariable, or else for this process.
// So the programs of a script share a trace, and the next command at a prompt replaces it.
func (w *workspace) identifyRun(value []byte) uint32 {
	for pid := ProcessID(); ; {
		parent, started := w.origin(pid)
		if parent == 0 || !w.wasStartedWith(parent, value) {
			identity := [2]uint64{pid, started}
			return Checksum(Bytes(&identity)) | 1
		}
		pid = parent
	}
}

// origin returns a process's parent and the time at which it started, or zeros.
func (w *workspace) origin(pid uint64) (parent, started uint64) {
	const parentField, startField = 4, 22 // as proc_pid_stat(5) numbers them
	status := ReadFile(w.procPath(pid, "/stat\x00"), w.text[:])
	afterName := len(status) // the name is field 2, and may hold blanks
	for afterName > 0 && status[afterName-1] != ')' {
		afterName--
	}
	rest := status[afterName:]
	for field := 2; field <= startField; field++ {
		var word []byte
		word, rest = Word(rest)
		switch field {
		case parentField:
			parent, _ = Number(word, 10)
		case startField:
			started, _ = Number(word, 10)
		}
	}
	return parent, started
}

func (w *workspace) procPath(pid uint64, file string) string {
	var digits [20]byte
	n := copy(w.path[:], "/proc/")
	n += copy(w.path[n:], bare.Digits(&digits, pid, 10))
	return unsafe.String(&w.path[0], n+copy(w.path[n:], file))
}

func (w *workspace) wasStartedWith(pid uint64, value []byte) (found bool) {
	const prefix = FileVariable + "="
	w.lines.Open(unsafe.StringData(w.procPath(pid, "/environ\x00")))
	for line, more := w.lines.Next(0); more && !found; line, more = w.lines.Next(0) {
		found = len(line) > len(prefix) && string(line[:len(prefix)]) == prefix && string(line[len(prefix):]) == string(value)
	}
	w.lines.Close()
	return found
}
