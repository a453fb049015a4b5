package inventory

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/lineup"
	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/launch/ldso"
)

// Choose resolves the values of --platform and --device, either of which may be empty.
// It tries the registered drivers first, and then well-known ones that are installed but not registered.
// The platform may also be the path of a driver's library or of its .icd file.
func Choose(ctx context.Context, options Options, platform, device string) (*launch.Choice, error) {
	s := &selection{platform: strings.TrimSpace(platform), device: strings.TrimSpace(device)}
	var paths []string
	if _, err := os.Stat(s.platform); err == nil && strings.ContainsRune(s.platform, filepath.Separator) {
		paths, s.platform = []string{s.platform}, ""
	}
	choice, err := s.search(ctx, options, icd.Find(paths...), true)
	if choice == nil && err == nil && paths == nil {
		choice, err = s.search(ctx, options, s.unregistered(), false)
	}
	if choice == nil && err == nil {
		err = s.noMatch()
	}
	return choice, err
}

// selection is a search for what the user asked for.
type selection struct {
	platform, device string
	// tried holds the real paths of the libraries that have offered platforms.
	tried []string
	// alternatives lists what was found instead, as lines for the error.
	alternatives []string
}

func (s *selection) search(ctx context.Context, options Options, set *icd.Set, registered bool) (*launch.Choice, error) {
	set.Layers = nil
	drivers := Locate(set)
	if err := probeEach(ctx, options, drivers, ListDevices); err != nil {
		return nil, err
	}
	platforms := PlatformsOf(drivers)
	for i, p := range platforms {
		s.tried = append(s.tried, ldso.RealPath(p.Library))
		if registered {
			s.alternatives = append(s.alternatives, fmt.Sprintf("%d    %s", i, p.Name))
		} else {
			s.alternatives = append(s.alternatives, "     "+p.Name+" (installed, but not registered)")
		}
		for j, d := range p.Devices {
			if !registered { // cleat info does not list it, so it has no position
				p.Devices[j].Selector = ""
			}
			s.alternatives = append(s.alternatives, fmt.Sprintf("%-4s   %s %s", p.Devices[j].Selector, d.Type, d.Name))
		}
	}
	for _, d := range drivers {
		if reason := d.SkipReason(); reason != "" && registered && d.Original == nil {
			s.alternatives = append(s.alternatives, fmt.Sprintf("(%s was skipped: %s)", d.Driver, reason))
		}
	}
	return s.pick(platforms, registered), nil
}

// unregistered returns the well-known drivers that are installed, and have not been tried.
func (s *selection) unregistered() *icd.Set {
	set, finder := new(icd.Set), NewFinder("")
	for _, library := range knownLibraries {
		path := finder.Find(library, finder.privateDirectories()...)
		if path != "" && !slices.Contains(s.tried, ldso.RealPath(path)) {
			set.Drivers = append(set.Drivers, &icd.Driver{Library: path})
		}
	}
	return set
}

// pick returns the first match, or nil. A platform whose whole name is given beats those that only contain it.
func (s *selection) pick(platforms []Platform, registered bool) *launch.Choice {
	hasWholeName := func(p Platform) bool { return strings.EqualFold(p.Name, s.platform) }
	anyHasWholeName := slices.ContainsFunc(platforms, hasWholeName)
	for i, p := range platforms {
		choice := &launch.Choice{Library: p.Library, Platform: p.Name, Index: p.Index, Device: -1, Empty: !p.HasDevice()}

		var matches bool
		switch {
		case anyHasWholeName && !hasWholeName(p):
		case isIndex(s.platform):
			matches = registered && s.platform == strconv.Itoa(i)
		default:
			matches = p.matches(s.platform, Device{}) || slices.ContainsFunc(p.Devices, func(d Device) bool { return p.matches(s.platform, d) })
		}
		if matches && s.device == "" {
			return choice
		}
		for j, d := range p.Devices {
			if matches && (s.device == strconv.Itoa(j) || !isIndex(s.device) && p.matches(s.device, d)) {
				choice.Device = j
				return choice
			}
		}
	}
	return nil
}

func (p Platform) matches(selector string, d Device) bool {
	return lineup.Matches(selector, d.Type, d.Selector, p.Name, filepath.Base(p.Library), d.Name)
}

// isIndex reports whether a selector is a number below 100. A larger one, such as 480, is part of a device's name.
func isIndex(selector string) bool {
	_, err := strconv.ParseUint(selector, 10, 8)
	return err == nil && len(selector) < 3
}

func (s *selection) noMatch() error {
	problem := fmt.Sprintf("no device matches %q on a platform that matches %q", s.device, s.platform)
	if s.device == "" {
		problem = fmt.Sprintf("no platform matches %q", s.platform)
	} else if s.platform == "" {
		problem = fmt.Sprintf("no device matches %q", s.device)
	}
	if s.alternatives == nil {
		return fmt.Errorf("%s, because there is none at all: run cleat doctor", problem)
	}
	return fmt.Errorf("%s. The choices are:\n  %s", problem, strings.Join(s.alternatives, "\n  "))
}
