//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/launch/freestanding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

func TestImagesAreCurrentAndFreestanding(t *testing.T) {
	for _, arch := range architectures {
		if Got(freestanding.Decode(Got(os.ReadFile("../shim_"+arch+".image")))).Sources != Got(hashSources("../..")) {
			t.Errorf("the image for %s is stale: run go generate ./internal/launch", arch)
		}
		_, err := freestanding.Link(arch, launch.EntrySymbol)
		Check(t, err)
	}
}
