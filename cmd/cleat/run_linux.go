package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/refusals"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/core/staging"
	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run any program on cleat's own loader, with checks and repairs",
		Long: "Run any program with cleat as its OpenCL loader, in place of libOpenCL. No trace is kept.\n\n" +
			"A call that mixes objects of two platforms, or that the driver lacks, gets an error instead of crashing.\n" +
			"Platforms with GPUs are listed first. A NULL platform means the first one that has the requested type\n" +
			"of device. If an old driver lacks a function, an equivalent older one is called where there is one.\n\n" +
			"Each refusal or repair is explained once on the standard error. With --explain, so are the calls that\n" +
			"a driver has refused, or should have: those are explained when the program has ended.",
		Args: cobra.MinimumNArgs(1),
	}
	options, choose := programFlags(cmd, "also refuse released handles and unmapped host memory")
	explains := cmd.Flags().Bool("explain", false, "also explain the calls that a driver refuses, at the cost of tracing them")
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if err := choose(); err != nil {
			return err
		}
		// A trace that is already being recorded will have the findings.
		if *explains && os.Getenv(record.FileVariable) == "" {
			return runAndExplain(*options, command)
		}
		ending, err := launch.Run(*options, command)
		exitStatus = ending.Status
		return err
	}
	return cmd
}

// runAndExplain runs a program under a temporary trace that keeps only totals, and prints the rules that its calls broke.
func runAndExplain(options launch.Options, command []string) error {
	directory, err := os.MkdirTemp("", "cleat-check-")
	if err != nil {
		return err
	}
	var ending launch.Ending
	defer func() {
		if ending.Survivors {
			warn("processes that the program started are still running, and record their calls in " + directory)
		} else {
			_ = os.RemoveAll(directory) // it is only a temporary file
		}
	}()
	options.Attach = shim.Loader
	session, err := launch.Prepare(collect.Literal(filepath.Join(directory, "trace")), collect.Plan{OnlyTotals: true}, options, command)
	if err != nil {
		return err
	}
	stop, err := keepTotals(session.Collector)
	if err != nil {
		return errors.Join(err, session.Finish())
	}
	ending, err = session.Run()
	exitStatus = ending.Status
	trouble := errors.Join(stop(), session.Finish())
	if err == nil {
		trouble = errors.Join(trouble, printBrokenRules(session.Path()))
	}
	if trouble != nil {
		warn(trouble.Error())
	}
	return err
}

// printBrokenRules leaves out the notes on probing, which a correct program may get.
func printBrokenRules(path string) error {
	summary, err := summarizeTraces([]string{path}, report.Range{})
	if err != nil {
		return err
	}
	for _, f := range summary.Findings {
		if refusals.IsOwn(f.Kind) && (f.Severity != finding.Note || f.Kind == refusals.NotPortable) {
			fmt.Fprintln(os.Stderr, "cleat:", f)
		}
	}
	return nil
}

// programFlags adds the flags of a command that runs a program.
// Call the returned function before the program starts: it resolves --platform and --device into the options.
func programFlags(cmd *cobra.Command, checkUsage string) (*launch.Options, func() error) {
	options, flags := new(launch.Options), cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&options.Check, "check", false, checkUsage)
	platform := flags.String("platform", "", "show the program only the platform that matches `TEXT`, and load no other driver")
	device := flags.String("device", "", "show the program only the device that matches `TEXT`: a part of a name, a type, or a position such as 1:0")
	fast := flags.String("fast-transfers", "false", "move ordinary memory to and from a GPU through pinned memory, on many cores; with the `MODE` always, which is for tests, do that for every transfer")
	flags.Lookup("fast-transfers").NoOptDefVal = "true"
	return options, func() (err error) {
		switch mode := strings.ToLower(*fast); mode {
		case "true", staging.Always:
			options.FastTransfers = mode
		case "false":
		default:
			return fmt.Errorf("there is no mode %q: give --fast-transfers, or --fast-transfers=always", *fast)
		}
		// A closed pipe must not end cleat while the program still needs it.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if *platform != "" || *device != "" {
			probing := &inventory.Options{Timeout: probeTimeout}
			options.Choice, err = whileProbing(probing, func(ctx context.Context) (*launch.Choice, error) {
				return inventory.Choose(ctx, *probing, *platform, *device)
			})
		}
		if c := options.Choice; c != nil && c.Empty {
			warn(fmt.Sprintf("the platform %q has no devices: cleat doctor says why", c.Platform))
		}
		return err
	}
}
