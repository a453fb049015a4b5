package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Run any program on cleat's own loader, with checks and repairs",
		Long: "Run any program with cleat as its OpenCL loader, in place of libOpenCL. No trace is written.\n\n" +
			"A call that mixes objects of two platforms, or that the driver lacks, gets an error instead of crashing.\n" +
			"Platforms with GPUs are listed first. A NULL platform means the first one that has the requested type\n" +
			"of device. If an old driver lacks a function, an equivalent older one is called where there is one.\n\n" +
			"Each refusal or repair is explained once on the standard error.",
		Args: cobra.MinimumNArgs(1),
	}
	options, choose := programFlags(cmd, "also refuse released handles and unmapped host memory")
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if err := choose(); err != nil {
			return err
		}
		ending, err := launch.Run(*options, command)
		exitStatus = ending.Status
		return err
	}
	return cmd
}

// programFlags adds the flags of a command that runs a program.
// Call the returned function before the program starts: it resolves --platform and --device into the options.
func programFlags(cmd *cobra.Command, checkUsage string) (*launch.Options, func() error) {
	options, flags := new(launch.Options), cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&options.Check, "check", false, checkUsage)
	platform := flags.String("platform", "", "show the program only the platform that matches `TEXT`, and load no other driver")
	device := flags.String("device", "", "show the program only the device that matches `TEXT`: a part of a name, a type, or a position such as 1:0")
	return options, func() (err error) {
		// A closed pipe must not end cleat while the program still needs it.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if *platform != "" || *device != "" {
			probing := &inventory.Options{Timeout: probeTimeout}
			options.Choice, err = whileProbing(probing, func(ctx context.Context) (*launch.Choice, error) {
				return inventory.Choose(ctx, *probing, *platform, *device)
			})
		}
		if c := options.Choice; c != nil && c.Empty {
			warn(fmt.Sprintf("the platform %q has no devices: cleat doctor says why", c.Platform))
		}
		return err
	}
}
