package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
)

// page is text for a terminal, in which nothing that a driver or a file says is obeyed.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(text.Safe(fmt.Sprintf(format, args...)), " ") + "\n")
}

// labelled writes a value beside its label, and folds a long list after a comma.
func (p *page) labelled(label, value string) {
	const labelWidth, valueWidth = 54, 66
	line := ""
	for item := range strings.SplitAfterSeq(value, ", ") {
		if line != "" && len(line+item) > valueWidth {
			p.line("%-*s %s", labelWidth, label, line)
			label, line = "", ""
		}
		line += item
	}
	p.line("%-*s %s", labelWidth, label, line)
}

// String returns the list for a terminal.
func (info *Info) String() string {
	var out page
	for i, p := range info.Platforms {
		if info.brief {
			out.platformInBrief(i, p)
		} else {
			out.platform(i, p)
		}
	}
	for _, s := range info.Skipped {
		out.line("Skipped %s: %s", s.name, s.Reason)
	}
	for _, warning := range info.Warnings {
		out.line("Warning: %s", warning)
	}
	if len(info.Platforms) > 0 && len(info.Skipped)+len(info.Warnings) > 0 {
		out.line("For the fix, run: cleat doctor")
	}
	return out.String()
}

func (p *page) platformInBrief(i int, platform Platform) {
	for _, d := range platform.Devices {
		p.line("%-4s %s  %s (%s), %s, %s", d.Selector, d.Type, d.Name, platform.Name, text.Count(d.ComputeUnits, "compute unit"), text.Bytes(d.Memory))
	}
	if platform.Error != "" {
		p.line("%-4d %s: %s", i, platform.Name, platform.Error)
	} else if len(platform.Devices) == 0 {
		p.line("%-4d %s has no devices", i, platform.Name)
	}
}

func (p *page) platform(i int, platform Platform) {
	p.line("Platform %d: %s", i, platform.Name)
	p.line("  version  %s", platform.Version)
	p.line("  library  %s", platform.Library)
	p.line("  from     %s", platform.Source)
	p.attributes("  ", platform.Attributes, platform.Error)
	for _, d := range platform.Devices {
		p.line("")
		p.line("  Device %s: %s", d.Selector, d.Name)
		p.line("    %s, %s, %s, driver %s", d.Type, text.Count(d.ComputeUnits, "compute unit"), text.Bytes(d.Memory), d.DriverVersion)
		p.attributes("    ", d.Attributes, d.Error)
		p.imageFormats(d.ImageFormats)
	}
	if len(platform.Devices) == 0 {
		p.line("  No devices")
	}
	p.line("")
}

func (p *page) attributes(indent string, attributes Attributes, failure string) {
	for _, a := range attributes {
		p.labelled(indent+a.Name, cmp.Or(a.Text, "none"))
	}
	for line := range strings.Lines(failure) {
		p.line("%sError: %s", indent, strings.TrimSpace(line))
	}
}

// grouping collects names under keys, in the order in which the keys appear.
type grouping struct {
	keys  []string
	names map[string][]string
}

func (g *grouping) add(key, name string) {
	if g.names == nil {
		g.names = map[string][]string{}
	}
	if g.names[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.names[key] = append(g.names[key], name)
}

func (g *grouping) joined(key string) string { return strings.Join(g.names[key], ", ") }

// imageFormats shows each distinct set once, since most drivers have one or two.
func (p *page) imageFormats(all []ImageFormats) {
	var sets grouping
	short := strings.NewReplacer("CL_MEM_OBJECT_", "", "CL_MEM_", "", "CL_", "").Replace
	accesses := map[string]*grouping{}
	for _, group := range all {
		var orders grouping
		for _, order := range slices.Sorted(maps.Keys(group.Formats)) {
			orders.add(strings.Join(slices.Sorted(slices.Values(group.Formats[order])), ", "), order)
		}
		var table page
		for _, types := range orders.keys {
			table.labelled("      "+short(orders.joined(types)), short(types))
		}
		set := table.String()
		sets.add(set, group.Type)
		accesses[set] = cmp.Or(accesses[set], new(grouping))
		accesses[set].add(group.Type, group.Access)
	}
	for _, set := range sets.keys {
		var types grouping
		for _, imageType := range accesses[set].keys {
			types.add(accesses[set].joined(imageType), imageType)
		}
		for _, access := range types.keys {
			p.line("    Image formats of %s, for %s", short(types.joined(access)), short(access))
		}
		p.WriteString(set)
	}
}
