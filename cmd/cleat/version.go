package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/version"
)

// versionCommand returns cleat version, and also enables cleat --version.
func versionCommand(root *cobra.Command) *cobra.Command {
	root.Version = fmt.Sprintf("%s %s/%s, built with %s", version.Get(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return &cobra.Command{
		Use:   "version",
		Short: "Print cleat's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("cleat version", root.Version)
			return err
		},
	}
}
