package inventory

import (
	"context"
	"slices"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/lineup"
)

// Driver is a registered driver or layer, and what its probe found.
type Driver struct {
	*icd.Driver
	IsLayer bool
	Location
	// Original is an earlier Driver that names the same library, or nil.
	Original *Driver
	// Outcome is never nil. It is empty if the driver was not probed.
	*Outcome
}

// Locate finds the library of each driver and layer in a set, without loading any.
func Locate(set *icd.Set) (drivers []*Driver) {
	type identity struct {
		path    string
		isLayer bool
	}
	originals := map[identity]*Driver{}
	for i, registered := range slices.Concat(set.Drivers, set.Layers) {
		d := &Driver{Driver: registered, IsLayer: i >= len(set.Drivers), Outcome: new(Outcome)}
		drivers = append(drivers, d)
		if d.Err != nil {
			continue
		}
		id := identity{d.locate(), d.IsLayer}
		d.Original = originals[id]
		if d.Original == nil && id.path != "" {
			originals[id] = d
		}
	}
	return drivers
}

// ProbeEach probes each library in a process of its own, and stores the outcome in its Driver.
// A library that Locate did not find is probed too, to get the dynamic linker's own message.
func (p *Prober) ProbeEach(drivers []*Driver, depth Depth) {
	drivers = slices.DeleteFunc(slices.Clone(drivers), func(d *Driver) bool { return d.SkipReason() != "" })
	var jobs []Job
	for _, d := range drivers {
		if d.IsLayer {
			jobs = append(jobs, Job{Layer: d.Library})
		} else {
			jobs = append(jobs, Job{Drivers: []string{d.Library}, Depth: depth})
		}
	}
	for i, outcome := range p.Run(jobs) {
		drivers[i].SetOutcome(outcome)
		drivers[i].dropRepeatedPlatforms(drivers[:i])
	}
}

// SetOutcome stores what a probe of this driver found.
func (d *Driver) SetOutcome(outcome *Outcome) {
	d.Outcome = outcome
	for i := range d.Platforms {
		d.Platforms[i].Source = d.Source
	}
}

// probeEach is ProbeEach with a Prober of its own.
func probeEach(ctx context.Context, options Options, drivers []*Driver, depth Depth) error {
	prober, err := NewProber(ctx, options)
	if err != nil {
		return err
	}
	prober.ProbeEach(drivers, depth)
	return prober.Close()
}

// dropRepeatedPlatforms removes the platforms that an earlier driver has already listed.
// They repeat when d is the system's loader, or a library that only passes on another's platforms.
func (d *Driver) dropRepeatedPlatforms(earlier []*Driver) {
	var kept []Platform
	for _, p := range d.Platforms {
		same := func(seen Platform) bool {
			return seen.Name == p.Name && seen.Version == p.Version && (seen.Library == p.Library || d.Source == lineup.SystemLoader)
		}
		if !slices.ContainsFunc(earlier, func(other *Driver) bool { return slices.ContainsFunc(other.Platforms, same) }) {
			kept = append(kept, p)
		}
	}
	d.Platforms = kept
}

// SkipReason says why the driver cannot be used, or returns "" if it can.
func (d *Driver) SkipReason() string {
	switch {
	case d.Err != nil:
		return d.Err.Error()
	case d.Original != nil:
		return icd.ErrDuplicate.Error() + ", as " + d.Original.String()
	case d.Ending != "" && d.Platforms == nil:
		return "it " + d.EndingAndStep()
	case d.Skips != nil:
		return d.Skips[0].Reason
	}
	return ""
}
