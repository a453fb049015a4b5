//go:build linux

// Package shim writes the library that traces foreign programs, and starts programs with it.
package shim

import (
	"embed"
	"fmt"

	"github.com/cleat-cl/cleat/internal/freestanding"
)

//go:generate go run ./gen

//go:embed probe_*.image
var images embed.FS

const probePrefix = "github.com/cleat-cl/cleat/internal/probe."

// The roots from which an image is cut.
const (
	EntrySymbol    = probePrefix + "Entry.abi0"
	ShortcutSymbol = probePrefix + "Shortcut.abi0"
)

func loadImage(arch string) (*freestanding.Image, error) {
	data, err := images.ReadFile("probe_" + arch + ".image")
	if err != nil {
		return nil, fmt.Errorf("tracing other programs needs amd64 or arm64, and this is %s", arch)
	}
	return freestanding.Decode(data)
}
