package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/launch"
)

func shimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "shim -o DIR",
		Short: "Write the tracing library and the loader, for use by hand",
		Long: "Write the tracing library as a libOpenCL.so.1, as a layer, and as a driver with its .icd file.\n" +
			"It records where CLEAT_TRACE names a file, and otherwise only passes calls on.\n" +
			"The loader of cleat run goes into DIR/loader.",
		Args: cobra.NoArgs,
	}
	directory := cmd.Flags().StringP("output", "o", "", "write to this `DIR`")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	cmd.RunE = func(*cobra.Command, []string) error {
		ways, err := launch.Install(*directory)
		if err != nil {
			return err
		}
		for _, variables := range ways {
			for i, variable := range variables {
				name, value, _ := strings.Cut(variable, "=")
				variables[i] = name + "=" + text.ShellWord(value)
			}
		}
		fmt.Println("To record a program, use one of:")
		for _, variables := range ways[:len(ways)-1] {
			fmt.Printf("  CLEAT_TRACE=FILE %s PROGRAM\n", strings.Join(variables, " "))
		}
		fmt.Printf("To run it on cleat's loader:\n  %s PROGRAM\n", strings.Join(ways[len(ways)-1], " "))
		return nil
	}
	return cmd
}

// shimCommands are those that need the shim.
func shimCommands() []*cobra.Command {
	return []*cobra.Command{traceCommand(), runCommand(), shimCommand()}
}

// startStatus returns what a shell would exit with if a program could not be started, or 0.
func startStatus(err error) int {
	if failed, ok := errors.AsType[*launch.StartError](err); ok {
		return failed.Status
	}
	return 0
}
