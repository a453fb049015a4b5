//go:build unix

package mock

import (
	"os"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

// linked holds the bytes of each library that this process has linked.
var linked = struct {
	sync.Mutex
	libraries map[variant]string
}{libraries: map[variant]string{}}

// variant is all that makes two libraries differ. The rest of a Config is in the state beside them.
type variant struct {
	compiler string
	exports  Quirk
}

// link returns the path of a new copy of the library.
func link(t testing.TB, name string, quirks Quirk) string {
	t.Helper()
	linked.Lock()
	defer linked.Unlock()
	directory, key := t.TempDir(), variant{os.Getenv("CC"), quirks & exporting}
	if linked.libraries[key] == "" {
		script := testenv.Write(t, t.TempDir(), "exports", "{global: "+strings.Join(exports(quirks), ";")+"; local: *;};")
		library := testenv.Compile(t, name, "-shared", object(t), "-Wl,-Bsymbolic,--version-script="+script, "-ldl")
		linked.libraries[key] = string(testenv.Got(os.ReadFile(library)))
	}
	return testenv.Write(t, directory, name, linked.libraries[key])
}

func mapShared(file *os.File, size int) unsafe.Pointer {
	return testenv.Got(unix.MmapPtr(int(file.Fd()), 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
}
