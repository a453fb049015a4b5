package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/report"
	"github.com/cleat-cl/cleat/internal/shim"
	"github.com/cleat-cl/cleat/internal/text"
)

func traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Record the OpenCL calls of any program and its children",
		Long: "Record the OpenCL calls of any program and its children, and print a summary to the standard error.\n" +
			"It exits as the program did, or with 128 plus the number of the signal that ended it.\n\n" +
			"Ways to attach:\n" +
			"  preload  takes the place of libOpenCL, and sees exactly what the program calls\n" +
			"  layer    works with any copy of a loader that has layers; CUDA's has none\n" +
			"  icd      works with any loader, even one that is built in or opened by its full path",
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	output := flags.StringP("output", "o", "cleat.trace", "the trace `FILE`; %h is the host and %p the process")
	mode := flags.String("attach", "preload", "the `MODE`: preload, layer or icd")
	follow := flags.BoolP("follow", "f", false, "print each call as it happens, and calls that hang")
	quiet := flags.BoolP("quiet", "q", false, "print no summary")
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		attach, err := shim.ParseAttach(*mode)
		if err != nil {
			return err
		}
		// A closed pipe must not end cleat while the program still needs it.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		session, err := shim.Prepare(*output, attach, command)
		if err == nil {
			err = runSession(session, *follow, *quiet)
		}
		if failed, ok := errors.AsType[*shim.StartError](err); ok {
			exitStatus = failed.Status
		}
		return err
	}
	return cmd
}

// runSession fails only if the program cannot be run: its exit status matters more than trouble with the trace.
func runSession(session *shim.Session, follow, quiet bool) (err error) {
	stop := func() error { return nil }
	if follow {
		if stop, err = report.Follow(os.Stderr, session.Path()); err != nil {
			return errors.Join(err, session.Finish())
		}
	}
	ending, err := session.Run()
	trouble := errors.Join(stop(), session.Finish())
	if exitStatus = ending.Status; err == nil && !quiet {
		trouble = errors.Join(trouble, readTraces([]string{session.Path()}, func(s *report.Source) error {
			summary, err := diagnosed(s)
			if err == nil {
				fmt.Fprintf(os.Stderr, "\n%s\nThe trace is in %s\n", summary, text.Safe(session.Path()))
			}
			return err
		}))
		if ending.Survivors {
			warn("processes that the program started are still running, and add to the trace")
		}
	}
	if trouble != nil {
		warn(trouble.Error())
	}
	return err
}
