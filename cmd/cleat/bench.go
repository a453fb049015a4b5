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
		Short: "Measure a device's transfer rates and launch times",
		Long: "Measure how fast data moves to and from a device, and how long a kernel launch takes.\n" +
			"The transferred data is checked. Transfers are timed in four ways:\n\n" +
			"  ordinary  a plain read or write of ordinary host memory\n" +
			"  staged    ordinary host memory, which several cores copy through chunks of pinned memory\n" +
			"  pinned    host memory that is locked in place, so that the device reaches it directly\n" +
			"  mapped    map the buffer or image, copy the data, and unmap it",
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
