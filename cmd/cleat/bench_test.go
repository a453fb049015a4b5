//go:build linux

package main

import (
	"encoding/json"
	"testing"

	"github.com/cleat-cl/cleat/internal/machine/bench"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestBench(t *testing.T) {
	for _, d := range Drivers() {
		r := Must(t, cleat(Only(t, Libraries(t)...), "bench", "--json", "--max-mib", "1", "--device", d.Platform))
		var result bench.Result
		Check(t, json.Unmarshal([]byte(r.Stdout), &result))
		if result.Platform != d.Platform || len(result.Transfers) != 2*9*3 || result.Transfers[53].Rate <= 0 || result.Launch.RoundTrip <= 0 {
			t.Errorf("got %+v", result)
		}
		Contains(t, r.Stderr, "1.00 MiB", "image read, mapped", "launch: ")
	}
	Contains(t, Run(t, cleat(Only(t, Libraries(t)...), "bench", "--device", "absent")).Stderr, "0:0 is the")
}
