package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// probeCommand is how cleat starts itself as a child process, to load a driver there.
func probeCommand() *cobra.Command {
	return &cobra.Command{Use: inventory.ProbeCommand, Hidden: true, RunE: func(*cobra.Command, []string) error { return inventory.Serve() }}
}

const probeTimeout = 10 * time.Second

func addTimeoutFlag(cmd *cobra.Command, options *inventory.Options) {
	cmd.Flags().DurationVar(&options.Timeout, "timeout", probeTimeout, "how long a driver may take over one step, such as loading or building a kernel")
}

// whileProbing runs work that starts probes. It cancels the work on a signal, so that no probe is left running.
// On a terminal it shows each step on one changing line. Otherwise it prints only the slow steps.
func whileProbing[T any](options *inventory.Options, work func(context.Context) (T, error)) (T, error) {
	options.Progress = func(step string, slow bool) {
		if slow {
			warn("waiting for " + step)
		}
	}
	if width, ok := terminal(); ok && os.Getenv("TERM") != "dumb" {
		const erase = "\r\x1b[K"
		options.Progress = func(step string, _ bool) { fmt.Fprintf(os.Stderr, erase+"%.*s", max(width, 40)-1, text.Safe(step)) }
		defer fmt.Fprint(os.Stderr, erase)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return work(ctx)
}
