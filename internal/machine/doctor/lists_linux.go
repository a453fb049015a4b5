package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// People set the loaders' variables as they would set PATH. But only OCL_ICD_FILENAMES takes a list, and only one of libraries.

// vendorsVariable returns the variable that decides where .icd files are looked for, whether or not it is set.
func vendorsVariable() string {
	return pick(strings.TrimSpace(os.Getenv("OCL_ICD_VENDORS")) != "", "OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH")
}

// splitList splits a value at any separator that people try, and expands a ~ that the shell has left alone.
func splitList(value string) (names []string) {
	for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(":;,\n", r) }) {
		name = strings.Trim(name, " \t\r\"'")
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			name = filepath.Join(os.Getenv("HOME"), rest)
		}
		if words := strings.Fields(name); !exists(name) && slices.ContainsFunc(words, exists) {
			names = append(names, words...)
		} else if name != "" {
			names = append(names, name)
		}
	}
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// driversIn returns the drivers that directories, .icd files and libraries name, each once, and only those that exist.
func driversIn(names []string) (drivers []*inventory.Driver) {
	if len(names) == 0 { // icd.Find would list the machine's drivers
		return nil
	}
	return slices.DeleteFunc(inventory.Locate(icd.Find(names...)), func(d *inventory.Driver) bool { return d.Object == nil || d.Original != nil })
}

// checkLists reports the variables whose form is wrong. It takes the drivers that stand for those
// variables out of the exam, since findings about them would only be consequences.
func (e *exam) checkLists() {
	e.checkVendorsList()
	e.checkLibraryList()
}

func (e *exam) checkVendorsList() {
	variable := vendorsVariable()
	value := os.Getenv(variable)
	names := splitList(value)
	if value == "" || exists(value) || slices.Equal(names, []string{value}) {
		return
	}
	e.drivers = slices.DeleteFunc(e.drivers, func(d driver) bool { return d.Source == variable || d.Source == value })
	e.vendorsUnusable = true

	problem := pick(len(names) > 1, "is a list, but loaders take its whole value for one path", "is no path that exists, because loaders take its value literally")
	names = slices.DeleteFunc(names, func(name string) bool { return len(driversIn([]string{name})) == 0 })
	fix := "unset " + variable
	switch {
	case len(names) == 1 && inventory.IsDirectory(names[0]):
		fix = exportCommand(variable, filepath.Clean(names[0])+"/")
	case len(names) > 0:
		problem += "\n  The fix registers all its drivers in one temporary directory. To keep them, use a lasting one."
		fix = `export OCL_ICD_VENDORS="$(mktemp -d)/"`
		var used []string
		for _, d := range driversIn(names) {
			file := fileNameFor(d.Library)
			for slices.Contains(used, file) {
				file += "_"
			}
			used = append(used, file)
			fix += ` && printf '%s\n' ` + quote(d.Library) + ` >"$OCL_ICD_VENDORS"` + quote(file+".icd")
		}
	}
	e.report("environment", finding.Error, fix, "%s %s", setting(variable), problem)
}

// checkLibraryList finds another separator than a colon in OCL_ICD_FILENAMES, and .icd files or directories in place of libraries.
func (e *exam) checkLibraryList() {
	const variable = "OCL_ICD_FILENAMES"
	var libraries []string
	var misread []driver
	for _, d := range e.drivers {
		if d.Source != variable {
			continue
		}
		meant := driversIn(splitList(d.Library))
		if found, _ := ldso.Plain().Find(d.Library); found != nil || len(meant) == 0 {
			libraries = append(libraries, d.Library)
			continue
		}
		misread = append(misread, d)
		for _, m := range meant {
			libraries = append(libraries, m.Library)
		}
	}
	if misread != nil {
		e.drivers = slices.DeleteFunc(e.drivers, func(d driver) bool { return slices.Contains(misread, d) })
		e.report("environment", finding.Error, exportCommand(variable, strings.Join(libraries, ":")),
			"%s takes libraries that are separated by colons, and %s is no library", variable, quote(misread[0].Library))
	}
}
