package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/doctor"
)

func infoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info",
		Short: "List platforms and devices, and the file and library that each came from",
		Args:  cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(*cobra.Command, []string) error {
		info, err := doctor.Gather()
		return errors.Join(err, show(info, *asJSON))
	}
	return cmd
}
