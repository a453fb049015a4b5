package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info",
		Short: "Describe platforms and devices, and the file and library that each came from",
		Long: "Describe platforms and devices, and the file and library that each came from.\n" +
			"Each driver is loaded in a child process, so the others are still shown if one crashes or hangs.",
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	brief := cmd.Flags().BoolP("list", "l", false, "print one line for each device")
	var options inventory.Options
	addTimeoutFlag(cmd, &options)
	cmd.RunE = func(*cobra.Command, []string) error {
		depth := inventory.DescribeDevices
		if *brief {
			depth = inventory.ListDevices
		}
		info, err := whileProbing(&options, func(ctx context.Context) (*inventory.Info, error) { return inventory.Gather(ctx, options, depth) })
		if info == nil {
			return err
		}
		return errors.Join(err, show(info, *asJSON))
	}
	return cmd
}
