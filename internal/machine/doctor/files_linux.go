package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// firstBytes quotes the start of a regular file, to be appended to a message.
func firstBytes(path string) string {
	const most = 120
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, most))
	if info.Size() > most {
		return fmt.Sprintf("\n  its %d bytes start with: %+q", info.Size(), start)
	}
	return fmt.Sprintf("\n  it holds: %+q", start)
}

// checkFile reports the faults of the .icd or .lay file that names a driver.
func (e *exam) checkFile(d driver) {
	info, err := os.Stat(d.Source)
	switch {
	case d.Err == nil && d.Warnings == nil:
	case d.Err == nil:
		e.reportUntidyFile(d)
	case d.Library != "":
		e.report("icd-file", finding.Warning, writeCommand(unusedFile(filepath.Dir(d.Source), inventory.Stem(d.Library)), d.Library),
			"%s also names %s, but %v", quote(d.Source), quote(d.Library), d.Err)
	case errors.Is(d.Err, fs.ErrPermission):
		path := d.Source
		if errors.Is(err, fs.ErrPermission) {
			path = filepath.Dir(path)
		}
		e.report("icd-file", finding.Error, sudo()+"chmod a+rX "+quotePath(path), "this user cannot read %s: %v", quote(d.Source), d.Err)
	case d.Source == os.Getenv("OPENCL_VENDOR_PATH"):
		e.report("environment", finding.Error, "unset OPENCL_VENDOR_PATH", "%s cannot be used: %v", setting("OPENCL_VENDOR_PATH"), d.Err)
	case d.Source == os.Getenv("OPENCL_LAYER_PATH"):
		e.report("environment", finding.Error, "unset OPENCL_LAYER_PATH", "%s cannot be used: %v", setting("OPENCL_LAYER_PATH"), d.Err)
	default:
		fix := d.disableCommand()
		if _, err := os.Lstat(d.Source); err != nil {
			fix = "unset OCL_ICD_VENDORS" // only this variable can name a file that does not exist
		}
		empty := err == nil && info.Mode().IsRegular() && strings.Contains(d.Err.Error(), "names no library")
		e.report("icd-file", pick(empty, finding.Warning, finding.Error), fix, "%s cannot be used: %v%s", quote(d.Source), d.Err, firstBytes(d.Source))
	}
}

// reportUntidyFile reports a file that cleat can read, but that breaks the format which other loaders insist on.
func (e *exam) reportUntidyFile(d driver) {
	fix, extension := writeCommand(d.Source, d.Library), filepath.Ext(d.Source)
	if lower := strings.ToLower(extension); lower != extension {
		fix += " && " + moveCommand(d.Source, strings.TrimSuffix(d.Source, extension)+lower)
	}
	i := slices.IndexFunc(d.Platforms, e.loaderMisses)
	if i < 0 || e.loader.looksElsewhere() {
		e.report("icd-file", finding.Warning, fix, "cleat reads %s, but %s%s", quote(d.Source), strings.Join(d.Warnings, ", and "), firstBytes(d.Source))
		return
	}
	var faults []string
	for _, warning := range d.Warnings {
		_, fault, _ := strings.Cut(warning, "because ")
		faults = append(faults, cmp.Or(fault, warning))
	}
	e.report("icd-file", pick(d.usefulness() > 0, finding.Error, finding.Warning), fix,
		"the loader %s skips %s, so programs do not get the platform %q\n  cleat reads the file, but other loaders are stricter: %s%s",
		e.loader, quote(d.Source), d.Platforms[i].Name, strings.Join(faults, ", and "), firstBytes(d.Source))
}

// checkDuplicateFiles looks for two files that name one library.
// A variable that names it too is harmless, because a loader that reads both loads the library once.
func (e *exam) checkDuplicateFiles() {
	firstFiles := map[*inventory.Driver]string{}
	for _, d := range e.drivers {
		original := cmp.Or(d.Original, d.Driver)
		switch first := firstFiles[original]; {
		case !d.inFile():
		case first == "":
			firstFiles[original] = d.Source
		default:
			e.report("duplicate-driver", finding.Warning, d.disableCommand(), "%s and %s name one library, %s: cleat loads it once, but ocl-icd may list its platform twice",
				quote(first), quote(d.Source), quote(ldso.RealPath(d.Object.Path)))
		}
	}
}

// checkDuplicatePlatforms looks for several versions of one driver. It keeps the newest of those that work.
func (e *exam) checkDuplicatePlatforms() {
	describe := func(d driver) string {
		return fmt.Sprintf("%s has the driver version %q, and the platform version %q%s", d, d.driverVersion(), d.Platforms[0].Version,
			pick(d.usefulness() < 2, ", and ran no kernel", ""))
	}
	for _, d := range e.drivers {
		if len(d.Platforms) == 0 {
			continue
		}
		versions := slices.DeleteFunc(slices.Clone(e.drivers), func(other driver) bool { return !other.isVersionOf(d) })
		if best := slices.MaxFunc(versions, compareDrivers); best != d {
			e.report("duplicate-driver", finding.Warning, d.disableCommand(),
				"two libraries offer the platform %q, so programs may see a device twice, or take the worse of the two\n  keep: %s\n  disable: %s",
				d.Platforms[0].Name, describe(best), describe(d))
		}
	}
}

const systemVendors = "/etc/OpenCL/vendors"

// vendorDirectory returns the directory in which loaders would find a new .icd file.
func (e *exam) vendorDirectory() string {
	if inventory.IsDirectory(e.Searched[0]) {
		return filepath.Clean(e.Searched[0])
	}
	return systemVendors
}

// checkRegistration looks for drivers that are installed, and that no file in use names.
func (e *exam) checkRegistration() {
	if e.vendorsUnusable {
		return
	}
	directory := e.vendorDirectory()
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		if name, saved := strings.CutSuffix(strings.ToLower(entry.Name()), ".icd.txt"); saved {
			path := filepath.Join(directory, entry.Name())
			e.report("icd-file", finding.Warning, moveCommand(path, unusedFile(directory, name)), "no loader reads %s, because its name does not end in .icd", quote(path))
		}
	}

	installed := icd.Find(systemVendors + "/").Drivers
	for _, v := range vendors {
		inFile := slices.ContainsFunc(e.drivers, func(d driver) bool { return d.inFile() && v.owns(d.Library) })
		if inFile || slices.ContainsFunc(installed, func(d *icd.Driver) bool { return v.owns(d.Library) }) {
			continue
		}
		library, effect := e.machine.Find(v.library), "no loader finds it"
		if i := slices.IndexFunc(e.drivers, func(d driver) bool { return v.owns(d.Library) && d.Object != nil }); i >= 0 {
			library, effect = e.drivers[i].Object.Path, "only loaders that read "+e.drivers[i].Source+" find it"
		}
		if library == "" {
			continue
		}
		name := library
		if found, _ := ldso.Plain().Find(v.library); found != nil && samePath(found.Path, library) {
			name = v.library // the bare name stays valid when an update moves the library
		}
		fix := writeCommand(unusedFile(directory, v.file), name)
		e.report("unregistered-driver", finding.Warning, fix, "%s is installed as %s, but no .icd file in %s names it, so %s", v.name, quote(library), quote(directory), effect)
	}
}
