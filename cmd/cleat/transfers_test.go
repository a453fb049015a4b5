//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/testing/clients"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/testing/traced"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

func TestFastTransfersChangeNothingButSpeed(t *testing.T) {
	t.Parallel()
	program := clients.Build(t, "transfers", "-O2")
	for _, d := range Drivers() {
		if d != PoCL && d != NVIDIA { // the others have no real times
			continue
		}
		variables := Only(t, d.Path(t))
		Must(t, With(exec.Command(program, d.Platform), variables...))
		Must(t, Cleat(t, variables, "run", "--fast-transfers=always", program, d.Platform))
		for flag, isStaged := range map[string]bool{"--fast-transfers": d == NVIDIA, "--fast-transfers=always": true} {
			o, staged := traced.Of(t, variables, flag, "--device-time", program, d.Platform), map[string]bool{}
			trace := Got(new(model.Model).Open(o.Path))
			for c, err := trace.Next(); err == nil; c, err = trace.Next() {
				if c.WasStaged() {
					staged[c.Func.Name] = true
				}
			}
			if Check(t, trace.Close()); o.Exit != 0 || isStaged && len(staged) != 6 || !isStaged && len(staged) != 0 || strings.Contains(fmt.Sprint(o.Findings), "error:") {
				t.Errorf("%s on %s has staged %v: %s", flag, d.Platform, staged, o.Result)
			}
		}
	}
}
