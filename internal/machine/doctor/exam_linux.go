package doctor

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// loaderReport is the part of a Diagnosis that tells what programs see through a libOpenCL.
type loaderReport struct {
	Loaders []*Loader `json:"loaders"`
	Program *Program  `json:"program,omitempty"`
}

// system holds what the doctor knows only on Linux. exam_other.go has the counterparts of this file.
type system struct {
	machine *machine
	// loader is the one in use: the program's, or else the one that a program without an RPATH gets. It may be nil.
	loader *Loader
	// vendorsUnusable is set if the variable that names the directory of .icd files has a wrong form, which has been reported.
	vendorsUnusable bool

	// host makes a probe imitate the program, and is nil if there is none. hostAlone is such a probe with no driver.
	host      *inventory.Host
	hostAlone *inventory.Outcome
	trials    []*hostTrial
}

func (e *exam) readSystem(_ *icd.Set, options Options) (err error) {
	e.machine = newMachine(options.Root)
	if options.Program != "" {
		if e.Program, err = readProgram(options.Program); err != nil {
			return err
		}
	}
	e.checkLists()
	e.findLoaders()
	e.prepareHost()
	return nil
}

func (e *exam) checkSystem() {
	e.checkDuplicateFiles()
	e.checkDuplicatePlatforms()
	e.checkRegistration()
	e.checkPermissions()
	e.checkHardware()
	e.checkProgram()
	e.reportTrials()
	e.checkLoaders()
	e.checkEnvironment()
}

// isPlatform0 reports whether the loader in use lists a platform first.
func (e *exam) isPlatform0(p inventory.Platform) bool {
	return e.loader != nil && len(e.loader.Platforms) > 0 && e.loader.Platforms[0].Name == p.Name
}

// whyEmpty explains a driver that has no device, if it is a well-known one. The cause is to be appended to a message.
// hasHardware is set if the machine has a GPU that the driver should serve.
func (e *exam) whyEmpty(d driver) (cause, fix string, hasHardware bool) {
	v := vendorOf(d.Library)
	if v != nil {
		cause, fix = v.whyEmpty(e.machine, d)
		cause, hasHardware = ": "+cause, v.maker != nil && e.machine.has(v.maker)
	}
	if fix == "" && !e.hasDevice() { // disabling it would not give programs a device
		fix = e.otherDriverCommand()
	}
	return cause, fix, hasHardware
}

// whyBroken explains a well-known driver that cannot run a kernel.
func (e *exam) whyBroken(d driver) (cause, fix string) {
	if v := vendorOf(d.Library); v != nil && v.whyBroken != nil {
		if cause, fix = v.whyBroken(e.machine, d); cause != "" {
			return ": " + cause, fix
		}
	}
	return "", ""
}

var versionSuffix = regexp.MustCompile(`-[\d.]+$`)

// differingLibraries lists the libraries of which the drivers bring different copies, such as LLVM or libstdc++.
func (c conflict) differingLibraries() string {
	var copies text.Groups
	for _, d := range c.drivers {
		if d.Object == nil {
			continue
		}
		loaded, _ := d.Object.Load()
		for _, o := range loaded[1:] {
			if family, path := versionSuffix.ReplaceAllString(inventory.Stem(o.Path), ""), ldso.RealPath(o.Path); !slices.Contains(copies.Names[family], path) {
				copies.Add(family, path)
			}
		}
	}
	var lines []string
	for _, family := range copies.Keys {
		if len(copies.Names[family]) > 1 {
			lines = append(lines, copies.Joined(family))
		}
	}
	return evidence("they bring different copies of", strings.Join(lines, "\n"))
}

// loaderSurvives reports whether the loader in use lists the platforms of all these drivers without a crash or a hang.
func (e *exam) loaderSurvives(drivers []driver) bool {
	l := e.loader
	return l != nil && l.answered() && l.Ending == "" && !slices.ContainsFunc(drivers, func(d driver) bool {
		return len(d.Platforms) > 0 && !slices.Contains(l.names(), d.Platforms[0].Name)
	})
}

// hasReported reports whether there is already a warning or an error of one of these kinds.
func (e *exam) hasReported(kinds ...string) bool {
	return slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Severity != finding.Note && slices.Contains(kinds, f.Kind) })
}

// readText returns the trimmed content of a small system file, or "" if it cannot be read.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}

func samePath(a, b string) bool { return ldso.RealPath(a) == ldso.RealPath(b) }
