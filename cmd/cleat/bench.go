package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/machine/bench"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a device's transfers, by every path, and its launches",
		Long: "Measure a device's transfers, by every path, and its launches. All data is checked.\n\n" +
			"  ordinary  the driver's own path from any memory\n" +
			"  staged    from any memory, through pinned chunks on many cores\n" +
			"  pinned    from memory that the device reaches directly\n" +
			"  mapped    map, copy and unmap",
		Args: cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, and the table to the standard error")
	selector := cmd.Flags().String("device", "", "a part of the device's name, its type, or its position as cleat info shows it")
	largest := cmd.Flags().Uint16("max-mib", 256, "the largest transfer, in MiB")
	cmd.RunE = func(*cobra.Command, []string) error {
		device, err := cl.FindDevice(*selector)
		if err != nil {
			return err
		}
		table := os.Stdout
		if *asJSON {
			table = os.Stderr
		}
		result, err := bench.Measure(device, int(*largest)<<20, func(line string) { _, _ = fmt.Fprintln(table, line) })
		if err != nil || !*asJSON {
			return err
		}
		return printJSON(result)
	}
	return cmd
}
