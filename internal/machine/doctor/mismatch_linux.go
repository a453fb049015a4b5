package doctor

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// replaceCommand puts the first of the other loaders that will do before the one that wins.
func (e *exam) replaceCommand(suits func(*Loader) bool) string {
	for _, l := range e.Loaders {
		if l != e.active && l.answered() && suits(l) {
			return preloadCommand(l)
		}
	}
	return e.machine.packageCommand(loaderPackages, e.active != nil)
}

// preloadCommand gives every program a loader. Its directory in LD_LIBRARY_PATH would bring other libraries too, and lose to RPATH.
func preloadCommand(l *Loader) string { return "export LD_PRELOAD=" + quotePath(l.Path) }

func anyLoader(*Loader) bool { return true }

func (e *exam) checkLoaders() {
	active, forProgram := e.active, e.Program != nil && e.Program.wanted != ""
	if active == nil {
		if !forProgram {
			e.find("loader-mismatch", warning, e.replaceCommand(anyLoader), "%s is not on the linker's search path, so C programs that use OpenCL cannot start; Go programs on cleat need none", loaderName)
		}
		return
	}
	switch {
	case active.Skips != nil:
		e.find("loader-mismatch", failure, e.replaceCommand(anyLoader), "the loader %s is broken: %s", active, active.Skips[0].Reason)
	case active.ending != "" && !e.found("driver-crash", "driver-hang", "driver-conflict", "not-an-icd", "icd-file"):
		e.find("loader-mismatch", failure, e.replaceCommand(anyLoader), "cleat can load the drivers, but the loader %s %s", active, active.mishap())
	case !active.versioned() && (!forProgram || e.Program.wantsVersions):
		e.find("loader-mismatch", warning, e.replaceCommand((*Loader).versioned),
			`the loader %s has no symbol versions, so programs built against another print "no version information available"`, active)
	}
	if found, _ := ldso.Plain().Find(unnumberedName); found == nil && !forProgram {
		e.find("loader-mismatch", note, linkCommand(active.Path), "there is no %s, without a number: -lOpenCL needs it, as do programs that open that name", unnumberedName)
	}
	for _, l := range e.Loaders {
		if l != active && l.answered() && active.answered() {
			e.compareLoaders(active, l)
		}
	}
}

// linkCommand gives a loader the name without a number.
func linkCommand(loader string) string {
	link := filepath.Join(filepath.Dir(loader), unnumberedName)
	return sudoFor(filepath.Dir(link)) + "ln -sf " + quote(filepath.Base(loader)) + " " + quotePath(link)
}

func (e *exam) compareLoaders(active, other *Loader) {
	ours, theirs := active.names(), other.names()
	// A program gets one that is off the path only by asking for it.
	level, both := severity(other.Via != "", warning, note), "\n  "+active.listing()+"\n  "+other.listing()
	better, worse := active, other
	if len(theirs) > len(ours) {
		better, worse = other, active
	}
	fix := preloadCommand(better)
	switch {
	case slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs))):
		if other.Via != "" {
			e.find("loader-mismatch", note, fix, "%s hides %s on the search path, which sees the same platforms", active, other)
		}
	case other.Via == "" && other.looksElsewhere():
		e.reportDirectory(other, note)
	default:
		cause := ""
		if variable := "OCL_ICD_FILENAMES"; os.Getenv(variable) != "" && !slices.Contains(worse.reads, variable) {
			cause, fix = ", and "+worse.title()+" ignores "+variable, e.insteadOf(variable)
		}
		e.find("loader-mismatch", level, fix, "two loaders see different platforms%s%s", cause, both)
	}
	if len(ours) > 0 && len(theirs) > 0 && ours[0] != theirs[0] {
		e.find("environment", level, e.firstPlatformCommand(), "two loaders disagree about platform 0, so a program's device depends on which it gets%s", both)
	}
}
