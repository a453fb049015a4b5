//go:build linux

package main

import (
	"encoding/json"
	"testing"

	"github.com/cleat-cl/cleat/internal/machine/bench"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestBench(t *testing.T) {
	variables := Only(t, mock.New(t, mock.Config{}).Path, PoCL.Path(t))
	r := Must(t, Cleat(t, variables, "bench", "--json", "--max-mib", "0", "--device", PoCL.Platform))
	var result bench.Result
	Check(t, json.Unmarshal([]byte(r.Stdout), &result))
	if result.Platform != PoCL.Platform || len(result.Transfers) != 2*9 || result.Transfers[17].Rate <= 0 || result.Launch.RoundTrip <= 0 {
		t.Errorf("got %+v", result)
	}
	Contains(t, r.Stderr, "4.00 KiB", "image read, mapped", "launch: ")
	Contains(t, Run(t, Cleat(t, variables, "bench", "--device", "absent")).Stderr, "0:0 is the")
}
