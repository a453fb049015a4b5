package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/icd"
)

// loaderVariables are those that change what a program sees.
var loaderVariables = []string{"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OCL_ICD_FILENAMES", "OPENCL_LAYERS", "OPENCL_LAYER_PATH",
	"OCL_ICD_PLATFORM_SORT", "OCL_ICD_DEFAULT_PLATFORM"}

// hiddenDrivers returns the variable that leads away from the system's directory, and the files there that it hides.
func (e *exam) hiddenDrivers() (variable string, hidden []string) {
	variable = "OPENCL_VENDOR_PATH"
	if strings.TrimSpace(os.Getenv("OCL_ICD_VENDORS")) != "" {
		variable = "OCL_ICD_VENDORS"
	}
	for _, system := range icd.Find(systemVendors + "/").Drivers {
		if os.Getenv(variable) != "" && system.Err == nil && !slices.ContainsFunc(e.drivers, func(d *driver) bool { return stem(d.Library) == stem(system.Library) }) {
			hidden = append(hidden, filepath.Base(system.Source))
		}
	}
	return variable, hidden
}

func setting(variable string) string { return variable + "=" + quote(os.Getenv(variable)) }

func (e *exam) checkEnvironment() {
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		e.find("environment", note, "unset "+variable, "%s hides %s in %s", setting(variable), strings.Join(hidden, ", "), systemVendors)
	}
	e.checkSpelling()
	l := e.active
	if l == nil || !l.answered() {
		return
	}
	unseen := slices.DeleteFunc(slices.Clone(e.Platforms), func(p Platform) bool { return len(p.Devices) == 0 || slices.Contains(l.names(), p.Name) })
	// A program that gets no platform cannot work at all.
	level := severity(len(l.Platforms) == 0 && len(unseen) > 0 && e.Program != nil, failure, warning)
	before := len(e.Findings)
	for _, variable := range loaderVariables {
		if os.Getenv(variable) != "" && !slices.Contains(l.reads, variable) {
			e.find("environment", level, e.insteadOf(variable), "the loader %s ignores %s", l, setting(variable))
		}
	}
	if len(unseen) > 0 {
		e.checkDirectory(l, level)
	} else if l.looksElsewhere() {
		e.reportDirectory(l, note)
	}
	if explained := len(e.Findings) > before || e.found("icd-file"); !explained {
		for _, p := range unseen {
			e.find("loader-mismatch", level, e.replaceCommand(func(other *Loader) bool { return slices.Contains(other.names(), p.Name) }),
				"the platform %q loads in cleat, but the loader %s does not list it: the loader may be too old for that driver", p.Name, l)
		}
	}

	index := os.Getenv("OCL_ICD_DEFAULT_PLATFORM")
	if i, err := strconv.Atoi(index); index != "" && l.isOCLICD() && (err != nil || i < 0 || i >= len(l.Platforms)) {
		e.find("environment", warning, "unset OCL_ICD_DEFAULT_PLATFORM", "%s is not a number below %d, so the loader %s has no platform for programs that pass NULL",
			setting("OCL_ICD_DEFAULT_PLATFORM"), len(l.Platforms), l)
	}
	if gpu := slices.IndexFunc(l.Platforms, Platform.hasGPU); gpu > 0 && len(l.Platforms[0].Devices) > 0 {
		e.find("environment", warning, e.firstPlatformCommand(), "platform 0 is the %s, and many programs take it without asking, so they miss the GPU of platform %d\n  %s",
			l.Platforms[0].Devices[0].Type, gpu, l.listing())
	}
}

// checkSpelling finds variables that no loader reads, and that are near to one that some do.
func (e *exam) checkSpelling() {
	essence := strings.NewReplacer("OPENCL", "", "OCL", "", "ICD", "", "PATH", "", "_", "", "S", "").Replace
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		i := slices.IndexFunc(loaderVariables, func(known string) bool { return essence(known) == essence(upper) })
		if i >= 0 && quote(name) == name && strings.Contains(upper, "CL_") && !slices.Contains(loaderVariables, name) {
			e.find("environment", warning, "unset "+name+" && "+exportCommand(loaderVariables[i], value), "no loader reads %s: the name is %s", name, loaderVariables[i])
		}
	}
}

// insteadOf gives the loader in use what a variable that it ignores was meant to.
func (e *exam) insteadOf(variable string) string {
	var commands []string
	switch variable {
	case "OPENCL_VENDOR_PATH":
		commands = append(commands, exportCommand("OCL_ICD_VENDORS", filepath.Clean(os.Getenv(variable))+"/"))
	case "OCL_ICD_FILENAMES":
		for _, d := range e.drivers {
			if d.Source == variable && !slices.ContainsFunc(e.drivers, func(other *driver) bool { return other.inFile() && other.original == d }) {
				commands = append(commands, writeCommand(unusedFile(e.vendorDirectory(), fileNameFor(d.Library)), d.Library))
			}
		}
	}
	return strings.Join(append(commands, "unset "+variable), " && ")
}

// checkDirectory finds why a loader looks for drivers elsewhere than cleat does.
func (e *exam) checkDirectory(l *Loader, level string) {
	value, set := os.LookupEnv("OCL_ICD_VENDORS")
	strict := set && !l.isOCLICD() && slices.Contains(l.reads, "OCL_ICD_VENDORS")
	switch {
	case strict && value == "":
		e.find("environment", level, "unset OCL_ICD_VENDORS", "OCL_ICD_VENDORS is empty, which the loader %s takes for a directory with no drivers", l)
	case strict && !isDirectory(value):
		e.find("environment", level, "unset OCL_ICD_VENDORS", "%s is not a directory, and the loader %s takes nothing else there", setting("OCL_ICD_VENDORS"), l)
	case strict && !strings.HasSuffix(value, "/"):
		e.find("environment", level, exportCommand("OCL_ICD_VENDORS", value+"/"), "%s lacks the final slash that the loader %s needs", setting("OCL_ICD_VENDORS"), l)
	case l.looksElsewhere():
		e.reportDirectory(l, level)
	}
}

// looksElsewhere reports whether a loader has a directory of its own for drivers, and no variable overrides it.
func (l *Loader) looksElsewhere() bool {
	return l.Directory != "" && !samePath(l.Directory, systemVendors) &&
		!slices.ContainsFunc(l.reads, func(variable string) bool { return strings.Contains(variable, "VENDOR") && os.Getenv(variable) != "" })
}

func (e *exam) reportDirectory(l *Loader, severity string) {
	e.find("environment", severity, exportCommand("OCL_ICD_VENDORS", e.vendorDirectory()+"/"),
		"a loader looks for drivers in %s, and not in %s\n  %s", quote(l.Directory), quote(e.vendorDirectory()), l.listing())
}

// firstPlatformCommand makes the best platform the first under every loader that can be told.
func (e *exam) firstPlatformCommand() string {
	i := slices.IndexFunc(e.drivers, func(d *driver) bool { return len(d.Platforms) > 0 && d.Platforms[0].Name == e.Platforms[0].Name })
	switch {
	case i < 0:
		return "# make the program choose its platform by name"
	case e.active.isOCLICD() && os.Getenv("OCL_ICD_PLATFORM_SORT") == "none":
		return "unset OCL_ICD_PLATFORM_SORT"
	}
	// ocl-icd puts GPUs first by itself, and the others start with this variable.
	best := e.drivers[i].Library
	rest := slices.DeleteFunc(filepath.SplitList(os.Getenv("OCL_ICD_FILENAMES")), func(name string) bool { return name == best || name == "" })
	return exportCommand("OCL_ICD_FILENAMES", strings.Join(append([]string{best}, rest...), ":"))
}
