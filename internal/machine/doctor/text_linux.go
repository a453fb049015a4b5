package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

func (d *loaderReport) describeLoaders(out *text.Page) {
	out.Line("")
	out.Line("Loaders, with the platforms that each lists")
	for _, l := range d.Loaders {
		out.Line("%s %s (%s), %s", pick(l.Wins, "*", " "), l.Path, l.title(), l.standing())
		for i, p := range l.Platforms {
			out.Line("    %-4d %s", i, summarize(p))
		}
		if len(l.Platforms) == 0 || l.Error != "" {
			out.Line("    %s", cmp.Or(l.Error, "no platforms"))
		}
	}
	if len(d.Loaders) == 0 {
		out.Line("  none is installed")
	}

	if d.Program != nil {
		out.Line("")
		d.Program.describe(out)
	}
}

func (p *Program) describe(out *text.Page) {
	out.Line("Program %s", p.Path)
	if p.Note != "" {
		out.Line("  %s", p.Note)
	}
	if p.Loader != "" {
		out.Line("  loader      %s, through %s", p.Loader, p.Via)
	}
	if p.Loader != "" && len(p.Imports) > 0 {
		out.Line("  imports     %s, of which %d missing", text.Count(len(p.Imports), "OpenCL function"), len(p.Missing))
	}
	if p.Platform0 != nil {
		out.Line("  platform 0  %s", summarize(*p.Platform0))
	} else if p.Loader != "" {
		out.Line("  platform 0  none")
	}
}

// summarize gives a platform's name and counts its devices, as in "NVIDIA CUDA (2 GPUs)".
func summarize(p inventory.Platform) string {
	var kinds text.Groups
	for _, d := range p.Devices {
		kinds.Add(d.Type, d.Name)
	}
	var counts []string
	for _, kind := range kinds.Keys {
		counts = append(counts, text.Count(len(kinds.Names[kind]), kind))
	}
	return fmt.Sprintf("%s (%s)", p.Name, cmp.Or(strings.Join(counts, ", "), "no devices"))
}
