package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/analysis/mistakes"
	"github.com/cleat-cl/cleat/internal/analysis/report"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/trace/collect"
)

// planFlags adds the flags for long runs and for jobs of many processes. The command must have --follow.
func planFlags(cmd *cobra.Command) *collect.Plan {
	plan, flags := new(collect.Plan), cmd.Flags()
	flags.Func("max-size", "keep the newest calls that fit in this `SIZE`, such as 100M, and count the rest", func(value string) error {
		size, err := humanize.ParseBytes(strings.TrimSpace(value))
		if err != nil || size < collect.MinSize || size > math.MaxInt64 {
			return fmt.Errorf("it should be a size such as 100M or 2GiB, and at least %s", text.Bytes(collect.MinSize))
		}
		plan.MaxSize = int64(size)
		return nil
	})
	flags.BoolVar(&plan.OnlyTotals, "summary-only", false, "keep only the totals and the findings, not the calls")
	flags.StringVar(&plan.Scratch, "scratch", "", "record in `DIR`, and move the trace when it is finished; network file systems get this by default")
	cmd.MarkFlagsMutuallyExclusive("max-size", "summary-only", "follow")
	return plan
}

// keepTotals reads calls as they are made. The function that it returns ends that, and puts their totals into the trace.
func keepTotals(collector *collect.Collector) (stop func() error, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	source, err := report.Consume(ctx, collector, hangWatcher())
	if err != nil {
		cancel()
		return nil, err
	}
	done := make(chan error)
	go func() {
		var totals []byte
		summary, err := mistakes.Diagnose(source)
		if err == nil {
			totals, err = summary.Totals()
		}
		done <- errors.Join(err, collector.WriteTotals(totals), source.Close())
	}()
	return func() error {
		cancel()
		collector.File().WakeCollector()
		return <-done
	}, nil
}
