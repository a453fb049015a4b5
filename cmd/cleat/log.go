package main

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/report"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log FILE...",
		Short: "Print a line for each call in traces",
		Long: "Print a line for each call in traces, in the order in which the calls returned:\n\n" +
			"  SECONDS [PROCESS/THREAD] FUNCTION(ARGUMENTS) = RESULT <DURATION> on PLATFORM\n\n" +
			"Long strings and arrays are shortened, except in JSON. A line must pass every filter that is given.",
		Example: "  cleat log --errors cleat.trace\n  cleat log --function 'clEnqueue*' --from 1.5 --to 1600ms --device-time cleat.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	var filter report.Filter
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print a JSON object per line")
	functions := flags.StringSlice("function", nil, "show only the functions with these `NAMES`, which may be patterns such as 'clEnqueue*'")
	flags.BoolVar(&filter.Errors, "errors", false, "show only the calls that failed")
	flags.IntSliceVar(&filter.Threads, "thread", nil, "show only the threads with these `IDS`")
	flags.Func("from", "leave out the calls that end before this `TIME`, such as 1.5 or 200ms", parseTime(&filter.From))
	flags.Func("to", "leave out the calls that start after this `TIME`", parseTime(&filter.To))
	flags.BoolVar(&filter.Commands, "device-time", false, "add a line for each command that was timed on its device")
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		if filter.Functions, err = report.FindFunctions(*functions); err != nil {
			return err
		}
		if filter.From != nil && filter.To != nil && *filter.From > *filter.To {
			return errors.New("--from is later than --to")
		}
		return readCalls(paths, func(s *report.Source) error { return report.Log(os.Stdout, s, filter, *asJSON) })
	}
	return cmd
}

// parseTime takes plain seconds too, since that is what a log shows.
func parseTime(to **time.Duration) func(string) error {
	return func(value string) error {
		for _, unit := range []string{"", "s"} {
			if t, err := time.ParseDuration(strings.ReplaceAll(value, " ", "") + unit); err == nil {
				*to = &t
				return nil
			}
		}
		return errors.New("give a time since the recording began, such as 1.5 or 200ms")
	}
}

// readCalls is readTraces for a log or an export. These have no place to say what the traces lack, so it warns of that.
func readCalls(paths []string, read func(*report.Source) error) error {
	return readTraces(paths, func(s *report.Source) error {
		err := read(s)
		for _, gap := range s.Gaps() {
			warn(gap)
		}
		return err
	})
}
