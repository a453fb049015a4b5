//go:build unix

package mock

import (
	"os"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

func link(t testing.TB, name string, quirks Quirk) string {
	t.Helper()
	script := testenv.Write(t, t.TempDir(), "exports", "{global: "+strings.Join(exports(quirks), ";")+"; local: *;};")
	return testenv.Compile(t, name, "-shared", object(t), "-Wl,-Bsymbolic,--version-script="+script, "-ldl")
}

func mapShared(file *os.File, size int) unsafe.Pointer {
	return testenv.Got(unix.MmapPtr(int(file.Fd()), 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
}
