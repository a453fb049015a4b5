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

	"github.com/cleat-cl/cleat/internal/freestanding"
	"github.com/cleat-cl/cleat/internal/shim"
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
	image, err := freestanding.Link(arch, shim.EntrySymbol, shim.ShortcutSymbol)
	if err != nil {
		return err
	}
	if image.Sources, err = hashSources(".."); err != nil {
		return err
	}
	data, err := image.Encode()
	return errors.Join(err, os.WriteFile("probe_"+arch+".image", data, 0o644))
}

// unused matches the files that are no part of an image.
var unused = regexp.MustCompile(`_(test|darwin|windows|other)\.go$`)

// hashSources lets a test notice a stale image, whichever Go release runs it.
func hashSources(internal string) (string, error) {
	sum := sha256.New()
	for _, pkg := range []string{"api", "bare", "dispatch", "guard", "record", "watch", "probe", "freestanding"} {
		paths, err := filepath.Glob(filepath.Join(internal, pkg, "*.[gs]*"))
		if err != nil {
			return "", err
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
