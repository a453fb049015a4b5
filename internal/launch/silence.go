//go:build linux

package launch

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/shim"
)

// examinedBytes is how much of a program's file is searched for signs of how it loads OpenCL.
const examinedBytes = 64 << 20

// readStart returns the first bytes of a file, or nil if it cannot be read.
func readStart(path string, limit int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}

func isText(path string) bool { return !bytes.ContainsRune(readStart(path, 512), 0) }

var fullLoaderPath = regexp.MustCompile(`/[!-~]*/libOpenCL[!-~]*$`)

// explainSilence gives the likely reason why the trace has no call, and what to do about it.
func (s *Session) explainSilence() (reason, fix string) {
	name := filepath.Base(s.program)
	info, err := os.Stat(s.program)
	switch {
	case slices.Contains([]string{"sudo", "doas", "su", "pkexec", "runuser"}, name):
		return name + " removes the variables that attach cleat", fmt.Sprintf("put it first: %s cleat trace -- PROGRAM", name)
	case slices.Contains([]string{"docker", "podman", "ssh", "flatpak", "snap"}, name), name == "env" && slices.Contains(s.command, "-i"):
		return name + " starts its program without the variables that attach cleat", "run cleat trace inside it"
	case err == nil && info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0:
		return name + " is setuid or setgid, so it ignores the variables that attach cleat", "trace a copy without that mode, as the user that it runs as"
	case s.ending.Survivors:
		return name + " has ended, and what it left running has made no call yet", "make it wait for its children, or run cleat report later"
	}
	if reason, fix = s.examineProgram(name); reason != "" {
		return reason, fix
	}
	switch {
	case s.attach == shim.Layer:
		return "either it made none, or its loader started no layer: ocl-icd starts none if every driver fails, and CUDA's loader and those before 2021 have no layers",
			"try --attach preload, which also tells why a driver cannot be loaded"
	case s.ending.Status != 0:
		return fmt.Sprintf("%s ended with status %d before it made any", name, s.ending.Status), "see what it printed, and whether it runs without cleat"
	case s.attach == shim.Driver:
		return "it made none, or its loader ignores OCL_ICD_VENDORS", "try --attach preload"
	}
	return "it made none, or it opens a loader by its full path or through RPATH, has one built in, or clears its environment", "try --attach icd"
}

// examineProgram looks in the program's file for what keeps the shim out. The reason is "" if it finds nothing.
func (s *Session) examineProgram(name string) (reason, fix string) {
	file, err := elf.Open(s.program)
	if err != nil {
		return "", ""
	}
	defer func() { _ = file.Close() }()
	if file.Class != elf.ELFCLASS64 {
		return name + " is a 32-bit program, and the shim has 64 bits", "trace a 64-bit build"
	}
	if s.attach != shim.Preload {
		return "", ""
	}
	const useDriver = "try --attach icd, which reaches any loader"
	content := readStart(s.program, examinedBytes)
	rpath, _ := file.DynString(elf.DT_RPATH)
	needed, _ := file.ImportedLibraries()
	before, _, hasLoaderPath := bytes.Cut(content, []byte("/libOpenCL"))
	switch {
	case slices.ContainsFunc(needed, func(library string) bool { return strings.HasPrefix(library, "libOpenCL") }):
		if s.ending.Status == 0 {
			return name + " is linked to OpenCL, but did not use it in this run", "check its options, and that it does not fall back to the CPU"
		}
	case bytes.Contains(content, []byte("clIcdGetPlatformIDsKHR")) && file.Section(".go.buildinfo") == nil:
		return name + " has a loader built in", useDriver
	case !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return name + " is linked statically, so nothing can be preloaded", useDriver
	case hasLoaderPath:
		text, _, _ := bytes.Cut(content[bytes.LastIndexByte(before, 0)+1:], []byte{0})
		return fmt.Sprintf("%s seems to open its loader by the full path %q", name, fullLoaderPath.Find(text)), useDriver
	case rpath != nil && bytes.Contains(content, []byte("libOpenCL")):
		return fmt.Sprintf("%s seems to open its loader through its RPATH, %s", name, rpath[0]), useDriver
	}
	return "", ""
}
