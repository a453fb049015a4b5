package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cleat-cl/cleat/internal/text"
)

// String returns the diagnosis for a terminal. The findings come last, where the eye is.
func (d *Diagnosis) String() string {
	var out page
	out.line("Drivers, from %s", strings.Join(d.Searched, ", "))
	for _, p := range d.Platforms {
		out.line("  %s: %s, from %s", p.Name, p.Library, p.Source)
		for _, device := range p.Devices {
			state := "ran no kernel"
			if device.Works {
				state = "works"
			}
			out.line("    %-4s %s %s: %s", device.Selector, device.Type, device.Name, state)
		}
		if len(p.Devices) == 0 {
			out.line("    no devices")
		}
	}
	if len(d.Platforms) == 0 {
		out.line("  none works")
	}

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
	for _, f := range d.Findings {
		out.WriteString("\n" + f.String() + "\n")
	}
	out.line("")
	if len(d.Findings) == 0 {
		out.line("Nothing is wrong.")
	} else {
		out.line("%s, %s, %s.", text.Count(d.count(failure), failure), text.Count(d.count(warning), warning), text.Count(d.count(note), note))
	}
	return out.String()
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
