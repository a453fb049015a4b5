package icd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/cleat-cl/cleat/internal/base/environ"
	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

var (
	opening sync.Mutex
	// handshakes holds the outcome of each library's handshake, which happens once per process.
	handshakes = map[ccall.Library]*handshake{}
)

// Open loads the drivers and fills in Platforms. A driver that fails gets its Err set, and the
// others stay usable. Drivers are never unloaded. A second call does nothing.
func (s *Set) Open() {
	opening.Lock()
	defer opening.Unlock()
	if s.opened {
		return
	}
	s.opened = true

	loaded := libraries{}
	for i := 0; i < len(s.Drivers); i++ {
		d := s.Drivers[i]
		library, ok := loaded.open(d)
		if errors.Is(d.Err, errShim) {
			for name := range strings.Lines(ccall.GoString(library.Symbol(dispatch.ShimMarker))) {
				s.Drivers = append(s.Drivers, &Driver{Source: d.Source, Library: strings.TrimSuffix(name, "\n")})
			}
		}
		if !ok {
			continue
		}
		if handshakes[library] == nil {
			handshakes[library] = shakeHands(library, d)
		}
		h := handshakes[library]
		d.Err, d.Warnings = h.err, append(d.Warnings, h.warnings...)
		for _, p := range h.platforms {
			s.Platforms = append(s.Platforms, &Platform{Handle: p.Handle, Name: p.Name.String(), Version: p.VersionText.String(), Driver: d})
		}
	}
	lineup.Sort(s.Platforms, func(p *Platform) dispatch.Key { return p.table().Key() })
	if !s.named {
		s.noteFailedDrivers()
		s.chooseDefault()
		s.openLayers()
	}
	if verbose() {
		s.log()
	}
}

// errShim marks cleat's shim, the library that records C programs. Loading it here would record each call twice,
// so Open loads the drivers that the shim stands for instead.
var errShim = fmt.Errorf("%w, in that it is cleat's shim and this program records itself", ErrDuplicate)

// libraries holds the first Driver that named each library.
type libraries map[ccall.Library]*Driver

// open loads a library, or sets the Driver's Err.
func (loaded libraries) open(d *Driver) (ccall.Library, bool) {
	if d.Err != nil {
		return 0, false
	}
	if d.Library == "" { // dlopen would return the program itself
		d.Err = errors.New("the name of the library is empty")
		return 0, false
	}
	library, err := ccall.OpenLibrary(d.Library)
	if err != nil {
		d.Err = fmt.Errorf("cannot load it (%w): reinstall the driver, or correct the name", err)
		return 0, false
	}
	d.Path = library.Path()
	if first := loaded[library]; first != nil {
		d.Err = fmt.Errorf("%w, as %s", ErrDuplicate, first)
		return 0, false
	}
	loaded[library] = d
	if library.Symbol(dispatch.ShimMarker) != 0 && library.Symbol("clFinish") == 0 {
		d.Err = errShim
	}
	return library, d.Err == nil
}

func (p *Platform) table() *dispatch.Platform { return invoke.Platform(p.Handle) }

func (s *Set) chooseDefault() {
	text := strings.TrimSpace(environ.Get("OCL_ICD_DEFAULT_PLATFORM"))
	if i, err := strconv.Atoi(text); err == nil && i >= 0 && i < len(s.Platforms) {
		s.Default = s.Platforms[i]
	} else if text != "" {
		s.Warnings = append(s.Warnings, fmt.Sprintf("OCL_ICD_DEFAULT_PLATFORM=%q is ignored: it should be a number below %d", text, len(s.Platforms)))
	}
}

func verbose() bool {
	return slices.ContainsFunc([]string{"OCL_ICD_DEBUG", "OCL_ICD_ENABLE_TRACE"}, func(variable string) bool {
		return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(environ.Get(variable)))
	})
}

func (s *Set) log() {
	say := func(format string, args ...any) { fmt.Fprintf(os.Stderr, "cleat: "+format+"\n", args...) }
	say("searched %q", s.Searched)
	for _, d := range slices.Concat(s.Drivers, s.Layers) {
		if d.Err != nil {
			say("skipped %s: %v", d, d.Err)
		} else {
			say("loaded %s: %q", d, d.Path)
		}
		for _, warning := range d.Warnings {
			say("warning about %s: %s", d, warning)
		}
	}
	for i, p := range s.Platforms {
		say("platform %d is %q (%q)", i, p.Name, p.Version)
	}
	for _, warning := range s.Warnings {
		say("%s", warning)
	}
}
