package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// otherLoaderCommand switches to the first other loader that suits, or else installs the distribution's if that is absent or broken.
func (e *exam) otherLoaderCommand(suits func(*Loader) bool) string {
	for _, l := range e.Loaders {
		if l != e.loader && l.answered() && e.hasSameLibc(l) && suits(l) {
			return preloadCommand(l)
		}
	}
	if e.needsMusl() {
		return muslFix
	}
	i := slices.IndexFunc(e.Loaders, func(l *Loader) bool { return l.Kind == "ocl-icd" && samePath(l.Path, ldso.Cached(loaderName)) })
	if i >= 0 && e.Loaders[i].answered() {
		return "# get a newer loader: the distribution's, " + quote(e.Loaders[i].Path) + ", does not suit either"
	}
	return e.machine.packageCommand(loaderPackages, ldso.Cached(loaderName) != "")
}

// preloadCommand makes every program use a loader.
// LD_LIBRARY_PATH would do worse: it would bring in the directory's other libraries, and an RPATH would override it.
func preloadCommand(l *Loader) string {
	if l.Via == "LD_PRELOAD" {
		return "# keep " + quote(l.Path) + " in LD_PRELOAD"
	}
	return "export LD_PRELOAD=" + quotePath(l.Path) + `"${LD_PRELOAD:+:$LD_PRELOAD}"`
}

// needsMusl reports whether the loader in use is for a program that runs on musl.
func (e *exam) needsMusl() bool {
	return e.Program != nil && e.Program.loaderName != "" && e.Program.object.BuiltForMusl()
}

// hasSameLibc reports whether a loader is built for the C library of the programs under examination.
func (e *exam) hasSameLibc(l *Loader) bool { return l.object.BuiltForMusl() == e.needsMusl() }

func anyLoader(*Loader) bool { return true }

func (e *exam) checkLoaders() {
	active, forProgram := e.loader, e.Program != nil && e.Program.loaderName != ""
	if active == nil {
		if !forProgram {
			e.report("loader-mismatch", finding.Warning, e.otherLoaderCommand(anyLoader), "%s is not on the linker's search path, so C programs that use OpenCL cannot start; Go programs on cleat need none", loaderName)
		}
		return
	}
	switch {
	case active.Skips != nil && !e.hasSameLibc(active):
		e.report("loader-mismatch", finding.Error, e.otherLoaderCommand(anyLoader), "the loader %s is built for another C library, and programs on %s cannot use it: %s",
			active, pick(e.needsMusl(), "musl", "glibc"), active.Skips[0].Reason)
	case active.Skips != nil:
		e.report("loader-mismatch", finding.Error, e.otherLoaderCommand(anyLoader), "the loader %s is broken: %s", active, active.Skips[0].Reason)
	case active.Ending != "" && !e.hasReported("driver-crash", "driver-hang", "driver-conflict", "not-an-icd", "icd-file"):
		e.report("loader-mismatch", finding.Error, e.otherLoaderCommand(anyLoader), "cleat can load the drivers, but the loader %s %s", active, describeEnding(active.Outcome))
	case !active.versioned() && !e.needsMusl() && (!forProgram || e.Program.wantsVersions):
		e.report("loader-mismatch", finding.Warning, e.otherLoaderCommand((*Loader).versioned),
			`the loader %s has no symbol versions, so programs built against another print "no version information available"`, active)
	}
	if found, _ := ldso.Plain().Find(unnumberedName); found == nil && !forProgram {
		e.report("loader-mismatch", finding.Note, linkCommand(active.Path), "there is no %s, without a number: -lOpenCL needs it, as do programs that open that name", unnumberedName)
	}
	for _, l := range e.Loaders {
		if l != active && l.answered() && active.answered() && e.hasSameLibc(l) {
			e.compareLoaders(active, l)
		}
	}
}

// linkCommand makes libOpenCL.so a link to a loader.
func linkCommand(loader string) string {
	link := filepath.Join(filepath.Dir(loader), unnumberedName)
	return sudoFor(filepath.Dir(link)) + "ln -sf " + quote(filepath.Base(loader)) + " " + quotePath(link)
}

func (e *exam) compareLoaders(active, other *Loader) {
	ours, theirs := slices.DeleteFunc(active.names(), e.failsInProgram), slices.DeleteFunc(other.names(), e.failsInProgram)
	// A loader off the search path matters less: a program gets it only through its full path or an RPATH.
	severity, both := pick(other.Via != "", finding.Warning, finding.Note), "\n  "+active.listing()+"\n  "+other.listing()
	better, worse := active, other
	if cmp.Or(cmp.Compare(other.countDevices(), active.countDevices()), cmp.Compare(len(theirs), len(ours))) > 0 {
		better, worse = other, active
	}
	fix := preloadCommand(better)
	switch {
	case slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(theirs))):
		if other.Via != "" {
			e.report("loader-mismatch", finding.Note, fix, "%s hides %s on the search path, which sees the same platforms", active, other)
		}
	case other.Via == "" && other.looksElsewhere():
		e.reportDirectory(other, finding.Note)
		return
	default:
		cause := ""
		if variable := "OCL_ICD_FILENAMES"; os.Getenv(variable) != "" && !slices.Contains(worse.reads, variable) {
			cause, fix = ", and "+worse.title()+" ignores "+variable, e.replaceVariableCommand(variable)
		}
		e.report("loader-mismatch", severity, fix, "two loaders see different platforms%s%s", cause, both)
	}
	if len(ours) > 0 && len(theirs) > 0 && ours[0] != theirs[0] {
		e.report("environment", severity, e.firstPlatformCommand(), "two loaders disagree about platform 0, so a program's device depends on which it gets%s", both)
	}
}
