package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/export"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/replay/reproducer"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

type exporter func(out string, s *report.Source) error

var exporters = map[string]exporter{
	"chrome":  oneFile(export.Chrome),
	"pprof":   oneFile(export.Pprof),
	"csv":     oneFile(export.CSV),
	"sources": exportSources,
}

const formatNames = "chrome, pprof, csv, sources, c or go"

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --format FORMAT -o OUT FILE...",
		Short: "Write traces for Perfetto, pprof or a spreadsheet, their kernel sources, or one launch as a program",
		Long: "Write traces in another format:\n\n" +
			"  chrome   JSON for Perfetto, with an arrow from each enqueue to its command\n" +
			"  pprof    time by stack or by call site, for go tool pprof\n" +
			"  csv      a row for each call, each timed command and each region\n" +
			"  sources  kernel sources and build options, into the directory OUT\n" +
			"  c, go    the launch that --kernel names, as a program with its data, into the directory OUT; this replays a capture",
		Example: "  cleat export --format chrome -o trace.json cleat.trace\n  cleat export --format c --kernel blur:3 -o DIR run.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	format := cmd.Flags().String("format", "", "the `FORMAT`: "+formatNames)
	out := cmd.Flags().StringP("output", "o", "", "write to `OUT`, or with - to the standard output")
	options, within := replayFlags(cmd), rangeFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		write, language := exporters[strings.ToLower(*format)], reproducer.Language(strings.ToLower(*format))
		isProgram := language == reproducer.C || language == reproducer.Go
		switch {
		case *format == "":
			return errors.New("choose a --format: " + formatNames)
		case write == nil && !isProgram:
			return fmt.Errorf("there is no format %q: choose %s", *format, formatNames)
		case *out == "":
			return errors.New("name the output with -o OUT")
		case isProgram && *within != report.Range{}:
			return errors.New("the formats c and go take one launch: name it with --kernel, and leave out --from and --to")
		case isProgram:
			return exportLaunch(paths, *out, language, options)
		case slices.ContainsFunc([]string{"kernel", "device", "tolerance", "timeout"}, cmd.Flags().Changed):
			return errors.New("--kernel, --device, --tolerance and --timeout are for the formats c and go")
		}
		return readCalls(paths, *within, func(s *report.Source) error { return write(*out, s) })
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
	paths, lacking, err := export.Sources(directory, s)
	for _, path := range paths {
		fmt.Println(text.Safe(path))
	}
	for _, notice := range lacking {
		warn(notice)
	}
	return err
}

func exportLaunch(paths []string, directory string, language reproducer.Language, options *replay.Options) error {
	switch {
	case options.Only == model.LaunchName{}:
		return errors.New("name the launch with --kernel NAME or --kernel NAME:N")
	case len(paths) > 1:
		return errors.New("a launch is exported from one capture: name only that")
	case directory == "-":
		return errors.New("a program and its data are several files: name a directory with -o")
	}
	bar := newProgressBar(false)
	options.Progress = bar.show
	result, err := replay.ExtractLaunch(paths[0], *options, func(x *replay.Extract) error {
		bar.erase()
		written, err := reproducer.Write(directory, language, x, options.Tolerance)
		for _, path := range written {
			fmt.Println(text.Safe(path))
		}
		if x.Trouble != "" {
			warn("the program checks no output, because " + x.Trouble)
		}
		return err
	})
	if bar.erase(); err != nil {
		return err
	}
	for _, f := range result.Findings {
		fmt.Fprintln(os.Stderr, f)
	}
	if result.Failed() {
		exitStatus = 1
	}
	return nil
}
