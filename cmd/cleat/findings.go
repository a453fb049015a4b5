package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cleat-cl/cleat/internal/base/finding"
)

// threshold is the mildest severity that fails a command, or "".
type threshold string

func failOnFlag(cmd *cobra.Command) *threshold {
	t := new(threshold)
	cmd.Flags().Var(t, "fail-on", "exit with 1 if there is a finding of this `SEVERITY` or worse: error or warning")
	return t
}

func (t *threshold) String() string { return string(*t) }
func (t *threshold) Type() string   { return "severity" }

func (t *threshold) Set(value string) error {
	if *t = threshold(strings.ToLower(value)); *t != "error" && *t != "warning" {
		return errors.New("it should be error or warning")
	}
	return nil
}

// apply sets the exit status, unless the program has failed by itself. It returns the first finding that calls for that, or nil.
func (t *threshold) apply(findings []finding.Finding) *finding.Finding {
	for _, f := range findings {
		if *t != "" && (f.Severity == "error" || f.Severity == string(*t)) {
			exitStatus = cmp.Or(exitStatus, 1)
			return &f
		}
	}
	return nil
}
