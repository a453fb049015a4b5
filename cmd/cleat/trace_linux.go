package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/launch"
)

func traceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Record the OpenCL calls of any program and its children",
		Long: "Record the OpenCL calls of any program and its children, and print a summary to the standard error.\n" +
			"cleat exits with the program's status, or with 128 plus the number of the signal that ended it.\n\n" +
			"--attach chooses where cleat steps in between the program, its loader (libOpenCL) and the drivers:\n" +
			"  preload  in front of the loader; this records exactly what the program calls\n" +
			"  layer    inside the loader, which must support OpenCL layers; CUDA's does not\n" +
			"  icd      behind the loader, as a driver; this works with any loader, even a built-in one",
		Args: cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	options, choose := programFlags(cmd, "return an OpenCL error for a call that would crash, instead of passing it on")
	output := flags.StringP("output", "o", "cleat.trace", "write the trace to `FILE`; %h stands for the host's name and %p for the process ID")
	mode := flags.String("attach", "preload", "attach to the program in this `MODE`: preload, layer or icd")
	follow := flags.BoolP("follow", "f", false, "print each call as it happens, and calls that hang")
	quiet := flags.BoolP("quiet", "q", false, "print no summary")
	flags.BoolVar(&options.Sync, "sync", false, "wait for each command as it is enqueued, to find the launch that makes the device fail")
	flags.IntVar(&options.DeviceTime, "device-time", 0, "record when commands ran on the device; with =`N`, time only one command in N")
	flags.Lookup("device-time").NoOptDefVal = "1"
	flags.BoolVar(&options.Stacks, "stacks", false, "record the whole stack, with Python's frames, of each enqueue, wait, creation and build")
	flags.BoolVar(&options.Capture, "capture", false, "also record the program's data, so that cleat replay can run the trace")
	flags.BoolVar(&options.FromSource, "from-source", false, "capture, and make a program that caches binaries build from source, so that the trace runs on other devices")
	plan, failOn := planFlags(cmd), failOnFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, command []string) (err error) {
		if _, err := strconv.Atoi(command[0]); err == nil && options.DeviceTime == 1 && cmd.ArgsLenAtDash() != 0 {
			return fmt.Errorf("write --device-time=%s, with the equals sign", command[0])
		}
		if flags.Changed("device-time") && (options.DeviceTime < 1 || options.DeviceTime > timing.MaxEvery) {
			return fmt.Errorf("--device-time=%d: N should lie between 1 and %d", options.DeviceTime, timing.MaxEvery)
		}
		if (options.Capture || options.FromSource) && (plan.MaxSize > 0 || plan.OnlyTotals) {
			return errors.New("a capture needs every call: leave out --max-size and --summary-only")
		}
		if options.Attach, err = launch.ParseAttach(*mode); err != nil {
			return err
		}
		if err := choose(); err != nil {
			return err
		}
		session, err := launch.Prepare(*output, *plan, *options, command)
		if err != nil {
			return err
		}
		noteFlags(cmd, session.Collector.File())
		defer watchForHangs(session.Collector, plan)()
		stop := func() error { return nil }
		if *follow {
			stop, err = report.Follow(os.Stderr, session.Collector.Path())
		} else if plan.OnlyTotals {
			stop, err = keepTotals(session.Collector)
		}
		if err != nil {
			return errors.Join(err, session.Finish())
		}
		return runSession(session, stop, *quiet, failOn)
	}
	return cmd
}

// runSession runs the program and prints the summary. It fails only if the program cannot be started.
// Trouble with the trace is a warning, so that cleat still exits with the program's status.
func runSession(session *launch.Session, stopReading func() error, quiet bool, failOn *threshold) error {
	ending, err := session.Run()
	trouble := errors.Join(stopReading(), session.Finish())
	if exitStatus = ending.Status; err == nil && (!quiet || *failOn != "") {
		trouble = errors.Join(trouble, readTraces([]string{session.Path()}, report.Range{}, func(s *report.Source) error {
			summary, err := mistakes.Diagnose(s)
			if err != nil {
				return err
			}
			if failed := failOn.apply(summary.Findings); !quiet {
				fmt.Fprintf(os.Stderr, "\n%s\nThe trace is in %s\n", summary, text.Safe(session.Path()))
			} else if failed != nil {
				fmt.Fprintln(os.Stderr, failed)
			}
			return nil
		}))
		if ending.Survivors && !quiet {
			warn("processes that the program started are still running, and add to the trace")
		}
	}
	if trouble != nil {
		warn(trouble.Error())
	}
	return err
}
