//go:build !linux

package doctor

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
)

// Here the doctor knows only what its probes tell it.

type (
	linkage      struct{}
	location     struct{}
	surroundings struct{ set *icd.Set }
)

func (*linkage) describe(*page)                                   {}
func (*exam) probeLoaders()                                       {}
func (*exam) comesFirst(Platform) bool                            { return false }
func (*exam) spares([]*driver) bool                               { return false }
func (*exam) whyEmpty(*driver) (cause, fix string, expected bool) { return "", "", false }
func whyBroken(*driver) (cause, fix string)                       { return "", "" }
func (clash) rivals() string                                      { return "" }

func (e *exam) lookAround(set *icd.Set, program string) error {
	if e.set = set; program != "" {
		return errors.New("only on Linux can the doctor tell what a program would load: run it with no program")
	}
	return nil
}

// locate returns what two names of one library have in common, as far as that shows without loading it.
func (*location) locate(library string) (string, []skip) {
	return strings.ToLower(filepath.Clean(library)), nil
}

func (e *exam) repairCommand(d *driver) string { return d.disableCommand() }

// removeCommand serves for a driver that an .icd file or a variable names.
func (d *driver) removeCommand(rename, unset string) string {
	if d.inFile() {
		return fmt.Sprintf(rename, quote(d.Source), quote(d.Source+".disabled"))
	}
	return unset + d.Source
}

func (e *exam) checkFile(d *driver) {
	if d.Err != nil {
		e.find("icd-file", failure, d.disableCommand(), "%s cannot be used: %v", d.Driver, d.Err)
	} else if d.Warnings != nil {
		e.find("icd-file", warning, "# leave only the library's name in the file", "cleat reads %s, but %s", quote(d.Source), strings.Join(d.Warnings, ", and "))
	}
}

func (e *exam) checkLinking(d *driver) {
	e.find("missing-library", failure, d.disableCommand(), "%s, or a library that it needs, is missing or is for another processor: reinstall it, or disable it%s",
		d, quoteLines("loading it gives", strings.TrimPrefix(d.Skips[0].Reason, "cannot load it: ")))
}

func (e *exam) checkSystem() {
	if len(e.Platforms) > 0 {
		return
	}
	fix := "# mend the errors above"
	if !slices.ContainsFunc(e.drivers, func(d *driver) bool { return d.trouble() != "" }) {
		fix = "# " + e.set.Explain()
	}
	e.find("no-platform", failure, fix, "there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001)")
}
