package doctor

import (
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
)

// failsInside begins the Error of a device whose driver works only outside the program.
const failsInside = "it fails inside "

// String formats the diagnosis for a terminal. The findings come last, so that they do not scroll away.
func (d *Diagnosis) String() string {
	var out text.Page
	out.Line("Drivers, from %s", strings.Join(d.Searched, ", "))
	for _, p := range d.Platforms {
		out.Line("  %s: %s, from %s", p.Name, p.Library, p.Source)
		for _, device := range p.Devices {
			state := pick(device.Works, "works", "ran no kernel")
			if strings.HasPrefix(device.Error, failsInside) {
				state = device.Error
			}
			out.Line("    %-4s %s %s: %s", device.Selector, device.Type, device.Name, state)
		}
		if len(p.Devices) == 0 {
			out.Line("    no devices")
		}
	}
	if len(d.Platforms) == 0 {
		out.Line("  none works")
	}

	d.describeLoaders(&out)
	for _, f := range d.Findings {
		out.WriteString("\n" + f.String() + "\n")
	}
	out.Line("")
	if len(d.Findings) == 0 {
		out.Line("Nothing is wrong.")
	} else {
		out.Line("%s, %s, %s.", text.Count(d.count(finding.Error), finding.Error), text.Count(d.count(finding.Warning), finding.Warning), text.Count(d.count(finding.Note), finding.Note))
	}
	return out.String()
}
