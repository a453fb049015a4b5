package doctor

import (
	"bytes"
	"cmp"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

const loaderName, unnumberedName = "libOpenCL.so.1", "libOpenCL.so"

func isLoaderName(path string) bool { return strings.HasPrefix(filepath.Base(path), "libOpenCL") }

// Loader is a libOpenCL, and what it lists.
type Loader struct {
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Version string `json:"version"`
	// Via is how the linker comes to it, or "" if it is off the search path.
	Via string `json:"via"`
	// Wins marks the one that the program gets or, with no program, that most do.
	Wins bool `json:"wins"`
	// Directory is where it looks for .icd files unless it is told otherwise.
	Directory string     `json:"vendors_directory"`
	Platforms []Platform `json:"platforms"`
	Error     string     `json:"error,omitempty"`

	object  *ldso.Object
	exports []ldso.Symbol
	reads   []string // those of loaderVariables that it names
	*outcome
}

func (l *Loader) isOCLICD() bool { return strings.HasSuffix(l.Kind, "ocl-icd") }

func (l *Loader) title() string { return strings.TrimSpace(l.Kind + " " + l.Version) }

func (l *Loader) String() string { return quote(l.Path) + " (" + l.title() + ")" }

func (l *Loader) standing() string {
	switch {
	case l.Wins:
		return "which wins, through " + l.Via
	case l.Via != "":
		return "later, in " + l.Via
	}
	return "off the search path"
}

// answered reports whether its list of platforms is known.
func (l *Loader) answered() bool { return l.Finished && l.Skips == nil }

func (l *Loader) versioned() bool {
	return slices.ContainsFunc(l.exports, func(s ldso.Symbol) bool { return strings.HasPrefix(s.Version, "OPENCL_") })
}

func (l *Loader) names() (names []string) {
	for _, p := range l.Platforms {
		names = append(names, p.Name)
	}
	return names
}

func (l *Loader) listing() string {
	var summaries []string
	for _, p := range l.Platforms {
		summaries = append(summaries, p.summary())
	}
	return l.String() + " lists " + cmp.Or(strings.Join(summaries, ", "), "nothing")
}

// withContent lends out the bytes of a regular file of any size, or none.
func withContent(path string, use func([]byte)) {
	var content []byte
	if file, err := os.Open(path); err == nil {
		defer func() { _ = file.Close() }()
		if info, err := file.Stat(); err == nil {
			content, _ = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
			defer func() { _ = unix.Munmap(content) }()
		}
	}
	use(content)
}

// stringsAround returns the C strings that hold a text.
func stringsAround(content []byte, text string) (found []string) {
	const longest, most = unix.PathMax, 16
	for at := 0; len(found) < most; {
		i := bytes.Index(content[at:], []byte(text))
		if i < 0 {
			break
		}
		at += i
		before := content[max(0, at-longest):at]
		start := at - len(before) + bytes.LastIndexFunc(before, func(r rune) bool { return r < ' ' }) + 1
		found = append(found, unix.ByteSliceToString(content[start:min(at+longest, len(content))]))
		at += len(text)
	}
	return found
}

var vendorsPath = regexp.MustCompile(`/[^%]*OpenCL/vendors/?$`)

// addLoader reads a loader, unless it is known. What it holds tells its kind, since few will say.
func (e *exam) addLoader(object *ldso.Object) *Loader {
	if i := slices.IndexFunc(e.Loaders, func(l *Loader) bool { return samePath(l.Path, object.Path) }); i >= 0 {
		return e.Loaders[i]
	}
	l := &Loader{Path: filepath.Clean(object.Path), Via: object.Via, Kind: "unknown", Platforms: []Platform{}, object: object, outcome: new(outcome)}
	l.exports, _ = object.Symbols()
	withContent(l.Path, func(content []byte) {
		holds := func(text string) bool { return bytes.Contains(content, []byte(text)) }
		l.reads = slices.DeleteFunc(slices.Clone(loaderVariables), func(name string) bool { return !holds(name + "\x00") })
		for _, text := range stringsAround(content, "OpenCL/vendors") {
			l.Directory = cmp.Or(l.Directory, vendorsPath.FindString(text))
		}
		switch {
		case holds(dispatch.ShimMarker):
			l.Kind, l.reads = "cleat's shim", loaderVariables
		case holds("OCL_ICD_ASSUME_ICD_EXTENSION"):
			l.Kind = "ocl-icd"
		case strings.Contains(ldso.RealPath(l.Path), "/cuda"):
			l.Kind = "CUDA's"
		case holds("OCL_ICD_FILENAMES") || holds("Khronos"):
			l.Kind = "Khronos"
		}
	})
	if isDirectory(filepath.Join(filepath.Dir(ldso.RealPath(l.Path)), "../conda-meta")) {
		l.Kind = "conda's " + l.Kind
	}
	e.Loaders = append(e.Loaders, l)
	return l
}

// findLoaders lists those on the search path in the linker's order, and then those in the usual places.
func (e *exam) findLoaders() {
	e.Loaders = []*Loader{}
	seeker := ldso.Plain()
	winner, _ := seeker.Find(loaderName)
	if preloaded := slices.DeleteFunc(seeker.Preloaded(), func(o *ldso.Object) bool { return !isLoaderName(o.Path) }); len(preloaded) > 0 {
		winner = preloaded[0]
	}
	if p := e.Program; p != nil && p.wanted != "" {
		seeker, winner = p.seeker, p.loader
	}
	if winner != nil {
		e.active = e.addLoader(winner)
		e.active.Wins = true
	}
	places := slices.Concat(seeker.Places(loaderName), seeker.Places(unnumberedName))
	for _, directory := range e.machine.elsewhere {
		places = append(places, ldso.Place{Path: filepath.Join(directory, loaderName)}, ldso.Place{Path: filepath.Join(directory, unnumberedName)})
	}
	for _, place := range places {
		if object, err := ldso.Read(place.Path); err == nil {
			if object.Via = place.Via; object.Architecture != seeker.Architecture {
				object.Via = "" // the linker passes over it
			}
			e.addLoader(object)
		}
	}
}

// trap returns a FIFO, a device or a huge file that loaders would read, or "".
func (e *exam) trap() string {
	const huge = 16 << 20
	endless := func(path string, limit int64) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || info.Size() > limit)
	}
	for _, d := range e.drivers {
		if d.inFile() && endless(d.Source, huge) {
			return d.Source
		} else if d.missing != nil && endless(d.missing.Path, math.MaxInt64) {
			return d.missing.Path
		}
	}
	return ""
}

func (e *exam) probeLoaders() {
	var jobs []job
	var probed []*Loader
	trap := e.trap()
	for _, l := range e.Loaders {
		if l.object.Architecture != ldso.Native {
			l.Error = "not asked: it is a " + l.object.Architecture.String() + " library"
		} else if trap != "" {
			l.Error = "not asked: it would wait for " + trap + ", or fill the memory with it"
		} else {
			jobs, probed = append(jobs, job{Loader: l.Path}), append(probed, l)
		}
	}
	for i, o := range e.all(jobs) {
		l := probed[i]
		l.outcome, l.Version, l.Error = o, o.LoaderVersion, o.LoaderError
		for _, p := range o.Platforms {
			p.Devices = append([]Device{}, p.Devices...)
			l.Platforms = append(l.Platforms, p)
		}
		if o.ending != "" {
			l.Error = o.ending + " while " + o.Step
		} else if o.Skips != nil {
			l.Error = o.Skips[0].Reason
		}
	}
}
