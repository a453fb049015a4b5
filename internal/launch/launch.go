//go:build linux

package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/cleat-cl/cleat/internal/core/shim"
)

// launch is one run of a program, with the shim that has been written for it.
type launch struct {
	attach    shim.Attach
	command   []string // as the user typed it
	program   string   // the path of the file to execute
	directory string   // a temporary one, which holds the shim
	variables []string // to add to the program's environment
	ending    Ending
}

// StartError is a failure to start the program. Its Status is a shell's: 127 if the program was not found, else 126.
type StartError struct {
	Status int
	error
}

func startError(name string, err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{127, fmt.Errorf("cannot run %q: it, or its interpreter, was not found: check its name and PATH", name)}
	}
	if inner := errors.Unwrap(err); inner != nil {
		err = inner
	}
	return &StartError{126, fmt.Errorf("cannot run %q: %w", name, err)}
}

func prepare(options Options, command []string) (l *launch, err error) {
	keepIgnoring()
	l = &launch{attach: options.Attach, command: command}
	l.program, err = exec.LookPath(command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell runs a program from "." if PATH has it
		return nil, startError(command[0], err)
	}
	if l.directory, err = makeDirectory(); err != nil {
		return nil, err
	}
	if l.variables, err = install(l.directory, options, os.Getenv); err != nil {
		return nil, errors.Join(err, l.cleanUp())
	}
	if options.FromSource {
		l.variables = append(l.variables, withoutCaches(l.directory)...)
	}
	return l, nil
}

// Run runs the program to its end.
func (l *launch) Run() (_ Ending, err error) {
	if l.ending, err = supervise(l.program, l.command, l.variables); err != nil {
		err = startError(l.command[0], err)
	}
	return l.ending, err
}

// cleanUp removes the shim, unless processes that may yet load it are still running.
func (l *launch) cleanUp() error {
	if l.ending.Survivors {
		return nil
	}
	return os.RemoveAll(l.directory)
}

// Run runs a command with the shim as its OpenCL loader, and records no trace.
func Run(options Options, command []string) (Ending, error) {
	options.Attach = shim.Loader
	l, err := prepare(options, command)
	if err != nil {
		return Ending{}, err
	}
	ending, err := l.Run()
	return ending, errors.Join(err, l.cleanUp())
}
