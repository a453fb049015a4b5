//go:build linux

// Package launch writes the library that traces foreign programs, and starts programs with it.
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

// The roots from which an image is cut.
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
