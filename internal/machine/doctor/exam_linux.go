package doctor

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// This joins what only Linux has to the rest: the dynamic linker, the loaders, the hardware and the distribution.

// linkage is the part of a Diagnosis that tells what other programs get.
type linkage struct {
	Loaders []*Loader `json:"loaders"`
	Program *Program  `json:"program,omitempty"`
}

type surroundings struct {
	machine *machine
	// active is the loader that the program gets, or that any would which has no search path of its own.
	active *Loader
}

func (e *exam) lookAround(_ *icd.Set, program string) (err error) {
	if e.machine = newMachine(e.Root); program != "" {
		if e.Program, err = readProgram(program); err != nil {
			return err
		}
	}
	e.findLoaders()
	return nil
}

func (e *exam) checkSystem() {
	e.checkTwins()
	e.checkRegistration()
	e.checkPermissions()
	e.checkHardware()
	e.checkProgram()
	e.checkLoaders()
	e.checkEnvironment()
}

// location is the linker's choice: either object or missing, unless the name could not be read.
type location struct {
	object  *ldso.Object
	missing *ldso.Missing
}

// locate returns a library's real path if it has one, or else any reason not even to try it.
func (l *location) locate(library string) (string, []skip) {
	if l.object, l.missing = ldso.Plain().Find(library); l.object != nil {
		l.object.Parent = nil
		return ldso.RealPath(l.object.Path), nil
	} else if info, err := os.Stat(l.missing.Path); err == nil && !info.Mode().IsRegular() { // the linker would wait for a FIFO's writer
		return "", []skip{{Reason: "cannot load it: it is not a regular file", Unloadable: true}}
	} else if errors.Is(l.missing.Err, ldso.ErrNotELF) { // and may crash on a library that is cut short
		return "", []skip{{Reason: "cannot load it: " + l.missing.Err.Error(), Unloadable: true}}
	}
	return "", nil
}

func (e *exam) comesFirst(p Platform) bool {
	return e.active != nil && len(e.active.Platforms) > 0 && e.active.Platforms[0].Name == p.Name
}

// whyEmpty gives the end of a message and a fix, where they are known, and whether the hardware should have given a device.
func (e *exam) whyEmpty(d *driver) (cause, fix string, expected bool) {
	v := vendorOf(d.Library)
	if v == nil {
		return "", "", false
	}
	cause, fix = v.whyEmpty(e.machine, d)
	return ": " + cause, fix, v.maker != nil && e.machine.has(v.maker)
}

func whyBroken(d *driver) (cause, fix string) {
	if v := vendorOf(d.Library); v != nil && v.whyBroken != nil {
		if cause, fix = v.whyBroken(); cause != "" {
			return ": " + cause, fix
		}
	}
	return "", ""
}

var release = regexp.MustCompile(`-[\d.]+$`)

// rivals lists the libraries of which the drivers bring different copies, such as LLVM or libstdc++.
func (c clash) rivals() string {
	var copies grouping
	for _, d := range c.drivers {
		if d.object == nil {
			continue
		}
		loaded, _ := d.object.Load()
		for _, o := range loaded[1:] {
			if family, path := release.ReplaceAllString(stem(o.Path), ""), ldso.RealPath(o.Path); !slices.Contains(copies.names[family], path) {
				copies.add(family, path)
			}
		}
	}
	var lines []string
	for _, family := range copies.keys {
		if len(copies.names[family]) > 1 {
			lines = append(lines, copies.joined(family))
		}
	}
	return quoteLines("they bring different copies of", strings.Join(lines, "\n"))
}

// spares reports whether the loader in use lists the platforms of all these drivers, and lives.
func (e *exam) spares(drivers []*driver) bool {
	l := e.active
	return l != nil && l.answered() && l.ending == "" && !slices.ContainsFunc(drivers, func(d *driver) bool {
		return len(d.Platforms) > 0 && !slices.Contains(l.names(), d.Platforms[0].Name)
	})
}

func (e *exam) found(kinds ...string) bool {
	return slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Severity != note && slices.Contains(kinds, f.Kind) })
}

// readText returns a small file that the system keeps, or "".
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func samePath(a, b string) bool { return ldso.RealPath(a) == ldso.RealPath(b) }
