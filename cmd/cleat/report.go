package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [flags] FILE...",
		Short: "Show where the time went in traces, and what went wrong",
		Long: "Show the findings of traces, and their totals for each device, kernel, transfer, build and function.\n" +
			"Several files, such as those of an MPI job, are merged. Device times need cleat trace --device-time.",
		Example: "  cleat report cleat.trace\n  cleat report --diff before.trace after.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, which has every row")
	all := cmd.Flags().BoolP("all", "a", false, "show every row, and whole names")
	diff := cmd.Flags().Bool("diff", false, "compare two traces, A and B, instead of merging them")
	html, failOn := htmlFlag(cmd), failOnFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("fail-on", "diff")
	cmd.MarkFlagsMutuallyExclusive("fail-on", "html")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if done, err := html(paths); done {
			return err
		}
		if *diff {
			d, err := compareTraces(paths)
			if err != nil {
				return err
			}
			return showReport(d, *asJSON, *all)
		}
		summary, err := summarizeTraces(paths...)
		if err != nil {
			return err
		}
		failOn.apply(summary)
		return showReport(summary, *asJSON, *all)
	}
	return cmd
}

func showReport(result interface{ Text(all bool) string }, asJSON, all bool) error {
	if asJSON {
		return printJSON(result)
	}
	_, err := fmt.Print(result.Text(all))
	return err
}

func summarizeTraces(paths ...string) (summary *report.Summary, err error) {
	err = readTraces(paths, func(s *report.Source) (err error) {
		summary, err = mistakes.Diagnose(s)
		return err
	})
	return summary, err
}

func compareTraces(paths []string) (*report.Diff, error) {
	if len(paths) != 2 {
		return nil, fmt.Errorf("--diff compares two traces, and got %d: cleat report --diff A B", len(paths))
	}
	var runs [2]*report.Summary
	for i, path := range paths {
		var err error
		if runs[i], err = summarizeTraces(path); err != nil {
			return nil, err
		}
		for _, gap := range runs[i].Gaps() {
			warn("warning: " + path + ": " + gap)
		}
	}
	return report.Compare(runs[0], runs[1]), nil
}

// readTraces opens traces and passes them to a function. Afterwards it warns of those that are cut short or damaged.
func readTraces(paths []string, read func(*report.Source) error) error {
	source, err := report.Open(paths...)
	if err != nil {
		return err
	}
	if _, ok := terminal(); ok {
		source.ShowProgress(os.Stderr)
	}
	err = read(source)
	for _, warning := range source.Warnings() {
		warn("warning: " + warning)
	}
	return errors.Join(err, source.Close())
}
