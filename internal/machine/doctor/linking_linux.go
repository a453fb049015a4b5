package doctor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// checkLinking explains why a driver's library did not load. Each message ends with loadError, the dynamic linker's own words.
func (e *exam) checkLinking(d driver, loadError string) {
	m := d.Missing
	switch {
	case m == nil && d.Object.BuiltForMusl() && d.Object.Parent == nil:
		e.report("wrong-architecture", pick(e.hasDevice(), finding.Note, finding.Error), d.disableCommand(),
			"%s is built for musl, so programs that are built for glibc cannot load it: disable it only if no program here needs it", d)
	case m == nil:
		if !e.checkDependencies(d.String(), d.Object, loadError) {
			e.report("missing-dependency", finding.Error, e.repairCommand(d), "%s does not fit the libraries that it finds here, which may be too old or from another installation%s%s",
				d, e.replacedLibraries(d.Object), loadError)
		}
	case m.Foreign != nil:
		twin := e.hasTwin(d)
		e.report("wrong-architecture", pick(twin, finding.Note, finding.Error), d.disableCommand(), "%s is a %s library, and this is a %s process%s%s", d, m.Foreign.Architecture, ldso.Native,
			pick(twin, ": its twin for this architecture works, so disable it only if no program here needs it", ": install the vendor's other build"), loadError)
	case errors.Is(m.Err, ldso.ErrNotELF):
		e.report("not-an-icd", finding.Error, e.repairCommand(d), "%s cannot be loaded from %s: %v%s", d, quote(m.Path), m.Err, firstBytes(m.Path))
	case errors.Is(m.Err, fs.ErrPermission):
		e.report("permission", finding.Error, sudo()+"chmod a+rX "+quotePath(closedPart(m.Path)), "this user cannot read %s%s", d, loadError)
	case d.Source == "OCL_ICD_VENDORS" && !strings.Contains(d.Library, ".so"):
		e.report("environment", finding.Error, d.disableCommand(), "%s names no directory, .icd file or library that exists", setting(d.Source))
	default:
		problem, fix := "does not exist", d.disableCommand()
		if target, err := os.Readlink(m.Path); err == nil {
			problem = "is a link to " + quote(target) + ", which leads nowhere"
		} else if !strings.Contains(d.Library, "/") {
			problem = "is not on the linker's search path"
		}
		if path := e.machine.FindSimilar(d.Library, filepath.Dir(d.Library), filepath.Dir(d.Source)); path != "" {
			problem, fix = problem+", but there is "+quote(path), d.repointCommand(path)
		} else if v := vendorOf(d.Library); v != nil && d.inFile() {
			problem += ": disable it as below, or install " + v.name + " again"
		}
		e.report("missing-library", finding.Error, fix, "%s %s%s", d, problem, loadError)
	}
}

// closedPart returns the path itself, or else the directory above it that this user cannot enter.
func closedPart(path string) string {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrPermission) {
		return closedPart(filepath.Dir(path))
	}
	return path
}

var architectureMarks = regexp.MustCompile(`[-_.]*(x86_64|amd64|i[36]86|x86|aarch64|32|64)`)

// hasTwin reports whether another driver works that has the same name apart from its architecture, as libx64.so has for libx32.so.
func (e *exam) hasTwin(d driver) bool {
	alike := func(a, b string) bool {
		return architectureMarks.ReplaceAllString(a, "") == architectureMarks.ReplaceAllString(b, "")
	}
	return slices.ContainsFunc(e.drivers, func(other driver) bool {
		return len(other.Platforms) > 0 && (alike(inventory.Stem(d.Library), inventory.Stem(other.Library)) || d.inFile() && alike(d.Source, other.Source))
	})
}

// checkDependencies reports each library that an object needs, directly or not, and that cannot be found. It returns true if there is one.
func (e *exam) checkDependencies(subject string, object *ldso.Object, loadError string) bool {
	_, missing := object.Load()
	for _, m := range missing {
		if isLoaderName(m.Name) && e.Program != nil && object == e.Program.object {
			continue // checkProgram reports a missing loader
		}
		problem, fix := "is not on the linker's search path", e.machine.providerCommand(m.Name)
		if m.Err != nil {
			problem = "cannot be loaded from " + quote(m.Path) + ": " + m.Err.Error()
		} else if m.Foreign != nil {
			problem = "is here only as a " + m.Foreign.Architecture.String() + " library"
		}
		path := e.machine.Find(filepath.Base(m.Name), filepath.Dir(m.By.Path), filepath.Dir(object.Path))
		if object.MuslLinker() != "" {
			fix = "# install a build of " + quote(m.Name) + " for musl"
			if found, err := ldso.Read(path); err != nil || found.BuiltForGlibc() {
				path = ""
			}
		}
		if path != "" && !strings.Contains(m.Name, "/") && object.Architecture == ldso.Native {
			problem, fix = problem+", but there is "+quote(path), searchFirstCommand(filepath.Dir(path))
		}
		e.report("missing-dependency", finding.Error, fix, "%s needs %s, which %s\n  chain: %s -> %s%s", subject, quote(m.Name), problem, strings.Join(m.By.Chain(), " -> "), m.Name, loadError)
	}
	return missing != nil
}

// replacedLibraries lists the dependencies that LD_LIBRARY_PATH or LD_PRELOAD puts in place of the system's, as happens with conda's libstdc++.
func (e *exam) replacedLibraries(object *ldso.Object) string {
	loaded, _ := object.Load()
	var lines []string
	for _, o := range loaded[1:] {
		if usual := ldso.Cached(o.Soname); strings.HasPrefix(o.Via, "LD_") && usual != "" && !samePath(usual, o.Path) {
			lines = append(lines, o.Via+" puts "+quote(o.Path)+" in place of "+quote(usual))
		}
	}
	return evidence("libraries that are not the system's", strings.Join(lines, "\n"))
}

// repairCommand is the fix for a driver that fails for no known cause.
// It reinstalls one that came from the distribution's packages, and gives up on any other.
func (e *exam) repairCommand(d driver) string {
	if d.Object != nil && e.replacedLibraries(d.Object) != "" {
		return "unset LD_LIBRARY_PATH LD_PRELOAD"
	}
	if v := vendorOf(d.Library); v != nil && !strings.Contains(d.Library, "/") {
		if command := e.machine.packageCommand(v.packages, true); command != "" {
			return command
		}
	}
	return e.giveUpCommand(d)
}
