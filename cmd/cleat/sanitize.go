package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/replay"
)

func sanitizeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sanitize [flags] (-- PROGRAM [ARGUMENT...] | FILE)",
		Short: "Find the mistakes that return CL_SUCCESS: races, overruns, and reads of unwritten memory",
		Long: "Capture a program, or take an earlier capture, and find the mistakes that no status shows: commands that race,\n" +
			"host memory that does not outlast its transfer, kernels that reach outside a buffer or read what nothing wrote.\n" +
			"The launches are replayed on the program's own device, between guard zones.\n\n" +
			"cleat exits with 1 if there is an error or a warning, unless the program has failed by itself.",
		Example: "  cleat sanitize -- ./blur photo.png\n  cleat sanitize --json run.trace",
		Args:    cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	capture := captureFlags(cmd)
	var options replay.Options
	timeoutFlag(cmd, &options)
	first := flags.Int("first", 0, "check only the first `N` launches of each kernel and size")
	asJSON := flags.Bool("json", false, "print JSON; a program's standard output then goes to the standard error")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		path, isProgram := args[0], cmd.ArgsLenAtDash() == 0
		switch {
		case flags.Changed("first") && *first < 1:
			return fmt.Errorf("--first %d: N should be at least 1", *first)
		case !isProgram && len(args) > 1:
			return errors.New("name one capture, or put -- before a program and its arguments")
		case isProgram:
			var cleanUp func()
			var err error
			if path, cleanUp, err = capture(args, *asJSON); err != nil {
				return err
			}
			defer cleanUp()
		default:
			options.Device = cmp.Or(flags.Lookup("device").Value.String(), flags.Lookup("platform").Value.String())
		}
		bar := newProgressBar(false)
		options.Progress = bar.show
		verdict, err := replay.Sanitize(path, options, *first)
		if bar.erase(); err != nil && !isProgram && isExecutable(path) {
			return fmt.Errorf("%w: to sanitize a program, put -- before it", err)
		} else if err != nil {
			return err
		}
		if verdict.Failed() {
			exitStatus = cmp.Or(exitStatus, 1)
		}
		if isProgram && !*asJSON {
			_, err = fmt.Fprint(os.Stderr, "\n", verdict)
			return err
		}
		return show(verdict, *asJSON)
	}
	return cmd
}

func isExecutable(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// capturer runs a program under a capture, and sets exitStatus. It returns the capture's path, and a function that removes it if it is temporary.
type capturer func(command []string, sparesStdout bool) (path string, cleanUp func(), err error)
