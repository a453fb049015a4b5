//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/cleat-cl/cleat/internal/launch/freestanding"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// declared matches the project's package variables and assembly functions, but not what the compiler adds.
var declared = regexp.MustCompile(`^github\.com/cleat-cl/[\w/]+\.\w+(\.abi0)?$`)

// outline returns what every Go release must agree on: the sizes of the variables, and the names of the assembly functions.
func outline(image *freestanding.Image) map[string]uint64 {
	sizes := map[string]uint64{}
	for _, v := range image.Variables {
		if declared.MatchString(v.Name) {
			sizes[v.Name] = v.Size
		}
	}
	for _, f := range image.Functions {
		if match := declared.FindStringSubmatch(f.Name); match != nil && match[1] != "" {
			sizes[f.Name] = 0
		}
	}
	return sizes
}

func codeSize(image *freestanding.Image) (size int) {
	for _, f := range image.Functions {
		size += len(f.Bytes)
	}
	return size
}

// compare checks a stored image against one that has just been built, perhaps by another Go release.
func compare(file []byte, fresh *freestanding.Image) error {
	stored, err := freestanding.Decode(file)
	switch {
	case err != nil:
		return err
	case stored.Sources != fresh.Sources:
		return errors.New("it was made from other sources")
	case stored.Toolchain == fresh.Toolchain && !bytes.Equal(file, Got(fresh.Encode())):
		return errors.New("a fresh build has other bytes")
	case !cmp.Equal(outline(stored), outline(fresh)):
		return fmt.Errorf("it has other symbols than a fresh build (-stored +fresh):\n%s", cmp.Diff(outline(stored), outline(fresh)))
	case 4*codeSize(stored) < 3*codeSize(fresh) || 4*codeSize(fresh) < 3*codeSize(stored):
		return fmt.Errorf("it has %d bytes of code, and a fresh build has %d", codeSize(stored), codeSize(fresh))
	}
	return nil
}

func TestCommittedImagesMatchAFreshBuild(t *testing.T) {
	Program(t, "go")
	for _, arch := range architectures {
		fresh, err := build(arch)
		Check(t, err)
		if err := compare(Got(os.ReadFile("../"+fileName(arch))), fresh); err != nil {
			t.Errorf("run go generate ./internal/launch, because the image for %s is wrong: %v", arch, err)
		}
	}
}

func TestComparisonNoticesDamage(t *testing.T) {
	file := Got(os.ReadFile("../" + fileName("amd64")))
	const other = "go1.0"
	for want, damage := range map[string]func(*freestanding.Image){
		"other bytes":   func(m *freestanding.Image) { m.Functions[0].Bytes[0]++ },
		"other sources": func(m *freestanding.Image) { m.Toolchain, m.Sources = other, "older" },
		"other symbols": func(m *freestanding.Image) { m.Toolchain, m.Variables = other, m.Variables[:1] },
		"bytes of code": func(m *freestanding.Image) {
			m.Toolchain = other
			for i := range m.Functions[:len(m.Functions)*3/4] {
				m.Functions[i].Bytes = nil
			}
		},
	} {
		damaged := Got(freestanding.Decode(file))
		damage(damaged)
		Fails(t, compare(Got(damaged.Encode()), Got(freestanding.Decode(file))), nil, want)
	}
}
