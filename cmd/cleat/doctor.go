package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/machine/doctor"
)

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [flags] [-- PROGRAM]",
		Short: "Say what is wrong with this OpenCL installation, and how to fix it",
		Long: "Say what is wrong with this OpenCL installation, and how to fix it. The doctor applies no fix itself.\n" +
			"Each driver must run a test kernel: first alone in a child process, and then with the other drivers loaded.\n\n" +
			"On Linux, PROGRAM may be a program or a shared library. The doctor then also says which OpenCL loader\n" +
			"(libOpenCL) it would get, and tries each driver with the program's libraries loaded.\n" +
			"That runs the constructors of those libraries, but not the program itself.\n\n" +
			"The exit status is 1 if any finding is an error.",
	}
	cmd.Flags().SetInterspersed(false)
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	var options doctor.Options
	addTimeoutFlag(cmd, &options.Options)
	cmd.Flags().StringVar(&options.Root, "root", "", "a `DIRECTORY` that stands in for / where hardware is looked up")
	cmd.Flags().Lookup("root").Hidden = true
	cmd.RunE = func(_ *cobra.Command, command []string) error {
		if len(command) > 0 {
			options.Program = command[0] // its arguments make no difference
		}
		diagnosis, err := whileProbing(&options.Options, func(ctx context.Context) (*doctor.Diagnosis, error) { return doctor.Examine(ctx, options) })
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
