package mistakes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/interpreter"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/model"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// listing is how a process has listed its platforms.
type listing struct {
	firstListing    model.Origin // its first call of clGetPlatformIDs, if one was recorded
	hasFailedDriver bool
}

// failedDriver is a registered driver of which a process has no platform.
type failedDriver struct {
	library string
	// reason is the dynamic linker's message in that process, or "" if the library can be loaded.
	reason string
}

func failedDrivers(p *model.Process) (list []failedDriver) {
	notes := slices.DeleteFunc(slices.Clone(p.Notes), func(n tracefile.Note) bool { return n.Kind != record.DriverFailureNote })
	// A loaded driver is matched to its platform by its file. If a platform has no match, any loaded driver may be its owner.
	isUnmatched := func(platform *model.Platform) bool {
		return !slices.ContainsFunc(notes, func(n tracefile.Note) bool { return n.Text(record.PathField) == platform.Library })
	}
	ownersUnknown := slices.ContainsFunc(p.Platforms, isUnmatched)
	for _, n := range notes {
		file := n.Text(record.PathField)
		if file != "" && (ownersUnknown || slices.ContainsFunc(p.Platforms, func(platform *model.Platform) bool { return platform.Library == file })) {
			continue
		}
		d := failedDriver{n.Text(record.NameField), n.Text(record.ReasonField)}
		// Systems also register drivers for 32-bit programs. Those matter only if there is no other.
		if !slices.Contains(list, d) && (len(p.Platforms) == 0 || !strings.Contains(d.reason, "wrong ELF class")) {
			list = append(list, d)
		}
	}
	return list
}

// missingSymbol matches what the dynamic linkers of glibc and musl say when a library lacks a symbol or a version.
var missingSymbol = regexp.MustCompile(`undefined symbol|symbol not found|version .* not found`)

// lacksDependency reports whether the driver's own file is sound, and a library that it needs is absent or does not fit.
func (d failedDriver) lacksDependency() bool {
	return missingSymbol.MatchString(d.reason) || strings.Contains(d.reason, "No such file") && !strings.Contains(d.reason, d.library+": ")
}

// checkPlatformList takes a call of clGetPlatformIDs.
func (p *process) checkPlatformList(c *model.Call) {
	if p.firstListing.Func == nil {
		p.firstListing, p.hasFailedDriver = c.Origin(), failedDrivers(p.Process) != nil
	}
	if c.Status == api.CL_PLATFORM_NOT_FOUND_KHR && p.hasFailedDriver {
		c.Reported = true
	}
}

// concludeDrivers also covers processes without calls: under --attach icd, a loader with no platform passes none on.
func (a *Analysis) concludeDrivers() {
	for _, traced := range a.source.Processes() {
		p := a.states.OfProcess(traced)
		p.Process, p.findings = traced, a.findings
		var unexplained []string // they share one finding, since there is nothing to say about each
		for _, d := range failedDrivers(traced) {
			if d.reason == "" {
				unexplained = append(unexplained, d.library)
			} else {
				p.reportFailedDriver(d)
			}
		}
		if unexplained != nil {
			p.reportFailedDriver(failedDriver{library: strings.Join(unexplained, " or ")})
		}
	}
}

func (p *process) reportFailedDriver(d failedDriver) {
	kind, severity := "no-platform", finding.Note
	if d.lacksDependency() {
		kind = "missing-dependency"
	}
	gotWantedDevice := len(p.usedTypes) > 0 && len(p.failed) == 0
	switch {
	case len(p.Platforms) == 0 && p.Run() != nil && !p.endedWell():
		severity = finding.Error
	case len(p.Platforms) == 0, d.lacksDependency() && !gotWantedDevice:
		severity = finding.Warning
	}
	f, isNew := p.findings.At(p.firstListing, kind, severity, d.library+"\n"+d.reason)
	if !isNew {
		return
	}
	if d.reason == "" {
		f.Say("the program gets no platform from the registered driver %s", d.library)
		f.Say("The library can be loaded. Either it offers no platform on this machine, or the program's loader skips it or looks for drivers elsewhere.")
	} else {
		f.Say("the registered driver %s cannot be loaded in this process", d.library)
		f.Say("The dynamic linker says: %s", d.reason)
	}
	if missingSymbol.MatchString(d.reason) {
		f.Say("A process has only one library of each name. If the program loads an older libstdc++ or TBB first, the driver gets that one too.")
	}
	f.Say("%s", p.describePlatforms())
	f.Fix = p.adviseOnDriver(d)
}

func (p *process) describePlatforms() string {
	if len(p.Platforms) == 0 {
		return fmt.Sprintf("The program has no OpenCL platform, so clGetPlatformIDs gives it %s.", api.CL_PLATFORM_NOT_FOUND_KHR.Error())
	}
	var names []string
	for _, platform := range p.Platforms {
		names = append(names, fmt.Sprintf("%q", platform.Name))
	}
	return "The program sees only " + strings.Join(names, ", ") + "."
}

func (p *process) adviseOnDriver(d failedDriver) string {
	doctor := "cleat doctor -- " + p.fileToExamine()
	switch {
	case missingSymbol.MatchString(d.reason):
		return "if the driver comes with its own copy of the library that does not fit, name that copy in LD_PRELOAD\n" +
			"To find the copy, and to test that it helps: " + doctor
	case d.lacksDependency():
		return "put the missing library on the dynamic linker's search path\nTo look for it: " + doctor
	}
	return "examine the driver, and the file that registers it: " + doctor
}

// fileToExamine names the program for the doctor. An interpreter's file does not tell which libraries
// it will load, so the library that has called OpenCL stands in for it.
func (p *process) fileToExamine() string {
	site := p.firstListing.Site()
	switch {
	case len(p.Command) == 0 || p.Command[0] == "":
		return "PROGRAM"
	case !interpreter.Is(p.Command[0]):
		return text.ShellWord(p.Command[0])
	case site != nil && site.Module != "":
		return text.ShellWord(site.Module)
	}
	return "MODULE.so"
}
