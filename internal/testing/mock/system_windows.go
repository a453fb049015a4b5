package mock

import (
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

// link copies what BuildDLLs has made. A library that is loaded cannot be removed, so the copy stays beside it.
func link(t testing.TB, name string, quirks Quirk) string {
	t.Helper()
	bin := os.Getenv("CLEAT_TEST_BIN")
	library, err := os.ReadFile(filepath.Join(bin, dllName(quirks)))
	testenv.Need(t, "the mock driver's DLLs", err == nil)
	return testenv.Write(t, testenv.Got(os.MkdirTemp(bin, "mock")), name, string(library))
}

func mapShared(file *os.File, size int) unsafe.Pointer {
	section := testenv.Got(windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_READWRITE, 0, 0, nil))
	return unsafe.Pointer(api.Pointer[byte](testenv.Got(windows.MapViewOfFile(section, windows.FILE_MAP_WRITE, 0, 0, uintptr(size)))))
}
