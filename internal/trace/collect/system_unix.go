//go:build unix

package collect

import (
	"os"
	"syscall"
	_ "unsafe" // for go:linkname

	"github.com/cleat-cl/cleat/internal/core/record"
)

//go:linkname nanotime runtime.nanotime
func nanotime() int64

func newFile() *record.File {
	return &record.File{Monotonic: func(uintptr) uint64 { return uint64(nanotime()) }, Block: syscall.Syscall6}
}

// replace renames a file over one that may still be mapped.
func replace(from, to string) error { return os.Rename(from, to) }
