package doctor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// firstBytes shows how a file starts, without waiting for a FIFO or reading a huge one.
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

// checkFile judges the .icd or .lay file itself.
func (e *exam) checkFile(d *driver) {
	info, err := os.Stat(d.Source)
	switch {
	case d.Err == nil && d.Warnings == nil:
	case d.Err == nil:
		fix, extension := writeCommand(d.Source, d.Library), filepath.Ext(d.Source)
		if lower := strings.ToLower(extension); lower != extension {
			fix += " && " + moveCommand(d.Source, strings.TrimSuffix(d.Source, extension)+lower)
		}
		e.find("icd-file", warning, fix, "cleat reads %s, but %s%s", quote(d.Source), strings.Join(d.Warnings, ", and "), firstBytes(d.Source))
	case d.Library != "":
		e.find("icd-file", warning, writeCommand(unusedFile(filepath.Dir(d.Source), stem(d.Library)), d.Library),
			"%s also names %s, but %v", quote(d.Source), quote(d.Library), d.Err)
	case errors.Is(d.Err, fs.ErrPermission):
		path := d.Source
		if errors.Is(err, fs.ErrPermission) {
			path = filepath.Dir(path)
		}
		e.find("icd-file", failure, sudo()+"chmod a+rX "+quotePath(path), "this user cannot read %s: %v", quote(d.Source), d.Err)
	case d.Source == os.Getenv("OPENCL_VENDOR_PATH"):
		e.find("environment", failure, "unset OPENCL_VENDOR_PATH", "%s cannot be used: %v", setting("OPENCL_VENDOR_PATH"), d.Err)
	case d.Source == os.Getenv("OPENCL_LAYER_PATH"):
		e.find("environment", failure, "unset OPENCL_LAYER_PATH", "%s cannot be used: %v", setting("OPENCL_LAYER_PATH"), d.Err)
	default:
		fix := d.disableCommand()
		if _, err := os.Lstat(d.Source); err != nil {
			fix = "unset OCL_ICD_VENDORS" // nothing else names a file that is not there
		}
		empty := err == nil && info.Mode().IsRegular() && strings.Contains(d.Err.Error(), "names no library")
		e.find("icd-file", severity(empty, warning, failure), fix, "%s cannot be used: %v%s", quote(d.Source), d.Err, firstBytes(d.Source))
	}
}

// checkTwins looks for a driver that is registered more than once.
func (e *exam) checkTwins() {
	firstFile, owners := map[*driver]*driver{}, map[string]*driver{}
	for _, d := range e.drivers {
		library := d
		if d.original != nil {
			library = d.original
		}
		// A variable beside a file is harmless: a loader that reads both loads the library once.
		if first := firstFile[library]; d.inFile() && first != nil {
			e.find("duplicate-driver", warning, d.disableCommand(), "%s and %s name one library, %s: cleat loads it once, but ocl-icd may list its platform twice",
				quote(first.Source), quote(d.Source), quote(ldso.RealPath(d.object.Path)))
		} else if d.inFile() {
			firstFile[library] = d
		}

		if len(d.Platforms) == 0 {
			continue
		}
		p := d.Platforms[0]
		other := owners[p.Name]
		if owners[p.Name] = d; other != nil {
			older := map[bool]*driver{true: d, false: other}[p.Version <= other.Platforms[0].Version]
			e.find("duplicate-driver", warning, older.disableCommand(),
				"two libraries offer the platform %q, so programs may see a device twice, or take the older\n  %s is %q\n  %s is %q",
				p.Name, other, other.Platforms[0].Version, d, p.Version)
		}
	}
}

const systemVendors = "/etc/OpenCL/vendors"

// vendorDirectory is where a new .icd file would count.
func (e *exam) vendorDirectory() string {
	if isDirectory(e.Searched[0]) {
		return filepath.Clean(e.Searched[0])
	}
	return systemVendors
}

// checkRegistration looks for drivers that are installed, and that no file in use names.
func (e *exam) checkRegistration() {
	directory := e.vendorDirectory()
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		if name, saved := strings.CutSuffix(strings.ToLower(entry.Name()), ".icd.txt"); saved {
			path := filepath.Join(directory, entry.Name())
			e.find("icd-file", warning, moveCommand(path, unusedFile(directory, name)), "no loader reads %s, because its name does not end in .icd", quote(path))
		}
	}

	system := icd.Find(systemVendors + "/").Drivers
	for _, v := range vendors {
		inFile := slices.ContainsFunc(e.drivers, func(d *driver) bool { return d.inFile() && v.owns(d.Library) })
		if inFile || slices.ContainsFunc(system, func(d *icd.Driver) bool { return v.owns(d.Library) }) {
			continue
		}
		library, effect := e.machine.locate(v.library), "no loader finds it"
		if i := slices.IndexFunc(e.drivers, func(d *driver) bool { return v.owns(d.Library) && d.object != nil }); i >= 0 {
			library, effect = e.drivers[i].object.Path, "only loaders that read "+e.drivers[i].Source+" find it"
		}
		if library == "" {
			continue
		}
		name := library
		if found, _ := ldso.Plain().Find(v.library); found != nil && samePath(found.Path, library) {
			name = v.library // which outlasts an update
		}
		fix := writeCommand(unusedFile(directory, v.file), name)
		e.find("unregistered-driver", warning, fix, "%s is installed as %s, but no .icd file in %s names it, so %s", v.name, quote(library), quote(directory), effect)
	}
}
