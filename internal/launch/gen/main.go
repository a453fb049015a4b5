//go:build linux

// Gen cuts package probe out of a Go program for each architecture, and fails unless it is freestanding.
// It runs in the directory of package shim.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/launch/freestanding"
)

var architectures = []string{"amd64", "arm64"}

func main() {
	log.SetFlags(0)
	for _, arch := range architectures {
		if err := generate(arch); err != nil {
			log.Fatal(err)
		}
	}
}

func generate(arch string) error {
	image, err := freestanding.Link(arch, launch.EntrySymbol, launch.ShortcutSymbol)
	if err != nil {
		return err
	}
	if image.Sources, err = hashSources(".."); err != nil {
		return err
	}
	data, err := image.Encode()
	return errors.Join(err, os.WriteFile("shim_"+arch+".image", data, 0o644))
}

// unused matches the files that are no part of an image.
var unused = regexp.MustCompile(`_(test|darwin|windows|other)\.go$`)

// hashSources lets a test notice a stale image, whichever Go release runs it.
func hashSources(internal string) (string, error) {
	sum := sha256.New()
	for _, pkg := range []string{"api", "core/*", "launch/freestanding"} {
		paths, _ := filepath.Glob(filepath.Join(internal, pkg, "*.[gs]*"))
		if paths == nil {
			return "", fmt.Errorf("there are no sources in %s", filepath.Join(internal, pkg))
		}
		for _, path := range paths {
			source, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			if !unused.MatchString(path) {
				sum.Write(source)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}
