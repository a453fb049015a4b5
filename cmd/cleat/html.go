package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
)

// htmlFlag adds --html to a command. The function that it returns writes the page if the flag was given, and reports whether it was.
func htmlFlag(cmd *cobra.Command) func(paths []string, within report.Range) (done bool, err error) {
	out := cmd.Flags().String("html", "", "write a page with the report and a timeline to `OUT`")
	return func(paths []string, within report.Range) (bool, error) {
		switch flags := cmd.Flags(); {
		case !flags.Changed("html"):
			return false, nil
		case flags.Changed("json") || flags.Changed("diff"):
			return true, errors.New("--html cannot be combined with --json or --diff")
		}
		return true, readTraces(paths, within, func(s *report.Source) error {
			return export.ToFile(*out, func(w io.Writer) error { return export.HTML(w, s, mistakes.Diagnose) })
		})
	}
}
