//go:build linux

// Package launch writes the shim, and starts programs with it.
//
// The shim is the shared library that cleat puts between a program and its OpenCL drivers. Its code is package shim,
// compiled ahead of time into an image for each architecture. This package embeds the images, wraps one into
// an ELF file, and sets the variables that make a program load that file.
package launch

import (
	"embed"
	"fmt"

	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

//go:generate go run ./gen

//go:embed shim_*.image
var images embed.FS

const shimPrefix = "github.com/cleat-cl/cleat/internal/core/shim."

// The assembly functions through which a program enters the shim. An image holds all that they can reach.
const (
	EntrySymbol    = shimPrefix + "Entry.abi0"
	ShortcutSymbol = shimPrefix + "Shortcut.abi0"
)

func loadImage(arch string) (*freestanding.Image, error) {
	data, err := images.ReadFile("shim_" + arch + ".image")
	if err != nil {
		return nil, fmt.Errorf("tracing other programs needs amd64 or arm64, and this is %s", arch)
	}
	return freestanding.Decode(data)
}
