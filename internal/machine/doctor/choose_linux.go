package doctor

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
)

// oclgrind is a simulator, which is not registered because programs would then take it by accident.
const oclgrind = "liboclgrind-rt-icd.so"

// Choose finds the first platform, and if device is not empty its first device, that match. Where no registered driver
// has one, it tries those that are only installed. The platform may also be the path of a driver's library or .icd file.
func Choose(ctx context.Context, options Options, platform, device string) (*launch.Choice, error) {
	platform, device = strings.TrimSpace(platform), strings.TrimSpace(device)
	sets := []func() *icd.Set{func() *icd.Set { return icd.Find() }, unregistered}
	if _, err := os.Stat(platform); err == nil && strings.ContainsRune(platform, filepath.Separator) {
		set := icd.Find(platform)
		sets, platform = []func() *icd.Set{func() *icd.Set { return set }}, ""
	}
	var choices []string
	var seen []Platform
	for registered, find := range sets {
		p, err := newProber(ctx, options)
		if err != nil {
			return nil, err
		}
		drivers := slices.DeleteFunc(survey(find()), func(d *driver) bool { return d.layer })
		p.probeAlone(drivers, listDevices)
		if err := p.close(); err != nil {
			return nil, err
		}
		platforms := slices.DeleteFunc(platformsOf(drivers), func(p Platform) bool {
			return slices.ContainsFunc(seen, func(other Platform) bool { return samePath(other.Library, p.Library) })
		})
		if choice := pick(platforms, registered == 0, platform, device); choice != nil {
			return choice, nil
		}
		seen, choices = platforms, append(choices, listChoices(platforms, registered == 0)...)
		for _, d := range drivers {
			if reason := d.trouble(); reason != "" && registered == 0 && d.original == nil {
				choices = append(choices, fmt.Sprintf("(%s was skipped: %s)", d.Driver, reason))
			}
		}
	}
	wanted := fmt.Sprintf("no platform matches %q", platform)
	if device != "" {
		wanted = strings.TrimSuffix(fmt.Sprintf("no device matches %q on a platform that matches %q", device, platform), ` on a platform that matches ""`)
	}
	if choices == nil {
		return nil, fmt.Errorf("%s, because there is none at all: run cleat doctor", wanted)
	}
	return nil, fmt.Errorf("%s. The choices are:\n  %s", wanted, strings.Join(choices, "\n  "))
}

func unregistered() *icd.Set {
	set, m := new(icd.Set), newMachine("")
	libraries := []string{oclgrind}
	for _, v := range vendors {
		libraries = append(libraries, v.library)
	}
	for _, library := range libraries {
		if path := m.locate(library, m.subdirectories()...); path != "" {
			set.Drivers = append(set.Drivers, &icd.Driver{Library: path})
		}
	}
	return set
}

// pick prefers a platform whose name is exactly the text. Only registered platforms have numbers.
func pick(platforms []Platform, numbered bool, platform, device string) *launch.Choice {
	exact := slices.ContainsFunc(platforms, func(p Platform) bool { return strings.EqualFold(p.Name, platform) })
	perLibrary := map[string]int{}
	for i, p := range platforms {
		choice := &launch.Choice{Library: p.Library, Platform: p.Name, Index: perLibrary[p.Library], Device: -1, Empty: len(p.Devices) == 0}
		perLibrary[p.Library]++
		names := []string{p.Name, filepath.Base(p.Library)}
		matches := func(selector string, d Device) bool {
			return lineup.Matches(selector, d.Type, map[bool]string{true: d.Selector}[numbered], append(names, d.Name)...)
		}
		switch {
		case exact && !strings.EqualFold(p.Name, platform):
			continue
		case isIndex(platform):
			if !numbered || platform != strconv.Itoa(i) {
				continue
			}
		case !matches(platform, Device{}) && !slices.ContainsFunc(p.Devices, func(d Device) bool { return matches(platform, d) }):
			continue
		}
		for j, d := range p.Devices {
			if choice.Device < 0 && device != "" && (device == strconv.Itoa(j) || !isIndex(device) && matches(device, d)) {
				choice.Device = j
			}
		}
		if device == "" || choice.Device >= 0 {
			return choice
		}
	}
	return nil
}

// isIndex tells a small number from one in a name, such as 480.
func isIndex(text string) bool {
	_, err := strconv.ParseUint(text, 10, 8)
	return err == nil && len(text) < 3
}

func listChoices(platforms []Platform, registered bool) (lines []string) {
	for i, p := range platforms {
		line := fmt.Sprintf("%d    %s", i, p.Name)
		if !registered {
			line = "     " + p.Name + " (installed, but not registered)"
		}
		lines = append(lines, line)
		for _, d := range p.Devices {
			lines = append(lines, fmt.Sprintf("%-4s   %s %s", map[bool]string{true: d.Selector}[registered], d.Type, d.Name))
		}
	}
	return lines
}
