package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report FILE...",
		Short: "Total the calls, kernels and transfers in traces",
		Args:  cobra.MinimumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	html := htmlFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		if done, err := html(paths); done {
			return err
		}
		return readTraces(paths, func(s *report.Source) error {
			summary, err := diagnosed(s)
			if err != nil {
				return err
			}
			return show(summary, *asJSON)
		})
	}
	return cmd
}

// readTraces opens traces for read, and then warns of what is cut or damaged.
func readTraces(paths []string, read func(*report.Source) error) error {
	source, err := report.Open(paths...)
	if err != nil {
		return err
	}
	err = read(source)
	for _, warning := range source.Warnings() {
		warn("warning: " + warning)
	}
	return errors.Join(err, source.Close())
}
