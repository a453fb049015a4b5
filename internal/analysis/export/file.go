// Package export writes traces for other viewers, and as a page of HTML.
// It writes as it reads, so its memory does not grow with the number of calls.
package export

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// ToFile lets write make a file, which appears whole or not at all. It never replaces a trace.
// Only the owner may read it, because it may hold kernel sources. The path "-" is the standard output.
func ToFile(path string, write func(io.Writer) error) error {
	var err error
	switch info, missing := os.Stat(path); {
	case path == "":
		return errors.New("the name of the output is empty: give a file, or - for the standard output")
	case path == "-":
		return buffered(os.Stdout, write)
	case missing != nil:
		err = replace(path, write)
	case !info.Mode().IsRegular():
		err = stream(path, write)
	case isTrace(path):
		err = errors.New("it is a trace, so it was left alone: choose another name for the output")
	default:
		target, _ := filepath.EvalSymlinks(path)
		err = replace(cmp.Or(target, path), write)
	}
	if err != nil {
		return fmt.Errorf("cannot write %q: %w", path, err)
	}
	return nil
}

func isTrace(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	magic := make([]byte, len(record.Magic))
	_, err = io.ReadFull(file, magic)
	return errors.Join(err, file.Close()) == nil && string(magic) == record.Magic
}

func buffered(w io.Writer, write func(io.Writer) error) error {
	out := bufio.NewWriterSize(w, 1<<16)
	if err := write(out); err != nil {
		return err
	}
	return out.Flush()
}

// stream writes to a pipe or a device, which cannot be replaced.
func stream(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return errors.Unwrap(err)
	}
	return errors.Join(buffered(file, write), file.Close())
}

func replace(path string, write func(io.Writer) error) error {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)
	draft, err := os.CreateTemp(filepath.Dir(path), ".cleat-*")
	if err != nil {
		return errors.Unwrap(err) // leave out the temporary file's name, which the user has never seen
	}
	go func() {
		if s, interrupted := <-signals; interrupted {
			_ = os.Remove(draft.Name())
			signal.Reset(s)
			if self, _ := os.FindProcess(os.Getpid()); self.Signal(s) != nil { // Windows cannot send it again
				os.Exit(1)
			}
		}
	}()
	if err = errors.Join(buffered(draft, write), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}
