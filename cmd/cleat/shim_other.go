//go:build !linux

package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// shimCommands returns stand-ins for the commands that need Linux. Each says what to do instead.
func shimCommands() (commands []*cobra.Command) {
	const record = "set CLEAT_TRACE=FILE to record a Go program that uses cleat, and read it with cleat report"
	for name, instead := range map[string]string{
		"trace": record,
		"shim":  record,
		"run":   "run the program by itself, and check the installation with cleat doctor",
	} {
		commands = append(commands, &cobra.Command{Use: name, Short: "Only on Linux: " + instead, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return fmt.Errorf("%s works only on Linux: %s", name, instead) }})
	}
	return commands
}

func startStatus(error) int { return 0 }

// captureFlags adds the flags that also apply to an earlier capture.
func captureFlags(cmd *cobra.Command) capturer {
	cmd.Flags().String("platform", "", "replay on the platform that matches `TEXT`")
	cmd.Flags().String("device", "", "replay on the device that matches `TEXT`")
	return func([]string, bool) (string, func(), error) {
		return "", nil, errors.New("only on Linux can cleat run a program: record a Go program with CLEAT_TRACE=FILE and CLEAT_CAPTURE=1, and run cleat sanitize FILE")
	}
}
