package main

import (
	"os"

	"github.com/spf13/cobra"

	recording "github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/hang"
	"github.com/cleat-cl/cleat/internal/trace/symbol"
)

// noteFlags puts the flags of cleat trace that are in use into a trace, so that no fix will suggest them.
func noteFlags(cmd *cobra.Command, trace *recording.File) {
	var names []byte
	for _, name := range []string{"attach", "capture", "check", "device", "device-time", "fast-transfers", "from-source", "max-size", "platform", "sync"} {
		if f := cmd.Flag(name); f != nil && f.Changed && f.Value.String() != "false" {
			names = append(names, "--"+name+"\x00"...)
		}
	}
	if names != nil {
		var n recording.Note
		n.Text(recording.CommandField, names)
		trace.Write(recording.FlagsNote, &n)
	}
}

// hangWatcher tells of waits that are blocked while the program runs. The files that it opens to name
// their call sites stay open until cleat exits.
func hangWatcher() *hang.Watcher {
	return &hang.Watcher{Out: os.Stderr, Patience: hang.Patience, Symbols: new(symbol.Files)}
}

// watchForHangs returns a function that ends the watch. With --summary-only, the reader of the totals watches instead.
func watchForHangs(c *collect.Collector, plan *collect.Plan) (stop func()) {
	if plan.OnlyTotals {
		return func() {}
	}
	return hangWatcher().Watch(c)
}
