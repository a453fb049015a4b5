package doctor

import (
	"cmp"
)

// checkDriver judges what a library did in a process of its own.
func (e *exam) checkDriver(d *driver) {
	if d.ending != "" {
		e.find(map[bool]string{true: "driver-hang", false: "driver-crash"}[d.hung], failure, d.disableCommand(),
			"%s %s\n  A program that lists platforms loads every driver, so update this one or disable it.%s", d, d.mishap(),
			map[bool]string{true: " If it is only slow, raise --timeout."}[d.hung])
	}
	for _, s := range d.Skips {
		switch {
		case s.Unloadable:
			e.checkLinking(d)
		case s.NoPlatform:
			e.reportEmpty(d, d.String()+" offers no platform", false)
		case d.layer:
			e.find("environment", failure, d.disableCommand(), "%s cannot be used: %s", d, s.Reason)
		default:
			e.find("not-an-icd", failure, d.disableCommand(), "%s cannot be used: %s%s", d, s.Reason, quoteLines("it printed", d.output))
		}
	}
	for _, fault := range d.Faults {
		e.find("not-an-icd", warning, e.repairCommand(d), "%s loads, but %s", d, fault)
	}
	for _, p := range d.Platforms {
		if p.Error != "" {
			e.find("no-devices", failure, e.repairCommand(d), "%s fails to list the devices of %q%s", d, p.Name, quoteLines("the error", p.Error))
		} else if len(p.Devices) == 0 {
			e.reportEmpty(d, "the platform "+quote(p.Name)+" of "+d.String()+" has no devices", e.comesFirst(p))
		}
		for _, device := range p.Devices {
			if device.Error != "" {
				e.reportFailure(d, p, device)
			}
		}
	}
}

func (e *exam) reportEmpty(d *driver, message string, first bool) {
	cause, fix, expected := e.whyEmpty(d)
	if first {
		cause += "\n  It is platform 0, the only one that many programs try."
	}
	e.find("no-devices", severity(!e.hasDevice(), failure, severity(first || expected, warning, note)), cmp.Or(fix, d.disableCommand()), "%s%s%s", message, cause, quoteLines("it printed", d.output))
}

func (e *exam) reportFailure(d *driver, p Platform, device Device) {
	cause, fix := whyBroken(d)
	e.find("cannot-run", failure, cmp.Or(fix, e.repairCommand(d)), "%q, on the platform %q of %s, fails to run a tiny kernel%s%s%s",
		device.Name, p.Name, d, cause, quoteLines("the error", device.Error), quoteLines("it printed", d.output))
}
