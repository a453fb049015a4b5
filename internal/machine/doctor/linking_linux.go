package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// stem returns a library's name without its directory and its version.
func stem(library string) string {
	name, _, _ := strings.Cut(strings.Trim(filepath.Base(strings.ReplaceAll(library, `\`, "/")), `"'`), ".so")
	return name
}

// checkLinking explains why a driver's library did not load.
func (e *exam) checkLinking(d *driver) {
	said := quoteLines("loading it gives", strings.TrimPrefix(d.Skips[0].Reason, "cannot load it: "))
	m := d.missing
	switch {
	case m == nil:
		if !e.checkDependencies(d.String(), d.object, said) {
			e.find("missing-dependency", failure, e.repairCommand(d), "%s does not fit the libraries that it finds here, which may be too old or from another installation%s%s",
				d, e.strangers(d.object), said)
		}
	case m.Foreign != nil:
		twin := e.hasTwin(d)
		e.find("wrong-architecture", severity(twin, note, failure), d.disableCommand(), "%s is a %s library, and this is a %s process%s%s", d, m.Foreign.Architecture, ldso.Native,
			map[bool]string{true: ": its twin works, so disable it only if no program here needs it", false: ": install the vendor's other build"}[twin], said)
	case errors.Is(m.Err, ldso.ErrNotELF):
		e.find("not-an-icd", failure, e.repairCommand(d), "%s cannot be loaded from %s: %v%s", d, quote(m.Path), m.Err, firstBytes(m.Path))
	case errors.Is(m.Err, fs.ErrPermission):
		e.find("permission", failure, sudo()+"chmod a+rX "+quotePath(closedPart(m.Path)), "this user cannot read %s%s", d, said)
	case d.Source == "OCL_ICD_VENDORS" && !strings.Contains(d.Library, ".so"):
		e.find("environment", failure, d.disableCommand(), "%s names no directory, .icd file or library that exists", setting(d.Source))
	default:
		problem, fix := "does not exist", d.disableCommand()
		if target, err := os.Readlink(m.Path); err == nil {
			problem = "is a link to " + quote(target) + ", which leads nowhere"
		} else if !strings.Contains(d.Library, "/") {
			problem = "is not on the linker's search path"
		}
		if path := e.machine.locateAlike(d.Library, filepath.Dir(d.Library), filepath.Dir(d.Source)); path != "" {
			problem, fix = problem+", but there is "+quote(path), d.renameCommand(path)
		} else if v := vendorOf(d.Library); v != nil && d.inFile() {
			problem += ": disable it as below, or install " + v.name + " again"
		}
		e.find("missing-library", failure, fix, "%s %s%s", d, problem, said)
	}
}

// closedPart returns the part of a path that keeps this user out.
func closedPart(path string) string {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrPermission) {
		return closedPart(filepath.Dir(path))
	}
	return path
}

var architectureMarks = regexp.MustCompile(`[-_.]*(x86_64|amd64|i[36]86|x86|aarch64|32|64)`)

// hasTwin reports whether a driver works whose library or file has the same name, but for its architecture.
func (e *exam) hasTwin(d *driver) bool {
	alike := func(a, b string) bool {
		return architectureMarks.ReplaceAllString(a, "") == architectureMarks.ReplaceAllString(b, "")
	}
	return slices.ContainsFunc(e.drivers, func(other *driver) bool {
		return len(other.Platforms) > 0 && (alike(stem(d.Library), stem(other.Library)) || d.inFile() && alike(d.Source, other.Source))
	})
}

// checkDependencies reports the libraries that an object needs at any depth and would not get, and says whether there are any.
func (e *exam) checkDependencies(subject string, object *ldso.Object, evidence string) bool {
	_, missing := object.Load()
	for _, m := range missing {
		if isLoaderName(m.Name) && e.Program != nil && object == e.Program.object {
			continue // checkProgram has more to say
		}
		problem, fix := "is not on the linker's search path", e.machine.providerCommand(m.Name)
		if m.Err != nil {
			problem = "cannot be loaded from " + quote(m.Path) + ": " + m.Err.Error()
		} else if m.Foreign != nil {
			problem = "is here only as a " + m.Foreign.Architecture.String() + " library"
		}
		path := e.machine.locate(filepath.Base(m.Name), filepath.Dir(m.By.Path), filepath.Dir(object.Path))
		if path != "" && !strings.Contains(m.Name, "/") && object.Architecture == ldso.Native {
			problem, fix = problem+", but there is "+quote(path), searchFirstCommand(filepath.Dir(path))
		}
		e.find("missing-dependency", failure, fix, "%s needs %s, which %s\n  chain: %s -> %s%s", subject, quote(m.Name), problem, strings.Join(m.By.Chain(), " -> "), m.Name, evidence)
	}
	return missing != nil
}

// strangers lists the dependencies that a variable puts in place of the system's, as conda does with libstdc++.
func (e *exam) strangers(object *ldso.Object) string {
	loaded, _ := object.Load()
	var lines []string
	for _, o := range loaded[1:] {
		if usual := ldso.Cached(o.Soname); strings.HasPrefix(o.Via, "LD_") && usual != "" && !samePath(usual, o.Path) {
			lines = append(lines, o.Via+" puts "+quote(o.Path)+" in place of "+quote(usual))
		}
	}
	return quoteLines("libraries that are not the system's", strings.Join(lines, "\n"))
}

// repairCommand reinstalls a driver that the system's packages brought, and disables any other.
func (e *exam) repairCommand(d *driver) string {
	if d.object != nil && e.strangers(d.object) != "" {
		return "unset LD_LIBRARY_PATH LD_PRELOAD"
	}
	if v := vendorOf(d.Library); v != nil && !strings.Contains(d.Library, "/") {
		if command := e.machine.packageCommand(v.packages, true); command != "" {
			return command
		}
	}
	return d.disableCommand()
}
