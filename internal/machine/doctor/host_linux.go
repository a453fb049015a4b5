package doctor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// A driver that works alone can fail inside a program. A process has one copy of each library, so the driver has to use
// the program's copy of libstdc++ or TBB, however old that is. This file tries each driver with the program's libraries.

// hostTrial is how a driver did in a probe that imitates the program.
type hostTrial struct {
	conflict
	// failed is set if it did worse than alone.
	failed bool
	// replaced lists the driver's libraries for which the program has a copy of its own.
	replaced []replacement
	// preload lists those of the driver's copies that must be loaded first to make it work, if that was seen to help.
	preload []string
}

type replacement struct{ drivers, programs *ldso.Object }

// prepareHost sets how probes imitate the program, if they can.
func (e *exam) prepareHost() {
	p := e.Program
	if p == nil || p.object == nil || p.object.Architecture != ldso.Native || p.object.Needed == nil {
		return
	}
	host := &inventory.Host{MuslLinker: p.object.MuslLinker(), Needed: p.object.Needed}
	if host.MuslLinker != "" && unix.Access(host.MuslLinker, unix.X_OK) != nil {
		return // checkDependencies reports it as the missing C library
	}
	host.RPath, host.RunPath = p.object.SearchPaths()
	e.host = host
	e.hostAlone = e.prober.Run([]inventory.Job{{Host: host}})[0]
	if e.hostAlone.Ending != "" {
		host.Needed = nil
	}
}

// tryInProgram probes each driver as a part of the program.
func (e *exam) tryInProgram() {
	if e.host == nil {
		return
	}
	var jobs []inventory.Job
	for _, d := range e.drivers {
		if d.loadsAlone() || e.isForMuslProgram(d) {
			e.trials = append(e.trials, &hostTrial{conflict: conflict{drivers: []driver{d}}})
			jobs = append(jobs, inventory.Job{Drivers: []string{d.Library}, Depth: inventory.RunKernels, Host: e.host})
		}
	}
	for i, outcome := range e.prober.Run(jobs) {
		t, d := e.trials[i], e.trials[i].drivers[0]
		t.Outcome = outcome
		if !d.loadsAlone() { // only musl can load it, so this probe is the one that counts
			d.SetOutcome(outcome)
			continue
		}
		t.failed = d.usefulness() > 0 && t.isWorse()
		if t.failed && e.host.MuslLinker == "" && d.Object != nil {
			t.replaced = e.Program.replacements(d.Object)
			t.preload = e.findPreload(t)
		}
	}
}

// isForMuslProgram reports whether the program runs on musl, and would get a driver's library that glibc did not load.
func (e *exam) isForMuslProgram(d driver) bool {
	if e.host.MuslLinker == "" || d.IsLayer || d.Skips == nil || d.Skips[0].LoadError == "" {
		return false
	}
	found, _ := e.Program.object.Find(d.Library)
	if found != nil && !found.BuiltForGlibc() {
		d.Object, d.Missing = found, nil
		return true
	}
	return false
}

// replacements lists the libraries that a driver loads when alone, but gets from elsewhere inside the program.
func (p *Program) replacements(library *ldso.Object) (list []replacement) {
	inProgram, _ := p.object.Load()
	alone, _ := library.Load()
	asPart := *library
	asPart.Parent = p.object // it inherits the program's RPATH
	withRPath, _ := asPart.Load()
	inProgram = append(inProgram, withRPath...)
	for _, own := range alone[1:] {
		i := slices.IndexFunc(inProgram, func(o *ldso.Object) bool { return filepath.Base(o.Path) == filepath.Base(own.Path) })
		if i >= 0 && !samePath(inProgram[i].Path, own.Path) {
			list = append(list, replacement{own, inProgram[i]})
		}
	}
	return list
}

// findPreload returns the fewest of the driver's own copies that make it work when they are preloaded, or nil.
func (e *exam) findPreload(t *hostTrial) (paths []string) {
	for _, r := range t.replaced {
		if e.Program.accepts(r) {
			paths = append(paths, filepath.Clean(r.drivers.Path))
		}
	}
	worksWith := func(paths []string) bool {
		job := inventory.Job{Drivers: []string{t.drivers[0].Library}, Depth: inventory.RunKernels, Host: e.host,
			Variables: []string{"LD_PRELOAD=" + strings.Join(paths, ":") + ":" + os.Getenv("LD_PRELOAD")}}
		c := conflict{drivers: t.drivers, Outcome: e.prober.Run([]inventory.Job{job})[0]}
		return !c.isWorse() && len(c.HostErrors) <= len(e.hostAlone.HostErrors)
	}
	if paths == nil || !worksWith(paths) {
		return nil
	}
	for i := len(paths) - 1; i >= 0 && len(paths) > 1; i-- {
		if fewer := slices.Delete(slices.Clone(paths), i, i+1); worksWith(fewer) {
			paths = fewer
		}
	}
	return paths
}

// accepts reports whether the driver's copy of a library has all that the program and its libraries take from theirs.
// A probe cannot show that, since it does not load the program, and binds functions only when they are called.
func (p *Program) accepts(r replacement) bool {
	lost := map[ldso.Symbol]bool{}
	before, _ := r.programs.Symbols()
	for _, s := range before {
		lost[s] = true
	}
	after, _ := r.drivers.Symbols()
	for _, s := range after {
		delete(lost, s)
		delete(lost, ldso.Symbol{Name: s.Name})
	}
	loaded, _ := p.object.Load()
	return !slices.ContainsFunc(loaded, func(o *ldso.Object) bool {
		if !slices.Contains(o.Needed, filepath.Base(r.programs.Path)) {
			return false
		}
		_, imports := o.Symbols()
		return slices.ContainsFunc(imports, func(s ldso.Symbol) bool { return lost[s] })
	})
}

// failsInProgram reports whether a platform's driver works alone, but not inside the program.
func (e *exam) failsInProgram(platform string) bool {
	return slices.ContainsFunc(e.trials, func(t *hostTrial) bool {
		return t.failed && slices.ContainsFunc(t.drivers[0].Platforms, func(p inventory.Platform) bool { return p.Name == platform })
	})
}

func (e *exam) reportTrials() {
	if e.host == nil {
		return
	}
	program := quote(e.Program.Path)
	if e.hostAlone.Ending != "" {
		e.report("environment", finding.Note, "cleat trace -- "+program,
			"the drivers were tried without the libraries of %s, because a process with only those %s", program, describeEnding(e.hostAlone))
	}
	severity := finding.Error
	if !e.Program.usesOpenCL {
		severity = finding.Note
	} else if slices.ContainsFunc(e.trials, func(t *hostTrial) bool { return !t.failed && t.drivers[0].usefulness() > 0 }) {
		severity = finding.Warning
	}
	for _, t := range e.trials {
		if !t.failed {
			continue
		}
		// A crash or a hang takes the program down, whatever other drivers there are.
		e.reportTrial(t, pick(t.Ending != "" && e.Program.usesOpenCL, finding.Error, severity))
		for _, p := range t.drivers[0].Platforms {
			for i := range p.Devices {
				if e.Program.usesOpenCL {
					p.Devices[i].Works, p.Devices[i].Error = false, failsInside+program
				}
			}
		}
	}
}

func (e *exam) reportTrial(t *hostTrial, severity string) {
	d, program := t.drivers[0], quote(e.Program.Path)
	kind, result := "driver-conflict", "fails"+evidence("the errors", strings.Join(t.newErrors(), "\n"))
	switch {
	case t.Ending != "":
		result = describeEnding(t.Outcome)
	case t.Skips != nil && t.Skips[0].LoadError != "":
		kind, result = "missing-dependency", "cannot be loaded"+evidence("loading it gives", t.Skips[0].LoadError)
	}
	if e.host.MuslLinker != "" && d.Object != nil && d.Object.BuiltForGlibc() {
		e.report("wrong-architecture", severity, muslFix, "%s is built for glibc, and in %s, which is built for musl, it %s", d, program, result)
		return
	}

	fix := "# use a build of the driver that fits the program's libraries, or the other way round"
	if t.preload != nil {
		fix = "export LD_PRELOAD=" + quote(strings.Join(t.preload, ":")) + `"${LD_PRELOAD:+:$LD_PRELOAD}"`
	}
	var copies []string
	for _, r := range t.replaced {
		if path := filepath.Clean(r.drivers.Path); t.preload == nil || slices.Contains(t.preload, path) {
			copies = append(copies, quote(r.programs.Path)+" in place of "+quote(path))
		}
	}
	e.report(kind, severity, fix, "%s works alone, but with the libraries of %s it %s%s", d, program, result,
		evidence("the program makes it use", strings.Join(copies, "\n")))
}

const muslFix = "# use a build of the program for glibc, or install a loader and a driver that are built for musl"
