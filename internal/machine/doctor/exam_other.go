//go:build !linux

package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// Outside Linux the doctor knows only what its probes tell it. It does not model loaders, the dynamic linker or the hardware.

type (
	loaderReport struct{}
	system       struct{ set *icd.Set }
)

func (*loaderReport) describeLoaders(*text.Page)                    {}
func (*exam) tryInProgram()                                         {}
func (*exam) probeLoaders()                                         {}
func (*exam) isPlatform0(inventory.Platform) bool                   { return false }
func (*exam) loaderSurvives([]driver) bool                          { return false }
func (*exam) whyEmpty(driver) (cause, fix string, hasHardware bool) { return "", "", false }
func (*exam) whyBroken(driver) (cause, fix string)                  { return "", "" }
func (conflict) differingLibraries() string                         { return "" }

func (e *exam) readSystem(set *icd.Set, options Options) error {
	e.set = set
	if options.Program != "" {
		return errors.New("only on Linux can the doctor tell what a program would load: run it with no program")
	}
	return nil
}

func (e *exam) repairCommand(d driver) string { return e.giveUpCommand(d) }

// removeCommand disables a driver that a file or a variable names, given this system's commands to rename and to unset.
func (d driver) removeCommand(rename, unset string) string {
	if d.inFile() {
		return fmt.Sprintf(rename, quote(d.Source), quote(d.Source+".disabled"))
	}
	return unset + d.Source
}

func (e *exam) checkFile(d driver) {
	if d.Err != nil {
		e.report("icd-file", finding.Error, d.disableCommand(), "%s cannot be used: %v", d.Driver.Driver, d.Err)
	} else if d.Warnings != nil {
		e.report("icd-file", finding.Warning, "# leave only the library's name in the file", "cleat reads %s, but %s", quote(d.Source), strings.Join(d.Warnings, ", and "))
	}
}

func (e *exam) checkLinking(d driver, loadError string) {
	e.report("missing-library", finding.Error, d.disableCommand(), "%s, or a library that it needs, is missing or is for another processor: reinstall it, or disable it%s",
		d, loadError)
}

func (e *exam) checkSystem() {
	if len(e.Platforms) > 0 {
		return
	}
	fix := "# mend the errors above"
	if !slices.ContainsFunc(e.drivers, func(d driver) bool { return d.SkipReason() != "" }) {
		fix = "# " + e.set.Explain()
	}
	e.report("no-platform", finding.Error, fix, "there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001)")
}
