// Cleat lists and checks a machine's OpenCL drivers, and records and explains the OpenCL calls of programs.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
)

func main() {
	debug.SetGCPercent(400) // so that a short command ends before its first garbage collection
	record.OwnsProcess = true
	root := &cobra.Command{
		Use:           "cleat",
		Short:         "Show OpenCL platforms, and trace the programs that use them",
		SilenceErrors: true,
		// Usage helps with a wrong command line, and is noise after any other error.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { cmd.SilenceUsage = true },
	}
	root.AddCommand(infoCommand(), doctorCommand(), probeCommand(), logCommand(), reportCommand(), exportCommand(), benchCommand())
	root.AddCommand(replayCommand(), genCommand(), sanitizeCommand(), deviceCommand(), manualCommand(), versionCommand(root))
	root.AddCommand(shimCommands()...)
	if err := root.Execute(); err != nil {
		warn(err.Error())
		exitStatus = cmp.Or(startStatus(err), exitStatus, 1)
	}
	os.Exit(exitStatus)
}

// exitStatus is what cleat exits with. A command sets it to pass on a program's status, or to report findings.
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
