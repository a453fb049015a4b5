// Package collect is the collector: it compresses the rings of a trace while it is recorded, keeps it within a size, and finishes it.
// Package record defines the terms lane, ring and block.
package collect

import (
	"fmt"
	"io"
	"strings"
	"syscall"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// OpenForWriting begins or joins a trace from Go.
func OpenForWriting(name string, mode record.Mode) (*record.File, error) {
	f := newFile()
	switch problem, errno := f.Open([]byte(name), mode); problem {
	case record.NoProblem:
		return f, nil
	case record.SystemError:
		return nil, fmt.Errorf("cannot record to %q: %w", name, errno)
	default:
		return nil, fmt.Errorf("cannot record to %q: %s", name, problem.Advice())
	}
}

// content reads a trace through the opening that writes it. A second descriptor could be one that a Go program expects to own.
type content struct{ file *record.File }

func (c content) ReadAt(buffer []byte, offset int64) (int, error) {
	n := len(c.file.ReadAt(buffer, uint64(offset)))
	if n < len(buffer) {
		return n, io.EOF
	}
	return n, nil
}

func (c content) Size() (int64, error) {
	size, errno := c.file.Size()
	return int64(size), errorOf(errno)
}

func errorOf(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// Literal escapes a path, so that opening it expands nothing.
func Literal(path string) string { return strings.ReplaceAll(path, "%", "%%") }
