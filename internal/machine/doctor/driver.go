package doctor

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// driver is a registered driver or layer, with the methods that word its findings and fixes.
type driver struct{ *inventory.Driver }

// String names the driver in a sentence.
func (d driver) String() string {
	return pick(d.IsLayer, "the layer ", "the driver ") + quote(d.Library) + " (from " + quote(d.Source) + ")"
}

// inFile reports whether the library is named by a file, as opposed to an environment variable.
func (d driver) inFile() bool {
	return filepath.Base(d.Source) != d.Source || filepath.Ext(d.Source) != ""
}

// describeEnding words a probe's crash or hang, with the last lines that it printed.
func describeEnding(o *inventory.Outcome) string {
	return o.EndingAndStep() + evidence("it printed", o.Output)
}

// checkDriver reports what went wrong when a driver was probed alone.
func (e *exam) checkDriver(d driver) {
	if d.Ending != "" {
		e.reportEnding(d)
	}
	for _, skip := range d.Skips {
		switch {
		case skip.LoadError != "":
			e.checkLinking(d, evidence("loading it gives", skip.LoadError))
		case skip.NoPlatform:
			e.reportEmpty(d, d.String()+" offers no platform", false)
		case d.IsLayer:
			e.report("environment", finding.Error, d.disableCommand(), "%s cannot be used: %s", d, skip.Reason)
		default:
			e.report("not-an-icd", finding.Error, d.disableCommand(), "%s cannot be used: %s%s", d, skip.Reason, evidence("it printed", d.Output))
		}
	}
	for _, fault := range d.Faults {
		e.report("not-an-icd", finding.Warning, e.repairCommand(d), "%s loads, but %s", d, fault)
	}
	for _, p := range d.Platforms {
		if p.Error != "" {
			e.report("no-devices", finding.Error, e.repairCommand(d), "%s fails to list the devices of %q%s", d, p.Name, evidence("the error", p.Error))
		} else if !p.HasDevice() {
			e.reportEmpty(d, "the platform "+quote(p.Name)+" of "+d.String()+" has no devices", e.isPlatform0(p))
		}
		for _, device := range p.Devices {
			if device.Error != "" {
				e.reportKernelFailure(d, p, device)
			}
		}
	}
}

// reportEnding reports a driver that crashed or hung.
func (e *exam) reportEnding(d driver) {
	if cause, fix := e.whyBroken(d); cause != "" && !d.Hung && d.usefulness() > 0 {
		e.report("cannot-run", finding.Error, fix, "%s cannot run a kernel%s\n  It %s", d, cause, describeEnding(d.Outcome))
		return
	}
	advice, fix := "Every program that lists platforms loads this driver, so update it or disable it.", d.disableCommand()
	if e.isOnlyDriver(d) {
		advice, fix = "No other driver has a device.", e.repairCommand(d)
	}
	e.report(pick(d.Hung, "driver-hang", "driver-crash"), finding.Error, fix, "%s %s\n  %s%s",
		d, describeEnding(d.Outcome), advice, pick(d.Hung, " If it is only slow, raise --timeout.", ""))
}

// isOnlyDriver reports whether disabling a driver would leave the machine without a device.
func (e *exam) isOnlyDriver(d driver) bool {
	return d.usefulness() > 0 && !slices.ContainsFunc(e.drivers, func(other driver) bool { return other != d && other.usefulness() > 0 })
}

// giveUpCommand disables a driver that nothing is known to mend, unless it is the only one.
func (e *exam) giveUpCommand(d driver) string {
	if e.isOnlyDriver(d) {
		return "# update or reinstall the driver: disabling it would leave no device"
	}
	return d.disableCommand()
}

// reportEmpty reports a driver that has no platform, or a platform that has no devices.
func (e *exam) reportEmpty(d driver, message string, isPlatform0 bool) {
	cause, fix, hasHardware := e.whyEmpty(d)
	if isPlatform0 {
		cause += "\n  It is platform 0, the only one that many programs try."
	}
	severity := finding.Note
	if !e.hasDevice() {
		severity = finding.Error
	} else if isPlatform0 || hasHardware {
		severity = finding.Warning
	}
	e.report("no-devices", severity, cmp.Or(fix, d.disableCommand()), "%s%s%s", message, cause, evidence("it printed", d.Output))
}

func (e *exam) reportKernelFailure(d driver, p inventory.Platform, device inventory.Device) {
	cause, fix := e.whyBroken(d)
	e.report("cannot-run", finding.Error, cmp.Or(fix, e.repairCommand(d)), "%q, on the platform %q of %s, fails to run a tiny kernel%s%s%s",
		device.Name, p.Name, d, cause, evidence("the error", device.Error), evidence("it printed", d.Output))
}
