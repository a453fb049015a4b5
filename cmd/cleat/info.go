package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/machine/doctor"
)

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Describe platforms and devices, and the file and library that each came from",
		Long: "Describe platforms and devices, and the file and library that each came from.\n" +
			"Each driver is asked in a process of its own, so one that crashes or hangs costs only its own part.",
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	brief := cmd.Flags().BoolP("list", "l", false, "print one line for each device")
	options := probeFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		info, err := whileProbing(options, func(ctx context.Context) (*doctor.Info, error) { return doctor.Gather(ctx, *options, *brief) })
		if info == nil {
			return err
		}
		return errors.Join(err, show(info, *asJSON))
	}
	return cmd
}
