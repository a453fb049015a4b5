//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/cleat-cl/cleat/internal/freestanding"
	"github.com/cleat-cl/cleat/internal/shim"
	. "github.com/cleat-cl/cleat/internal/testenv"
)

func TestImagesAreCurrentAndFreestanding(t *testing.T) {
	for _, arch := range architectures {
		if Got(freestanding.Decode(Got(os.ReadFile("../probe_"+arch+".image")))).Sources != Got(hashSources("../..")) {
			t.Errorf("the image for %s is stale: run go generate ./internal/shim", arch)
		}
		_, err := freestanding.Link(arch, shim.EntrySymbol)
		Check(t, err)
	}
}
