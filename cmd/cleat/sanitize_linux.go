package main

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/launch/inherit"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

// captureFlags adds the flags with which cleat sanitize runs a program.
func captureFlags(cmd *cobra.Command) capturer {
	options, choose := programFlags(cmd, "return an OpenCL error for a call that would crash, instead of passing it on")
	flags := cmd.Flags()
	flags.SetInterspersed(true) // a program comes after --
	output := flags.StringP("output", "o", "", "keep the capture in `FILE`")
	mode := flags.String("attach", "preload", "attach to the program in this `MODE`: preload, layer or icd")
	flags.BoolVar(&options.FromSource, "from-source", false, "make a program that caches binaries build from source, so that findings can name arguments and lines")
	return func(command []string, sparesStdout bool) (path string, cleanUp func(), err error) {
		options.Capture, cleanUp = true, func() {}
		if options.Attach, err = launch.ParseAttach(*mode); err == nil {
			err = choose()
		}
		if err != nil {
			return "", nil, err
		}
		name, directory := *output, ""
		if name == "" {
			if directory, err = os.MkdirTemp("", "cleat-sanitize-"); err != nil {
				return "", nil, err
			}
			name, cleanUp = collect.Literal(filepath.Join(directory, "trace")), func() { _ = os.RemoveAll(directory) }
		}
		if path, err = runCaptured(cmd, name, *options, command, sparesStdout); err != nil {
			cleanUp()
		}
		exitOnSignal(cleanUp)
		return path, cleanUp, err
	}
}

func runCaptured(cmd *cobra.Command, name string, options launch.Options, command []string, sparesStdout bool) (string, error) {
	if sparesStdout {
		stdout, err := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
		if err = errors.Join(err, unix.Dup3(2, 1, 0)); err != nil {
			return "", err
		}
		defer func() { _, _ = unix.Dup3(stdout, 1, 0), unix.Close(stdout) }() // both are open
	}
	session, err := launch.Prepare(name, collect.Plan{}, options, command)
	if err != nil {
		return "", err
	}
	noteFlags(cmd, session.Collector.File())
	stopWatching := hangWatcher().Watch(session.Collector)
	err = runSession(session, func() error { stopWatching(); return nil }, true, new(threshold))
	return session.Path(), err
}

// exitOnSignal cleans up even if the user interrupts cleat, since a capture may hold gigabytes.
func exitOnSignal(cleanUp func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP} {
		if !inherit.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		s := <-signals
		cleanUp()
		os.Exit(128 + int(s.(syscall.Signal)))
	}()
}
