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

	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

const loaderName, unnumberedName = "libOpenCL.so.1", "libOpenCL.so"

func isLoaderName(path string) bool { return strings.HasPrefix(filepath.Base(path), "libOpenCL") }

// Loader describes a libOpenCL library, and the platforms that it lists.
type Loader struct {
	Path    string `json:"path"`
	Kind    string `json:"kind"`
	Version string `json:"version"`
	// Via is the rule by which the dynamic linker finds it, such as LD_LIBRARY_PATH. It is "" for one off the search path.
	Via string `json:"via"`
	// Wins marks the loader in use: the program's, or else the one that a program without an RPATH gets.
	Wins bool `json:"wins"`
	// Directory is where it looks for .icd files unless a variable names another place.
	Directory string               `json:"vendors_directory"`
	Platforms []inventory.Platform `json:"platforms"`
	Error     string               `json:"error,omitempty"`

	object  *ldso.Object
	exports []ldso.Symbol
	reads   []string // those of loaderVariables whose names occur in its file
	*inventory.Outcome
}

func (l *Loader) isOCLICD() bool { return strings.HasSuffix(l.Kind, "ocl-icd") }

func (l *Loader) title() string { return strings.TrimSpace(l.Kind + " " + l.Version) }

func (l *Loader) String() string { return quote(l.Path) + " (" + l.title() + ")" }

// standing says where it comes in the dynamic linker's search.
func (l *Loader) standing() string {
	switch {
	case l.Wins:
		return "which wins, through " + l.Via
	case l.Via != "":
		return "later, in " + l.Via
	}
	return "off the search path"
}

// answered reports whether its probe got a list of platforms, which may be empty.
func (l *Loader) answered() bool { return l.Finished && l.Skips == nil }

// versioned reports whether its symbols have versions, such as OPENCL_1.2.
func (l *Loader) versioned() bool {
	return slices.ContainsFunc(l.exports, func(s ldso.Symbol) bool { return strings.HasPrefix(s.Version, "OPENCL_") })
}

func (l *Loader) names() (names []string) {
	for _, p := range l.Platforms {
		names = append(names, p.Name)
	}
	return names
}

func (l *Loader) countDevices() (n int) {
	for _, p := range l.Platforms {
		n += len(p.Devices)
	}
	return n
}

// listing names the loader and its platforms, in a sentence.
func (l *Loader) listing() string {
	var summaries []string
	for _, p := range l.Platforms {
		summaries = append(summaries, summarize(p))
	}
	return l.String() + " lists " + cmp.Or(strings.Join(summaries, ", "), "nothing")
}

var vendorsPath = regexp.MustCompile(`/[^%]*OpenCL/vendors/?$`)

// addLoader adds a loader to the list unless it is there already.
// Few loaders can be asked what they are, so the kind is judged by the strings in the file.
func (e *exam) addLoader(object *ldso.Object) *Loader {
	if i := slices.IndexFunc(e.Loaders, func(l *Loader) bool { return samePath(l.Path, object.Path) }); i >= 0 {
		return e.Loaders[i]
	}
	l := &Loader{Path: filepath.Clean(object.Path), Via: object.Via, Kind: "unknown", Platforms: []inventory.Platform{}, object: object, Outcome: new(inventory.Outcome)}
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
	if inventory.IsDirectory(filepath.Join(filepath.Dir(ldso.RealPath(l.Path)), "../conda-meta")) {
		l.Kind = "conda's " + l.Kind
	}
	e.Loaders = append(e.Loaders, l)
	return l
}

// findLoaders lists the loaders on the search path, in the dynamic linker's order, and then those in vendors' directories.
func (e *exam) findLoaders() {
	e.Loaders = []*Loader{}
	requester := ldso.Plain()
	winner, _ := requester.Find(loaderName)
	if preloaded := slices.DeleteFunc(requester.Preloaded(), func(o *ldso.Object) bool { return !isLoaderName(o.Path) }); len(preloaded) > 0 {
		winner = preloaded[0]
	}
	if p := e.Program; p != nil && p.loaderName != "" {
		requester, winner = p.requester, p.loader
	}
	if winner != nil {
		e.loader = e.addLoader(winner)
		e.loader.Wins = true
	}
	places := slices.Concat(requester.Places(loaderName), requester.Places(unnumberedName))
	for _, directory := range e.machine.VendorDirectories {
		places = append(places, ldso.Place{Path: filepath.Join(directory, loaderName)}, ldso.Place{Path: filepath.Join(directory, unnumberedName)})
	}
	for _, place := range places {
		if object, err := ldso.Read(place.Path); err == nil {
			if object.Architecture == requester.Architecture { // the dynamic linker skips any other
				object.Via = place.Via
			}
			e.addLoader(object)
		}
	}
}

// endlessFile returns a FIFO, a device or a huge file that loaders would try to read, or "".
func (e *exam) endlessFile() string {
	const huge = 16 << 20
	endless := func(path string, limit int64) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir() && (!info.Mode().IsRegular() || info.Size() > limit)
	}
	for _, d := range e.drivers {
		if d.inFile() && endless(d.Source, huge) {
			return d.Source
		} else if d.Missing != nil && endless(d.Missing.Path, math.MaxInt64) {
			return d.Missing.Path
		}
	}
	return ""
}

func (e *exam) isProgramsLoader(l *Loader) bool {
	return l == e.loader && e.Program != nil && e.Program.loaderName != ""
}

func (e *exam) probeLoaders() {
	var jobs []inventory.Job
	var probed []*Loader
	endless := e.endlessFile()
	for _, l := range e.Loaders {
		if l.object.Architecture != ldso.Native {
			l.Error = "not asked: it is a " + l.object.Architecture.String() + " library"
		} else if endless != "" {
			l.Error = "not asked: it would wait for " + endless + ", or fill the memory with it"
		} else {
			job := inventory.Job{Loader: l.Path}
			if e.isProgramsLoader(l) || e.host != nil && e.host.MuslLinker != "" && l.object.BuiltForMusl() {
				job.Host = e.host
			}
			jobs, probed = append(jobs, job), append(probed, l)
		}
	}
	for i, o := range e.prober.Run(jobs) {
		l := probed[i]
		l.Outcome, l.Version, l.Error = o, o.LoaderVersion, o.LoaderError
		l.Platforms = append(l.Platforms, o.Platforms...)
		if o.Ending != "" {
			l.Error = o.EndingAndStep()
		} else if o.Skips != nil {
			l.Error = o.Skips[0].Reason
		}
	}
}
