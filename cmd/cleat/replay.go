package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cleat-cl/cleat/internal/replay"
	"github.com/cleat-cl/cleat/internal/replay/device"
	"github.com/cleat-cl/cleat/internal/replay/script"
	"github.com/cleat-cl/cleat/internal/trace/element"
	"github.com/cleat-cl/cleat/internal/trace/include"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [flags] FILE",
		Short: "Run a capture without its program, compare devices, or study one launch",
		Long: "Run a trace that was recorded with cleat trace --capture, and check what is read back against it.\n" +
			"cleat exits with 0 if that matches, and with 1 if it does not.\n\n" +
			"With --compare, each launch runs on two devices, from the same inputs. With --kernel, one launch\n" +
			"is timed from its true inputs, as it was captured and as the other flags change it.\n\n" +
			"A replay runs the capture's kernels, which on a CPU can do all that a program can.",
		Example: "  cleat replay run.trace\n  cleat replay --device nvidia --compare pocl run.trace\n" +
			"  cleat replay --kernel blur:3 --local 16x8 --repeat 50 run.trace\n  cleat replay --kernel blur:3 --tune run.trace",
		Args: cobra.ExactArgs(1),
	}
	flags, options := cmd.Flags(), replayFlags(cmd)
	flags.StringVar(&options.Compare, "compare", "", "also run each launch on the device that matches `TEXT`, and compare the outputs")
	flags.Func("local", "with --kernel, use this local `SIZE`, such as 16x8, or auto", func(value string) error {
		sides, err := replay.ParseLocalSize(value)
		options.Local = &sides
		return err
	})
	flags.IntVar(&options.Repeat, "repeat", 0, "with --kernel, time the launch `N` times")
	flags.BoolVar(&options.Tune, "tune", false, "with --kernel, try the legal local sizes, and rank those whose output is equal")
	buildOptions := flags.String("options", "", "build with these `OPTIONS`; the program's own -D, -I and -cl-std stay unless they are given anew")
	source := flags.String("source", "", "build the kernels that `FILE` has from that file")
	asJSON := flags.Bool("json", false, "print JSON")
	cmd.RunE = func(_ *cobra.Command, paths []string) (err error) {
		for _, name := range []string{"local", "repeat", "tune"} {
			if flags.Changed(name) && !flags.Changed("kernel") {
				return fmt.Errorf("--%s is for one launch: name that with --kernel NAME or --kernel NAME:N", name)
			}
		}
		if flags.Changed("repeat") && (options.Repeat < 1 || options.Repeat > maxRepeats) {
			return fmt.Errorf("--repeat %d: N should lie between 1 and %d", options.Repeat, maxRepeats)
		}
		if flags.Changed("options") || flags.Changed("source") {
			options.Change = new(script.Change)
		}
		if flags.Changed("options") {
			options.Change.Options = buildOptions
		}
		if flags.Changed("source") {
			if options.Change.Source, err = readSource(*source); err != nil {
				return err
			}
		}
		bar := newProgressBar(options.Tune)
		options.Progress = bar.show
		report, err := replay.Run(paths[0], *options)
		if bar.erase(); err != nil {
			return err
		}
		if report.Failed() {
			exitStatus = 1
		}
		return show(report, *asJSON)
	}
	return cmd
}

const maxRepeats = 1_000_000

// replayFlags adds the flags of a command that replays a capture.
func replayFlags(cmd *cobra.Command) *replay.Options {
	options, flags := &replay.Options{Tolerance: element.Default}, cmd.Flags()
	flags.StringVar(&options.Device, "device", "", "replay on the device that matches `TEXT`, and not on the one that was captured")
	flags.Func("kernel", "take only one `LAUNCH`: NAME:N is the Nth launch of a kernel, from 1, and NAME its first", func(value string) (err error) {
		options.Only, err = model.ParseLaunchName(value)
		return err
	})
	flags.Func("tolerance", "let floating-point values differ by this `SHARE`, such as 1e-3 or 1%; 0 compares bits (default 1e-4 for float)", func(value string) error {
		digits, isPercent := strings.CutSuffix(strings.TrimSpace(value), "%")
		share, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || share < 0 || math.IsNaN(share) || math.IsInf(share, 0) {
			return errors.New("it should be a number such as 1e-3 or 1%, or 0")
		}
		if options.Tolerance = element.Tolerance(share); isPercent {
			options.Tolerance /= 100
		}
		return nil
	})
	timeoutFlag(cmd, options)
	return options
}

func timeoutFlag(cmd *cobra.Command, options *replay.Options) {
	cmd.Flags().Func("timeout", "take a command that lasts this `TIME` for a hang (default 1m, or ten times the length of the capture)", func(value string) (err error) {
		if options.Timeout, err = time.ParseDuration(strings.TrimSpace(value)); err != nil || options.Timeout <= 0 || options.Timeout > 10_000*time.Hour {
			return errors.New("it should be a time such as 30s or 5m")
		}
		return nil
	})
}

func readSource(path string) (*include.File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--source: %w", err)
	}
	defer func() { _ = file.Close() }() // it was only read
	// Some editors on Windows save UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), include.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("--source: %w", err)
	}
	return &include.File{Path: absolute, Text: string(text)}, nil
}

// deviceCommand is how cleat starts itself as a child process, to replay on a device there.
func deviceCommand() *cobra.Command {
	return &cobra.Command{Use: device.Command, Hidden: true, Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error {
		pipe, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil {
			return err
		}
		return device.Serve(uintptr(pipe))
	}}
}
