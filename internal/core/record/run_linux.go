package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/bare"
)

// identifyRun names the oldest ancestor that was started with the same FileVariable, or else this process.
// So the programs of a script share a trace, and the next command at a prompt replaces it.
func identifyRun(value []byte) (run uint32) {
	for pid := ProcessID(); pid != 0; {
		var buffer [1024]byte
		var path [64]byte
		status := ReadFile(procPath(&path, pid, "/stat\x00"), buffer[:])
		name := len(status)
		for name > 0 && status[name-1] != ')' {
			name--
		}
		identity, rest := [2]uint64{pid}, status[name:]
		for field := 2; field <= 22; field++ {
			var word []byte
			if word, rest = Word(rest); field == 4 {
				pid, _ = Number(word, 10)
			}
			identity[1], _ = Number(word, 10) // in the end, the time at which it started
		}
		if run = Checksum(Bytes(&identity)) | 1; name == 0 || !wasStartedWith(pid, value) {
			break
		}
	}
	return run
}

func procPath(path *[64]byte, pid uint64, file string) string {
	var digits [20]byte
	n := copy(path[:], "/proc/")
	n += copy(path[n:], bare.Digits(&digits, pid, 10))
	return unsafe.String(&path[0], n+copy(path[n:], file))
}

func wasStartedWith(pid uint64, value []byte) (found bool) {
	const prefix = FileVariable + "="
	var lines Lines
	var path [64]byte
	lines.Open(unsafe.StringData(procPath(&path, pid, "/environ\x00")))
	for line, more := lines.Next(0); more && !found; line, more = lines.Next(0) {
		found = len(line) > len(prefix) && string(line[:len(prefix)]) == prefix && string(line[len(prefix):]) == string(value)
	}
	lines.Close()
	return found
}
