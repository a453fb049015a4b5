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
		Short: "Write the libraries of cleat trace and cleat run, to load them yourself",
		Long: "Write the shim, which is the library that cleat trace puts under a program, and print how to load it.\n" +
			"Use this where cleat cannot start the program itself, as in a service or a container.\n\n" +
			"DIR gets the shim in three forms: as libOpenCL.so.1, as a layer, and as a driver with its .icd file.\n" +
			"Each records into the file that CLEAT_TRACE names. Without that variable it only passes calls on.\n" +
			"DIR/loader gets the loader that cleat run uses.",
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

// shimCommands returns the commands that exist only on Linux, because they need the shim.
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
