package doctor

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/base/text"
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

	d.describe(&out)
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
