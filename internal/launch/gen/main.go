//go:build linux

// Gen writes the shim's image for each architecture into the current directory, which is that of package launch.
// It fails, and leaves the old images, unless package shim is freestanding.
package main

import (
	"log"
	"os"

	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

var architectures = []string{"amd64", "arm64"}

func main() {
	log.SetFlags(0)
	files := map[string][]byte{}
	for _, arch := range architectures {
		image, err := build(arch)
		if err != nil {
			log.Fatal(err)
		}
		if files[fileName(arch)], err = image.Encode(); err != nil {
			log.Fatal(err)
		}
	}
	for name, content := range files {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func fileName(arch string) string { return "shim_" + arch + ".image" }

func build(arch string) (*freestanding.Image, error) {
	return freestanding.Link(arch, launch.EntrySymbol, launch.ShortcutSymbol)
}
