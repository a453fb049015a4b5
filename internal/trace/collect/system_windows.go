package collect

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/cleat-cl/cleat/internal/core/record"
)

var (
	kernel32    = windows.NewLazySystemDLL("kernel32.dll")
	readCounter = kernel32.NewProc("QueryPerformanceCounter")
	counterRate = sync.OnceValue(func() uint64 { return query(kernel32.NewProc("QueryPerformanceFrequency")) })
)

func query(function *windows.LazyProc) (n uint64) {
	_, _, _ = syscall.SyscallN(function.Addr(), uintptr(unsafe.Pointer(&n)))
	return n
}

// newFile uses the performance counter, because the runtime's clock moves in steps of up to 16 ms.
func newFile() *record.File {
	rate := counterRate()
	return &record.File{Monotonic: func(uintptr) uint64 {
		ticks := query(readCounter)
		return ticks/rate*1e9 + ticks%rate*1e9/rate
	}}
}

// replace renames a file over one that may still be mapped. Windows refuses that, but lets the old one move aside and go with its last mapping.
func replace(from, to string) error {
	aside := from + ".old"
	if err := os.Rename(to, aside); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return errors.Join(err, os.Rename(aside, to))
	}
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	if old, err := windows.CreateFile(windows.StringToUTF16Ptr(aside), windows.DELETE, sharing, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_DELETE_ON_CLOSE, 0); err == nil {
		_ = windows.CloseHandle(old)
	}
	return nil
}
