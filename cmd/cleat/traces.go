package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
)

func rangeFlags(cmd *cobra.Command) *report.Range {
	r := new(report.Range)
	cmd.Flags().Func("from", "leave out what is before this `POINT`: a time such as 1.5 or 200ms, or a launch such as blur:50", r.From.Set)
	cmd.Flags().Func("to", "leave out what is after this `POINT`", r.To.Set)
	return r
}

// readTraces opens traces and passes them to a function. Afterwards it warns of those that are cut short or damaged.
func readTraces(paths []string, within report.Range, read func(*report.Source) error) error {
	source, err := report.Open(paths...)
	if err != nil {
		return err
	}
	for _, path := range source.Repeats() {
		warn(path + " repeats a trace that was named before it, and counts once")
	}
	if _, ok := terminal(); ok {
		source.ShowProgress(os.Stderr)
	}
	if err = source.Limit(within); err == nil {
		err = read(source)
	}
	for _, warning := range source.Warnings() {
		warn("warning: " + warning)
	}
	return errors.Join(err, source.Close())
}

// readCalls is readTraces for a log or an export. These have no place to say what the traces lack, so it warns of that.
func readCalls(paths []string, within report.Range, read func(*report.Source) error) error {
	return readTraces(paths, within, func(s *report.Source) error {
		err := read(s)
		for _, gap := range s.Gaps() {
			warn(gap)
		}
		return err
	})
}

func summarizeTraces(paths []string, within report.Range) (summary *report.Summary, err error) {
	err = readTraces(paths, within, func(s *report.Source) (err error) {
		summary, err = mistakes.Diagnose(s)
		return err
	})
	return summary, err
}
