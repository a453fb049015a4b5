package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log FILE...",
		Short: "Print a line for each call or each launch in traces",
		Long: "Print a line for each call in traces, in the order in which the calls returned:\n\n" +
			"  SECONDS [PROCESS/THREAD] FUNCTION(ARGUMENTS) = RESULT <DURATION> on PLATFORM\n\n" +
			"With --launches, print a line for each launch, with its arguments:\n\n" +
			"  SECONDS [PROCESS/THREAD] KERNEL:N GLOBAL / LOCAL <TIME> (NAME=VALUE, ...) in QUEUE\n\n" +
			"Long strings and arrays are shortened, except in JSON. A line must pass every filter that is given.",
		Example: "  cleat log --errors cleat.trace\n  cleat log --function 'clEnqueue*' --from 1.5 --to 1600ms --device-time cleat.trace\n" +
			"  cleat log --launches --from blur:50 --to blur:60 cleat.trace\n  cleat log --object buffer#7 cleat.trace",
		Args: cobra.MinimumNArgs(1),
	}
	var filter report.Filter
	var format report.Format
	flags, within := cmd.Flags(), rangeFlags(cmd)
	flags.BoolVar(&format.JSON, "json", false, "print a JSON object per line")
	flags.BoolVar(&format.Launches, "launches", false, "print a line for each launch, in place of the calls")
	flags.BoolVar(&format.Stacks, "stacks", false, "print the stack under each line that has one")
	functions := flags.StringSlice("function", nil, "show only the functions with these `NAMES`, which may be patterns such as 'clEnqueue*'")
	flags.BoolVar(&filter.Errors, "errors", false, "show only the calls that failed")
	flags.IntSliceVar(&filter.Threads, "thread", nil, "show only the threads with these `IDS`")
	flags.Func("kernel", "show only what is about the kernel with this `NAME`, or about one launch such as blur:3", func(name string) (err error) {
		if filter.Kernel, err = model.ParseLaunchName(name); !strings.Contains(name, ":") {
			filter.Kernel.Number = 0
		}
		return err
	})
	flags.Func("object", "show only what uses the object with this `NAME`, such as buffer#7, or shares its bytes", filter.Object.Set)
	flags.BoolVar(&filter.Commands, "device-time", false, "add a line for each command that was timed on its device")
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if filter.Functions, err = report.FindFunctions(*functions); err != nil {
			return err
		}
		return readCalls(paths, *within, func(s *report.Source) error { return report.Log(os.Stdout, s, filter, format) })
	}
	return cmd
}
