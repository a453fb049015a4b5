package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// loaderVariables are the environment variables that change which platforms some loader lists.
var loaderVariables = []string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES", "OPENCL_LAYERS", "OPENCL_LAYER_PATH",
	"OCL_ICD_PLATFORM_SORT", "OCL_ICD_DEFAULT_PLATFORM"}

// hiddenDrivers lists the .icd files in the system's directory that are not read, because a variable names another place.
func (e *exam) hiddenDrivers() (variable string, hidden []string) {
	variable = vendorsVariable()
	for _, installed := range icd.Find(systemVendors + "/").Drivers {
		inUse := slices.ContainsFunc(e.drivers, func(d driver) bool { return inventory.Stem(d.Library) == inventory.Stem(installed.Library) })
		if os.Getenv(variable) != "" && installed.Err == nil && !inUse {
			hidden = append(hidden, filepath.Base(installed.Source))
		}
	}
	return variable, hidden
}

// setting returns NAME=value.
func setting(variable string) string { return variable + "=" + quote(os.Getenv(variable)) }

func (e *exam) checkEnvironment() {
	if variable, hidden := e.hiddenDrivers(); hidden != nil && !e.vendorsUnusable {
		e.report("environment", finding.Note, "unset "+variable, "%s hides %s in %s", setting(variable), strings.Join(hidden, ", "), systemVendors)
	}
	e.checkSpelling()
	l := e.loader
	if l == nil || !l.answered() {
		return
	}
	e.checkUnseenPlatforms(l)
	e.checkFirstPlatform(l)
}

// loaderMisses reports whether the loader in use was seen not to list a platform, although its driver can be loaded.
// Platforms are counted by name, because two versions of a driver share one.
func (e *exam) loaderMisses(p inventory.Platform) bool {
	withoutName := func(other inventory.Platform) bool { return other.Name != p.Name }
	l := e.loader
	return l != nil && l.answered() && !e.failsInProgram(p.Name) &&
		len(slices.DeleteFunc(slices.Clone(l.Platforms), withoutName)) < len(slices.DeleteFunc(slices.Clone(e.Platforms), withoutName))
}

// checkUnseenPlatforms explains the platforms that cleat sees and a loader does not, and the variables that the loader ignores.
func (e *exam) checkUnseenPlatforms(l *Loader) {
	unseen := slices.DeleteFunc(slices.Clone(e.Platforms), func(p inventory.Platform) bool {
		return !p.HasDevice() || slices.Contains(l.names(), p.Name) || e.failsInProgram(p.Name)
	})
	// A program that gets no platform cannot work at all.
	severity := pick(len(l.Platforms) == 0 && len(unseen) > 0 && e.Program != nil, finding.Error, finding.Warning)
	before := len(e.Findings)
	for _, variable := range loaderVariables {
		if os.Getenv(variable) != "" && !slices.Contains(l.reads, variable) {
			e.report("environment", severity, e.replaceVariableCommand(variable), "the loader %s ignores %s", l, setting(variable))
		}
	}
	if len(unseen) > 0 {
		e.checkDirectory(l, severity)
	} else if l.looksElsewhere() {
		e.reportDirectory(l, finding.Note)
	}
	if len(e.Findings) > before || e.vendorsUnusable {
		return
	}
	for _, p := range unseen {
		if slices.ContainsFunc(e.drivers, func(d driver) bool { return d.Source == p.Source && d.Warnings != nil }) {
			continue // checkFile has reported it
		}
		e.report("loader-mismatch", finding.Error, e.otherLoaderCommand(func(other *Loader) bool { return slices.Contains(other.names(), p.Name) }),
			"the platform %q loads in cleat, but the loader %s skips its driver, which %s names, and gives no reason", p.Name, l, quote(p.Source))
	}
}

// checkFirstPlatform checks the platform that a program gets if it takes the first, or passes NULL.
func (e *exam) checkFirstPlatform(l *Loader) {
	index := os.Getenv("OCL_ICD_DEFAULT_PLATFORM")
	if i, err := strconv.Atoi(index); index != "" && l.isOCLICD() && (err != nil || i < 0 || i >= len(l.Platforms)) {
		e.report("environment", finding.Warning, "unset OCL_ICD_DEFAULT_PLATFORM", "%s is not a number below %d, so the loader %s has no platform for programs that pass NULL",
			setting("OCL_ICD_DEFAULT_PLATFORM"), len(l.Platforms), l)
	}
	if gpu := slices.IndexFunc(l.Platforms, inventory.Platform.HasGPU); gpu > 0 && len(l.Platforms[0].Devices) > 0 {
		e.report("environment", finding.Warning, e.firstPlatformCommand(), "platform 0 is the %s, and many programs take it without asking, so they miss the GPU of platform %d\n  %s",
			l.Platforms[0].Devices[0].Type, gpu, l.listing())
	}
}

// checkSpelling finds misspelt loader variables, such as OCL_ICD_FILENAME for OCL_ICD_FILENAMES.
func (e *exam) checkSpelling() {
	// Two names count as alike if they are equal without the parts that people mix up.
	essence := strings.NewReplacer("OPENCL", "", "OCL", "", "ICD", "", "PATH", "", "_", "", "S", "").Replace
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		i := slices.IndexFunc(loaderVariables, func(known string) bool { return essence(known) == essence(upper) })
		if i >= 0 && quote(name) == name && strings.Contains(upper, "CL_") && !slices.Contains(loaderVariables, name) {
			e.report("environment", finding.Warning, "unset "+name+" && "+exportCommand(loaderVariables[i], value), "no loader reads %s: the name is %s", name, loaderVariables[i])
		}
	}
}

// replaceVariableCommand gets the effect of a variable that the loader ignores by means that every loader obeys.
func (e *exam) replaceVariableCommand(variable string) string {
	var commands []string
	switch variable {
	case "OPENCL_VENDOR_PATH":
		commands = append(commands, exportCommand("OCL_ICD_VENDORS", filepath.Clean(os.Getenv(variable))+"/"))
	case "OCL_ICD_FILENAMES":
		for _, d := range e.drivers {
			if d.Source == variable && !slices.ContainsFunc(e.drivers, func(other driver) bool { return other.inFile() && other.Original == d.Driver }) {
				commands = append(commands, writeCommand(unusedFile(e.vendorDirectory(), fileNameFor(d.Library)), d.Library))
			}
		}
	}
	return strings.Join(append(commands, "unset "+variable), " && ")
}

// checkDirectory finds why a loader looks for drivers elsewhere than cleat does.
func (e *exam) checkDirectory(l *Loader, severity string) {
	value, set := os.LookupEnv("OCL_ICD_VENDORS")
	wantsDirectory := set && !l.isOCLICD() && slices.Contains(l.reads, "OCL_ICD_VENDORS")
	switch {
	case wantsDirectory && value == "":
		e.report("environment", severity, "unset OCL_ICD_VENDORS", "OCL_ICD_VENDORS is empty, which the loader %s takes for a directory with no drivers", l)
	case wantsDirectory && !inventory.IsDirectory(value):
		e.report("environment", severity, "unset OCL_ICD_VENDORS", "%s is not a directory, and the loader %s takes nothing else there", setting("OCL_ICD_VENDORS"), l)
	case wantsDirectory && !strings.HasSuffix(value, "/"):
		e.report("environment", severity, exportCommand("OCL_ICD_VENDORS", value+"/"), "%s lacks the final slash that the loader %s needs", setting("OCL_ICD_VENDORS"), l)
	case l.looksElsewhere():
		e.reportDirectory(l, severity)
	}
}

// looksElsewhere reports whether a loader has a directory of its own for drivers, and no variable overrides it.
func (l *Loader) looksElsewhere() bool {
	return l.Directory != "" && !samePath(l.Directory, systemVendors) &&
		!slices.ContainsFunc(l.reads, func(variable string) bool { return strings.Contains(variable, "VENDOR") && os.Getenv(variable) != "" })
}

func (e *exam) reportDirectory(l *Loader, severity string) {
	e.report("environment", severity, exportCommand("OCL_ICD_VENDORS", e.vendorDirectory()+"/"),
		"a loader looks for drivers in %s, and not in %s\n  %s", quote(l.Directory), quote(e.vendorDirectory()), l.listing())
}

// firstPlatformCommand makes the most useful driver the first in every loader.
func (e *exam) firstPlatformCommand() string {
	const byName = "# make the program choose its platform by name"
	if !e.hasDevice() {
		return byName
	}
	if e.loader.isOCLICD() && os.Getenv("OCL_ICD_PLATFORM_SORT") == "none" {
		return "unset OCL_ICD_PLATFORM_SORT"
	}
	// ocl-icd puts GPUs first by itself, and other loaders put the drivers of OCL_ICD_FILENAMES first.
	best := slices.MaxFunc(e.drivers, compareDrivers).Library
	names := filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES"))
	if len(names) > 0 && names[0] == best {
		return byName
	}
	rest := slices.DeleteFunc(names, func(name string) bool { return name == best || name == "" })
	return exportCommand("OCL_ICD_FILENAMES", strings.Join(append([]string{best}, rest...), ":"))
}
