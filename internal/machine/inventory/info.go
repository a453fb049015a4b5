package inventory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/icd"
)

// Info is the result of cleat info, and defines its JSON.
type Info struct {
	Platforms []Platform `json:"platforms"`
	Skipped   []Skipped  `json:"skipped"`
	Warnings  []string   `json:"warnings"`

	depth Depth
}

// Skipped is a driver or a layer that cannot be used.
type Skipped struct {
	Source  string `json:"source"`
	Library string `json:"library"`
	Reason  string `json:"reason"`
}

// Gather lists or describes the machine's platforms. If there is none, it returns both an Info and an error.
func Gather(ctx context.Context, options Options, depth Depth) (*Info, error) {
	set := icd.Find()
	drivers := Locate(set)
	if err := probeEach(ctx, options, drivers, depth); err != nil {
		return nil, err
	}

	info := &Info{Platforms: PlatformsOf(drivers), Skipped: []Skipped{}, Warnings: []string{}, depth: depth}
	for _, d := range drivers {
		warnings := slices.Concat(d.Warnings, d.Faults)
		if reason := d.SkipReason(); reason != "" {
			info.Skipped = append(info.Skipped, Skipped{d.Source, d.Library, reason})
		} else if d.Ending != "" {
			warnings = append(warnings, "it "+d.EndingAndStep())
		}
		for _, warning := range warnings {
			info.Warnings = append(info.Warnings, fmt.Sprintf("%s: %s", d.Driver, warning))
		}
	}
	const advice = "\nTo learn why, and the fix, run: cleat doctor"
	switch {
	case len(info.Platforms) > 0:
		return info, nil
	case len(info.Skipped) > 0:
		return info, errors.New("no OpenCL driver works" + advice)
	}
	return info, errors.New(set.Explain() + advice)
}
