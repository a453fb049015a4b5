package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/interpreter"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// Program describes the loader and the platform 0 that a program or a shared library would get.
type Program struct {
	Path string `json:"path"`
	// Note says how it reaches OpenCL, unless it is simply linked to a loader.
	Note   string `json:"note,omitempty"`
	Loader string `json:"loader"`
	Via    string `json:"via"`
	// Imports are the OpenCL functions that it and its libraries are linked to, and Missing those that the loader lacks.
	Imports   []string            `json:"imports"`
	Missing   []string            `json:"missing"`
	Platform0 *inventory.Platform `json:"platform_0"`

	object *ldso.Object
	// requester is the program, or the library of its own, that asks for a loader under the name loaderName.
	requester, loader *ldso.Object
	loaderName        string
	imports           []ldso.Symbol
	usesOpenCL        bool // as far as its files show
	wantsVersions     bool
}

var openedName = regexp.MustCompile(`(/\S*/)?libOpenCL\.so[.\d]*$`)

// readProgram works out which loader a program gets, from its file alone.
func readProgram(name string) (*Program, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		path = name // a library need not be executable, nor on PATH
	}
	p := &Program{Path: path, Imports: []string{}, Missing: []string{}}
	trace := "To see what it loads, run: cleat trace -- " + quote(name)
	p.object, err = ldso.Read(path)
	if info, _ := os.Stat(path); errors.Is(err, ldso.ErrNotELF) && info != nil && info.Mode().IsRegular() {
		isText := false
		withContent(path, func(content []byte) {
			isText = len(content) > 0 && bytes.IndexByte(content[:min(len(content), 512)], 0) < 0
		})
		if isText {
			p.Note = "It is a script, so it loads OpenCL later, if at all. " + trace
			return p, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot examine %s: %w\nName a program on PATH, or give the path of a program or a library", quote(name), err)
	}
	p.usesOpenCL = p.findLinked()
	if !p.usesOpenCL {
		p.findOpened(trace)
	}
	return p, nil
}

// findOpened looks for signs that a program which is not linked to a loader opens one as it runs, and sets its Note.
func (p *Program) findOpened(advice string) {
	builtIn := false
	withContent(p.Path, func(content []byte) { builtIn = bytes.Contains(content, []byte("clIcdGetPlatformIDsKHR")) })
	switch {
	case interpreter.Is(p.Path):
		p.Note = "It is an interpreter, so it loads OpenCL later, if at all: name the module's library here instead. " + advice + " ARGUMENTS"
		return
	case builtIn:
		p.Note, p.usesOpenCL = "It has a loader of its own, or is a driver, so it needs no libOpenCL. "+advice, true
		return
	}
	p.Note = "It is not linked to OpenCL and does not name it, so it loads OpenCL later, if at all. " + advice
	// The code may be in one of its own libraries, as OpenCV's is. Those further down are more often not used.
	loaded, _ := p.object.Load()
	for _, o := range loaded {
		if o != p.object && (o.Parent != p.object || o.Via == "LD_PRELOAD") {
			continue
		}
		names := loaderNamesIn(o.Path)
		if names == nil {
			continue
		}
		subject := pick(o == p.object, "", "its library "+filepath.Base(o.Path)+" ")
		p.Note = "It is not linked to OpenCL, but " + subject + "seems to open " + strings.Join(names, " or ") + " as it runs. " + advice
		p.requester, p.usesOpenCL = o, true
		for i := 0; i < len(names) && p.loader == nil; i++ {
			p.loaderName = names[i]
			p.loader, _ = o.Find(p.loaderName)
		}
		return
	}
}

// loaderNamesIn returns the strings in a file that look like the name or the path of a libOpenCL.
func loaderNamesIn(path string) (names []string) {
	withContent(path, func(content []byte) {
		for _, text := range stringsAround(content, unnumberedName) {
			if name := openedName.FindString(text); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	})
	return names
}

// findLinked looks for a loader that the program or one of its libraries is linked to, and reports whether there is one.
func (p *Program) findLinked() bool {
	loaded, _ := p.object.Load()
	for _, o := range loaded {
		i := slices.IndexFunc(o.Needed, isLoaderName)
		if i < 0 {
			continue
		}
		if p.requester == nil {
			p.requester, p.loaderName = o, o.Needed[i]
		}
		_, imports := o.Symbols()
		for _, s := range imports {
			if _, isOpenCL := api.Find(s.Name); isOpenCL && !slices.Contains(p.imports, s) {
				p.imports, p.Imports = append(p.imports, s), append(p.Imports, s.String())
				p.wantsVersions = p.wantsVersions || s.Version != ""
			}
		}
	}
	if i := slices.IndexFunc(loaded[1:], func(o *ldso.Object) bool { return isLoaderName(o.Path) }); i >= 0 && p.requester != nil {
		p.loader = loaded[1+i]
	}
	slices.Sort(p.Imports)
	return p.requester != nil
}

// lacks lists the imports that a loader does not export. A loader without symbol versions satisfies any version.
func (p *Program) lacks(l *Loader) (missing []string) {
	versioned := l.versioned() && !p.object.BuiltForMusl() // musl ignores versions
	for _, want := range p.imports {
		if !slices.ContainsFunc(l.exports, func(s ldso.Symbol) bool {
			return s == want || s.Name == want.Name && (want.Version == "" || !versioned)
		}) {
			missing = append(missing, want.String())
		}
	}
	slices.Sort(missing)
	return missing
}

func (e *exam) checkProgram() {
	p, l := e.Program, e.loader
	if p == nil || p.object == nil {
		return
	}
	name, suits := quote(p.Path), func(other *Loader) bool {
		return other.object.Architecture == p.object.Architecture && p.lacks(other) == nil
	}
	otherBuild := "# install the " + p.object.Architecture.String() + " builds of the loader and of the driver"
	if p.object.Architecture != ldso.Native {
		e.report("wrong-architecture", finding.Warning, otherBuild, "%s is a %s program, and needs a loader and drivers of that kind; those probed here are %s", name, p.object.Architecture, ldso.Native)
	}
	e.checkDependencies(name, p.object, "")
	if p.loaderName == "" {
		return
	}
	if l == nil {
		fix := e.otherLoaderCommand(suits)
		if numbered, _ := p.requester.Find(p.loaderName + ".1"); numbered != nil {
			fix = linkCommand(numbered.Path)
		} else if p.object.Architecture != ldso.Native {
			fix = otherBuild
		}
		e.report("loader-mismatch", finding.Error, fix, "%s %s %s, which is not on its search path%s%s", name, pick(p.Note == "", "needs", "opens"),
			quote(p.loaderName), pick(e.needsMusl(), ": it is built for musl, whose dynamic linker does not look where glibc's does", ""), evidence("chain", strings.Join(append(p.requester.Chain(), p.loaderName), " -> ")))
		return
	}
	p.Loader, p.Via, p.Missing = l.Path, l.Via, append(p.Missing, p.lacks(l)...)
	if len(p.Missing) > 0 {
		e.report("loader-mismatch", finding.Error, e.otherLoaderCommand(suits), "the loader %s, which %s gets through %s, is too old for it\n  it lacks: %s", l, name, l.Via, strings.Join(p.Missing, ", "))
	}
	if len(l.Platforms) > 0 {
		p.Platform0 = &l.Platforms[0]
	}
}
