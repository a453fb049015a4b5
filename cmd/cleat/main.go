// Cleat shows a machine's OpenCL installation, and what programs do with it.
package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/text"
)

func main() {
	root := &cobra.Command{
		Use:           "cleat",
		Short:         "Show OpenCL platforms, and trace the programs that use them",
		SilenceErrors: true,
		// Usage helps with a wrong command line, and is noise after any other error.
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { cmd.SilenceUsage = true },
	}
	root.AddCommand(infoCommand(), logCommand(), reportCommand())
	if err := root.Execute(); err != nil {
		warn(err.Error())
		os.Exit(1)
	}
}

func warn(message string) { fmt.Fprintln(os.Stderr, "cleat: "+text.SafeLines(message)) }

// show prints a result as text or as JSON.
func show(result fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Print(result)
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}
