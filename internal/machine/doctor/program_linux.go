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
	wantsVersions     bool
}

var (
	interpreters = regexp.MustCompile(`^(python|pypy|perl|ruby|node|java|julia|lua|php|R|Rscript|octave|dotnet|mono|(ba|da|z|k)?sh)[-\d.]*$`)
	openedName   = regexp.MustCompile(`(/\S*/)?libOpenCL\.so[.\d]*$`)
)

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
	if p.findLinked() {
		return p, nil
	}
	var opened []string
	builtIn := false
	withContent(path, func(content []byte) {
		builtIn = bytes.Contains(content, []byte("clIcdGetPlatformIDsKHR"))
		for _, text := range stringsAround(content, unnumberedName) {
			if name := openedName.FindString(text); name != "" && !slices.Contains(opened, name) {
				opened = append(opened, name)
			}
		}
	})
	switch {
	case interpreters.MatchString(filepath.Base(path)):
		p.Note = "It is an interpreter, so it loads OpenCL later, if at all: name the module's library here instead. " + trace + " ARGUMENTS"
	case builtIn:
		p.Note = "It has a loader of its own, or is a driver, so it needs no libOpenCL. " + trace
	case opened == nil:
		p.Note = "It is not linked to OpenCL and does not name it, so it loads OpenCL later, if at all. " + trace
	default:
		p.Note = "It is not linked to OpenCL, but seems to open " + strings.Join(opened, " or ") + " as it runs. " + trace
		for p.requester = p.object; p.loader == nil && len(opened) > 0; opened = opened[1:] {
			p.loaderName = opened[0]
			p.loader, _ = p.object.Find(p.loaderName)
		}
	}
	return p, nil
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
	versioned := l.versioned()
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
		e.report("loader-mismatch", finding.Error, fix, "%s %s %s, which is not on its search path%s", name, pick(p.Note == "", "needs", "opens"),
			quote(p.loaderName), evidence("chain", strings.Join(append(p.requester.Chain(), p.loaderName), " -> ")))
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
