// Package collect is the collector: it compresses the rings of a trace while it is recorded, keeps it within a size, and finishes it.
package collect

import (
	"fmt"
	"strings"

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

// Literal escapes a path, so that opening it expands nothing.
func Literal(path string) string { return strings.ReplaceAll(path, "%", "%%") }
