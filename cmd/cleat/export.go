package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
)

type exporter func(out string, s *report.Source) error

var exporters = map[string]exporter{
	"chrome":  oneFile(export.Chrome),
	"pprof":   oneFile(export.Pprof),
	"csv":     oneFile(export.CSV),
	"sources": exportSources,
}

const formatNames = "chrome, pprof, csv or sources"

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --format FORMAT -o OUT FILE...",
		Short: "Write traces for Perfetto, pprof or a spreadsheet, or their kernel sources",
		Long: "Write traces in another format:\n\n" +
			"  chrome   JSON for Perfetto, with an arrow from each enqueue to its command\n" +
			"  pprof    time by call site, for go tool pprof\n" +
			"  csv      a row for each call and each timed command\n" +
			"  sources  kernel sources and build options, into the directory OUT",
		Example: "  cleat export --format chrome -o trace.json cleat.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	format := cmd.Flags().String("format", "", "the `FORMAT`: "+formatNames)
	out := cmd.Flags().StringP("output", "o", "", "write to `OUT`, or with - to the standard output")
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		write := exporters[strings.ToLower(*format)]
		switch {
		case *format == "":
			return errors.New("choose a --format: " + formatNames)
		case write == nil:
			return fmt.Errorf("there is no format %q: choose %s", *format, formatNames)
		case *out == "":
			return errors.New("name the output with -o OUT")
		}
		return readCalls(paths, func(s *report.Source) error { return write(*out, s) })
	}
	return cmd
}

func oneFile(write func(io.Writer, *report.Source) error) exporter {
	return func(out string, s *report.Source) error {
		if out == "-" {
			s.ShowProgress(nil) // the bar would cut into the output
		}
		return export.ToFile(out, func(w io.Writer) error { return write(w, s) })
	}
}

func exportSources(directory string, s *report.Source) error {
	if directory == "-" {
		return errors.New("sources are several files: name a directory with -o")
	}
	paths, err := export.Sources(directory, s)
	for _, path := range paths {
		fmt.Println(text.Safe(path))
	}
	return err
}
