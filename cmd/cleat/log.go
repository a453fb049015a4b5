package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/report"
)

func logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log FILE...",
		Short: "Print a line for each call in traces",
		Long: "Print a line for each call in traces, in the order in which the calls returned:\n\n" +
			"  SECONDS [PROCESS/THREAD] FUNCTION(ARGUMENTS) = RESULT <DURATION> on PLATFORM\n\n" +
			"Long strings and arrays are shortened, except in JSON.",
		Args: cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object per line")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		return readTraces(paths, func(s *report.Source) error {
			if dropped := s.Dropped(); dropped > 0 {
				defer warn(report.DroppedNotice(dropped))
			}
			return report.Log(os.Stdout, s, *asJSON)
		})
	}
	return cmd
}
