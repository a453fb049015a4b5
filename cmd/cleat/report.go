package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [flags] FILE...",
		Short: "Show where the time went in traces, and what went wrong",
		Long: "Show the findings of traces, and their totals for each device, region, kernel, transfer, build and function.\n" +
			"Several files, such as those of an MPI job, are merged. Device times need cleat trace --device-time.",
		Example: "  cleat report cleat.trace\n  cleat report --from blur:50 --to blur:60 cleat.trace\n  cleat report --diff --fail-if-slower 10% before.trace after.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, which has every row")
	all := cmd.Flags().BoolP("all", "a", false, "show every row, and whole names")
	diff := cmd.Flags().Bool("diff", false, "compare two traces, A and B, instead of merging them")
	var allowedGrowth *float64
	cmd.Flags().Func("fail-if-slower", "with --diff, exit with 1 if a kernel, a direction of transfers or the builds took more than this `PERCENT` longer in B", func(value string) (err error) {
		allowedGrowth, err = parsePercent(value)
		return err
	})
	html, failOn, within := htmlFlag(cmd), failOnFlag(cmd), rangeFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("fail-on", "html")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if allowedGrowth != nil && !*diff {
			return errors.New("--fail-if-slower compares two traces: cleat report --diff --fail-if-slower 10% A B")
		}
		if done, err := html(paths, *within); done {
			return err
		}
		if *diff {
			d, err := compareTraces(paths, *within)
			if err != nil {
				return err
			}
			failOn.apply(d.NewFindings)
			err = failIfSlower(d, allowedGrowth)
			return errors.Join(showReport(d, *asJSON, *all), err)
		}
		summary, err := summarizeTraces(paths, *within)
		if err != nil {
			return err
		}
		failOn.apply(summary.Findings)
		return showReport(summary, *asJSON, *all)
	}
	return cmd
}

func parsePercent(value string) (*float64, error) {
	percent, err := strconv.ParseFloat(strings.Trim(value, " %"), 64)
	if err != nil || percent < 0 || math.IsNaN(percent) {
		return nil, errors.New("give a percentage, such as 10%")
	}
	return &percent, nil
}

func failIfSlower(d *report.Diff, percent *float64) error {
	if percent == nil {
		return nil
	}
	isSlower, err := d.Judge(*percent)
	if isSlower {
		exitStatus = 1
	}
	return err
}

func showReport(result interface{ Text(all bool) string }, asJSON, all bool) error {
	if asJSON {
		return printJSON(result)
	}
	_, err := fmt.Print(result.Text(all))
	return err
}

func compareTraces(paths []string, within report.Range) (*report.Diff, error) {
	if len(paths) != 2 {
		return nil, fmt.Errorf("--diff compares two traces, and got %d: cleat report --diff A B", len(paths))
	}
	var runs [2]*report.Summary
	for i, path := range paths {
		var err error
		if runs[i], err = summarizeTraces([]string{path}, within); err != nil {
			return nil, fmt.Errorf("in %c: %w", 'A'+i, err)
		}
		for _, gap := range runs[i].Gaps() {
			warn("warning: " + path + ": " + gap)
		}
	}
	return report.Compare(runs[0], runs[1]), nil
}
