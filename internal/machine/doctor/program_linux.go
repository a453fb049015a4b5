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
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// Program is what a program or a library would see.
type Program struct {
	Path string `json:"path"`
	// Note says how it reaches OpenCL, unless it is simply linked to a loader.
	Note   string `json:"note,omitempty"`
	Loader string `json:"loader"`
	Via    string `json:"via"`
	// Imports are the OpenCL functions that it and its libraries are linked to, and Missing those that the loader lacks.
	Imports   []string  `json:"imports"`
	Missing   []string  `json:"missing"`
	Platform0 *Platform `json:"platform_0"`

	object *ldso.Object
	// The seeker is the object that asks for a loader by the wanted name.
	seeker, loader *ldso.Object
	wanted         string
	imports        []ldso.Symbol
	wantsVersions  bool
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
		for p.seeker = p.object; p.loader == nil && len(opened) > 0; opened = opened[1:] {
			p.wanted = opened[0]
			p.loader, _ = p.object.Find(p.wanted)
		}
	}
	return p, nil
}

// findLinked reports whether the program, or a library of its, is linked to a loader.
func (p *Program) findLinked() bool {
	loaded, _ := p.object.Load()
	for _, o := range loaded {
		i := slices.IndexFunc(o.Needed, isLoaderName)
		if i < 0 {
			continue
		}
		if p.seeker == nil {
			p.seeker, p.wanted = o, o.Needed[i]
		}
		_, imports := o.Symbols()
		for _, s := range imports {
			if _, isOpenCL := api.Find(s.Name); isOpenCL && !slices.Contains(p.imports, s) {
				p.imports, p.Imports = append(p.imports, s), append(p.Imports, s.String())
				p.wantsVersions = p.wantsVersions || s.Version != ""
			}
		}
	}
	if i := slices.IndexFunc(loaded[1:], func(o *ldso.Object) bool { return isLoaderName(o.Path) }); i >= 0 && p.seeker != nil {
		p.loader = loaded[1+i]
	}
	slices.Sort(p.Imports)
	return p.seeker != nil
}

// lacks lists the imports that a loader does not have. One that has no versions at all satisfies any.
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
	p, l := e.Program, e.active
	if p == nil || p.object == nil {
		return
	}
	name, suits := quote(p.Path), func(other *Loader) bool {
		return other.object.Architecture == p.object.Architecture && p.lacks(other) == nil
	}
	otherBuild := "# install the " + p.object.Architecture.String() + " builds of the loader and of the driver"
	if p.object.Architecture != ldso.Native {
		e.find("wrong-architecture", warning, otherBuild, "%s is a %s program, and needs a loader and drivers of that kind; those probed here are %s", name, p.object.Architecture, ldso.Native)
	}
	e.checkDependencies(name, p.object, "")
	if p.wanted == "" {
		return
	}
	if l == nil {
		fix := e.replaceCommand(suits)
		if numbered, _ := p.seeker.Find(p.wanted + ".1"); numbered != nil {
			fix = linkCommand(numbered.Path)
		} else if p.object.Architecture != ldso.Native {
			fix = otherBuild
		}
		e.find("loader-mismatch", failure, fix, "%s %s %s, which is not on its search path%s", name, map[bool]string{true: "needs", false: "opens"}[p.Note == ""],
			quote(p.wanted), quoteLines("chain", strings.Join(append(p.seeker.Chain(), p.wanted), " -> ")))
		return
	}
	p.Loader, p.Via, p.Missing = l.Path, l.Via, append(p.Missing, p.lacks(l)...)
	if len(p.Missing) > 0 {
		e.find("loader-mismatch", failure, e.replaceCommand(suits), "the loader %s, which %s gets through %s, is too old for it\n  it lacks: %s", l, name, l.Via, strings.Join(p.Missing, ", "))
	}
	if len(l.Platforms) > 0 {
		p.Platform0 = &l.Platforms[0]
	}
}
