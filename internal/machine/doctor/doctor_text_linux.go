package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
)

func (d *linkage) describe(out *page) {
	out.line("")
	out.line("Loaders, with the platforms that each lists")
	for _, l := range d.Loaders {
		out.line("%s %s (%s), %s", map[bool]string{true: "*", false: " "}[l.Wins], l.Path, l.title(), l.standing())
		for i, p := range l.Platforms {
			out.line("    %-4d %s", i, p.summary())
		}
		if len(l.Platforms) == 0 || l.Error != "" {
			out.line("    %s", cmp.Or(l.Error, "no platforms"))
		}
	}
	if len(d.Loaders) == 0 {
		out.line("  none is installed")
	}

	if d.Program != nil {
		out.line("")
		out.program(d.Program)
	}
}

func (p *page) program(program *Program) {
	p.line("Program %s", program.Path)
	if program.Note != "" {
		p.line("  %s", program.Note)
	}
	if program.Loader != "" {
		p.line("  loader      %s, through %s", program.Loader, program.Via)
	}
	if program.Loader != "" && len(program.Imports) > 0 {
		p.line("  imports     %s, of which %d missing", text.Count(len(program.Imports), "OpenCL function"), len(program.Missing))
	}
	if program.Platform0 != nil {
		p.line("  platform 0  %s", program.Platform0.summary())
	} else if program.Loader != "" {
		p.line("  platform 0  none")
	}
}

// summary gives a platform's name and counts its devices.
func (p Platform) summary() string {
	var kinds grouping
	for _, d := range p.Devices {
		kinds.add(d.Type, d.Name)
	}
	var counts []string
	for _, kind := range kinds.keys {
		counts = append(counts, text.Count(len(kinds.names[kind]), kind))
	}
	return fmt.Sprintf("%s (%s)", p.Name, cmp.Or(strings.Join(counts, ", "), "no devices"))
}
