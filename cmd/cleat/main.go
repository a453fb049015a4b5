// Cleat shows a machine's OpenCL installation, and what programs do with it.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/shim"
	"github.com/cleat-cl/cleat/internal/text"
)

func main() {
	debug.SetGCPercent(400) // a short command then ends before its first collection
	root := &cobra.Command{
		Use:           "cleat",
		Short:         "Show OpenCL platforms, and trace the programs that use them",
		SilenceErrors: true,
		// Usage helps with a wrong command line, and is noise after any other error.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { cmd.SilenceUsage = true },
	}
	root.AddCommand(infoCommand(), doctorCommand(), probeCommand(), traceCommand(), runCommand(), logCommand(), reportCommand(), exportCommand(), benchCommand(), shimCommand())
	if err := root.Execute(); err != nil {
		warn(err.Error())
		if failed, ok := errors.AsType[*shim.StartError](err); ok {
			exitStatus = failed.Status
		}
		exitStatus = cmp.Or(exitStatus, 1)
	}
	os.Exit(exitStatus)
}

// exitStatus is that of the program which a command has run.
var exitStatus int

func warn(message string) { fmt.Fprintln(os.Stderr, "cleat: "+text.SafeLines(message)) }

// show prints a result as text or as JSON.
func show(result fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Print(result)
		return err
	}
	return printJSON(result)
}

func printJSON[T any](result T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
