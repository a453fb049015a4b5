package doctor

import (
	"path/filepath"
	"slices"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/lineup"
)

// driver is one attempt to name a driver or a layer, and what came of it.
type driver struct {
	*icd.Driver
	layer bool
	location
	// original is an earlier driver with the same library, or nil.
	original *driver
	// The outcome is empty if there was nothing to probe.
	*outcome
}

// survey finds the library of each driver and layer, without loading it.
func survey(set *icd.Set) (drivers []*driver) {
	firsts := map[[2]string]*driver{}
	for i, named := range slices.Concat(set.Drivers, set.Layers) {
		d := &driver{Driver: named, layer: i >= len(set.Drivers), outcome: new(outcome)}
		if drivers = append(drivers, d); d.Err != nil {
			continue
		}
		var path string
		if path, d.Skips = d.locate(d.Library); path != "" {
			key := [2]string{d.role(), path}
			if d.original = firsts[key]; d.original == nil {
				firsts[key] = d
			}
		}
	}
	return drivers
}

// probeAlone gives each library a process of its own. A name that was not found is tried too, for the linker's own words.
func (p *prober) probeAlone(drivers []*driver, depth depth) {
	var jobs []job
	drivers = slices.DeleteFunc(slices.Clone(drivers), func(d *driver) bool { return d.Err != nil || d.original != nil || d.Skips != nil })
	for _, d := range drivers {
		if d.layer {
			jobs = append(jobs, job{Layer: d.Library})
		} else {
			jobs = append(jobs, job{Drivers: []string{d.Library}, Depth: depth})
		}
	}
	for i, o := range p.all(jobs) {
		drivers[i].outcome = o
		for j := range o.Platforms {
			o.Platforms[j].Source = drivers[i].Source
			o.Platforms[j].Devices = append([]Device{}, o.Platforms[j].Devices...)
		}
		drivers[i].dropPlatformsOf(drivers[:i])
	}
}

// dropPlatformsOf keeps the platforms that it would add to a process that has the drivers: it may be a loader, or one of them by another name.
func (d *driver) dropPlatformsOf(drivers []*driver) {
	var others []Platform
	for _, p := range d.Platforms {
		same := func(seen Platform) bool {
			return seen.Name == p.Name && seen.Version == p.Version && (seen.Library == p.Library || d.Source == lineup.SystemLoader)
		}
		if !slices.ContainsFunc(drivers, func(earlier *driver) bool { return slices.ContainsFunc(earlier.Platforms, same) }) {
			others = append(others, p)
		}
	}
	d.Platforms = others
}

func (d *driver) role() string { return map[bool]string{true: "layer", false: "driver"}[d.layer] }

// String names it in a sentence.
func (d *driver) String() string {
	return "the " + d.role() + " " + quote(d.Library) + " (from " + quote(d.Source) + ")"
}

// trouble says why it is not in use, or returns "".
func (d *driver) trouble() string {
	switch {
	case d.Err != nil:
		return d.Err.Error()
	case d.original != nil:
		return icd.ErrDuplicate.Error() + ", as " + d.original.Driver.String()
	case d.ending != "" && d.Platforms == nil:
		return "it " + d.ending + " while " + d.Step
	case d.Skips != nil:
		return d.Skips[0].Reason
	}
	return ""
}

// inFile reports whether a file names the library, and not a variable.
func (d *driver) inFile() bool {
	return filepath.Base(d.Source) != d.Source || filepath.Ext(d.Source) != ""
}
