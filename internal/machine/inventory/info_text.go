package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/base/text"
)

type page struct{ text.Page }

// labelled writes a value beside its label, and wraps a long list at its commas.
func (p *page) labelled(label, value string) {
	const labelWidth, valueWidth = 54, 66
	line := ""
	for item := range strings.SplitAfterSeq(value, ", ") {
		if line != "" && len(line+item) > valueWidth {
			p.Line("%-*s %s", labelWidth, label, line)
			label, line = "", ""
		}
		line += item
	}
	p.Line("%-*s %s", labelWidth, label, line)
}

// String formats the Info for a terminal.
func (info *Info) String() string {
	var out page
	for i, p := range info.Platforms {
		if info.depth == ListDevices {
			out.platformInBrief(i, p)
		} else {
			out.platform(i, p)
		}
	}
	for _, s := range info.Skipped {
		out.Line("Skipped %s: %s", &icd.Driver{Source: s.Source, Library: s.Library}, s.Reason)
	}
	for _, warning := range info.Warnings {
		out.Line("Warning: %s", warning)
	}
	if len(info.Platforms) > 0 && len(info.Skipped)+len(info.Warnings) > 0 {
		out.Line("For the fix, run: cleat doctor")
	}
	return out.String()
}

func (p *page) platformInBrief(i int, platform Platform) {
	for _, d := range platform.Devices {
		p.Line("%-4s %s  %s (%s), %s, %s", d.Selector, d.Type, d.Name, platform.Name, text.Count(d.ComputeUnits, "compute unit"), text.Bytes(d.Memory))
	}
	if platform.Error != "" {
		p.Line("%-4d %s: %s", i, platform.Name, platform.Error)
	} else if len(platform.Devices) == 0 {
		p.Line("%-4d %s has no devices", i, platform.Name)
	}
}

func (p *page) platform(i int, platform Platform) {
	p.Line("Platform %d: %s", i, platform.Name)
	p.Line("  version  %s", platform.Version)
	p.Line("  library  %s", platform.Library)
	p.Line("  from     %s", platform.Source)
	p.attributes("  ", platform.Attributes, platform.Error)
	for _, d := range platform.Devices {
		p.Line("")
		p.Line("  Device %s: %s", d.Selector, d.Name)
		p.Line("    %s, %s, %s, driver %s", d.Type, text.Count(d.ComputeUnits, "compute unit"), text.Bytes(d.Memory), d.DriverVersion)
		p.attributes("    ", d.Attributes, d.Error)
		p.imageFormats(d.ImageFormats)
	}
	if len(platform.Devices) == 0 {
		p.Line("  No devices")
	}
	p.Line("")
}

func (p *page) attributes(indent string, attributes Attributes, failure string) {
	for _, a := range attributes {
		p.labelled(indent+a.Name, cmp.Or(a.Text, "none"))
	}
	for line := range strings.Lines(failure) {
		p.Line("%sError: %s", indent, strings.TrimSpace(line))
	}
}

// imageFormats prints a table of formats, under the image types and kinds of access that have it.
// Equal tables are printed once, since most drivers have only one or two different ones.
func (p *page) imageFormats(all []ImageFormats) {
	var sets text.Groups
	short := strings.NewReplacer("CL_MEM_OBJECT_", "", "CL_MEM_", "", "CL_", "").Replace
	accesses := map[string]*text.Groups{}
	for _, group := range all {
		var orders text.Groups
		for _, order := range slices.Sorted(maps.Keys(group.Formats)) {
			orders.Add(strings.Join(slices.Sorted(slices.Values(group.Formats[order])), ", "), order)
		}
		var table page
		for _, types := range orders.Keys {
			table.labelled("      "+short(orders.Joined(types)), short(types))
		}
		set := table.String()
		sets.Add(set, group.Type)
		accesses[set] = cmp.Or(accesses[set], new(text.Groups))
		accesses[set].Add(group.Type, group.Access)
	}
	for _, set := range sets.Keys {
		var types text.Groups
		for _, imageType := range accesses[set].Keys {
			types.Add(accesses[set].Joined(imageType), imageType)
		}
		for _, access := range types.Keys {
			p.Line("    Image formats of %s, for %s", short(types.Joined(access)), short(access))
		}
		p.WriteString(set)
	}
}
