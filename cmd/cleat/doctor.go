package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/doctor"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [flags] [-- PROGRAM]",
		Short: "Say what is wrong with this OpenCL installation, and how to fix it",
		Long: "Say what is wrong with this OpenCL installation, and how to fix it. It changes nothing.\n" +
			"Each driver runs a kernel in a process of its own, and then beside the others.\n\n" +
			"On Linux, given a program or a shared library, it also says which loader that would get and what it would see,\n" +
			"without running it. It exits with 1 if a finding is an error.",
	}
	cmd.Flags().SetInterspersed(false)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	options := probeFlags(cmd)
	cmd.Flags().StringVar(&options.Root, "root", "", "a `DIRECTORY` that stands in for / where hardware is looked up")
	cmd.Flags().Lookup("root").Hidden = true
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		program := append(command, "")[0] // its arguments make no difference
		diagnosis, err := whileProbing(options, func(ctx context.Context) (*doctor.Diagnosis, error) { return doctor.Examine(ctx, *options, program) })
		if err != nil {
			return err
		}
		if diagnosis.Failed() {
			exitStatus = 1
		}
		return show(diagnosis, *asJSON)
	}
	return cmd
}

func probeCommand() *cobra.Command {
	return &cobra.Command{Use: doctor.ProbeCommand, Hidden: true, RunE: func(*cobra.Command, []string) error { return doctor.Serve() }}
}

const probeTimeout = 10 * time.Second

func probeFlags(cmd *cobra.Command) *doctor.Options {
	options := new(doctor.Options)
	cmd.Flags().DurationVar(&options.Timeout, "timeout", probeTimeout, "how long a driver may take over one step")
	return options
}

// whileProbing shows progress during some work, and lets it end its children if this process is told to stop.
// A terminal gets a line that changes, and a log gets the slow steps.
func whileProbing[T any](options *doctor.Options, work func(context.Context) (T, error)) (T, error) {
	options.Progress = func(step string, slow bool) {
		if slow {
			warn("waiting for " + step)
		}
	}
	if width, ok := terminal(); ok && os.Getenv("TERM") != "dumb" {
		const erase = "\r\x1b[K"
		options.Progress = func(step string, _ bool) { fmt.Fprintf(os.Stderr, erase+"%.*s", max(width, 40)-1, text.Safe(step)) }
		defer fmt.Fprint(os.Stderr, erase)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return work(ctx)
}
