package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// checkPermissions reports the GPUs' device files that this user cannot open.
func (e *exam) checkPermissions() {
	var byReason text.Groups
	fixes := map[string][]string{}
	for _, node := range e.machine.closedNodes() {
		byReason.Add(node.reason, node.path)
		if !slices.Contains(fixes[node.reason], node.fix) {
			fixes[node.reason] = append(fixes[node.reason], node.fix)
		}
	}
	// If OpenCL works, those GPUs may belong to another user or only drive a screen.
	severity := finding.Note
	if slices.ContainsFunc(e.Platforms, inventory.Platform.HasGPU) {
		severity = finding.Warning
	} else if !e.hasDevice() || slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Kind == "no-devices" }) {
		severity = finding.Error
	}
	for _, reason := range byReason.Keys {
		e.report("permission", severity, strings.Join(fixes[reason], " && "), "this user cannot open %s: %s", byReason.Joined(reason), reason)
	}
}

// hasDriverFor reports whether a platform offers a GPU of this maker, or the maker's driver is registered.
// A registered driver that fails has a finding of its own.
func (e *exam) hasDriverFor(gpu *maker) bool {
	for _, p := range e.Platforms {
		if slices.ContainsFunc(p.Devices, func(d inventory.Device) bool { return p.HasGPU() && gpu.inNames.MatchString(d.Name+" "+p.Name) }) {
			return true
		}
	}
	return slices.ContainsFunc(e.drivers, func(d driver) bool { v := vendorOf(d.Library); return v != nil && v.maker == gpu })
}

// driverCommand installs a driver for a GPU.
func (m *machine) driverCommand(gpu *maker) string {
	if gpu == nvidia && m.isContainer() { // the library must match the host's kernel module
		return "docker run --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility IMAGE"
	}
	return m.packageCommand(gpu.packages, false)
}

// isInstalled reports whether the machine has the driver of these packages, or another for the same GPUs. It need not be registered.
func (e *exam) isInstalled(p packages) bool {
	return slices.ContainsFunc(vendors, func(v *vendor) bool {
		if v.packages != p && (v.maker == nil || v.maker.packages != p) {
			return false
		}
		return e.machine.IsInstalled(v.library) || slices.ContainsFunc(e.drivers, func(d driver) bool { return v.owns(d.Library) && d.Object != nil })
	})
}

// gpusWithoutDriver returns a sentence for each GPU that has no platform, and a command for each driver that is not installed.
func (e *exam) gpusWithoutDriver() (facts, commands []string) {
	m := e.machine
	for _, gpu := range m.gpus {
		switch {
		case e.hasDriverFor(gpu) || gpu == nvidia && m.isWSL():
		case e.isInstalled(gpu.packages):
			facts = append(facts, "This machine has an "+gpu.name+" GPU. A driver for such GPUs is installed, but offers no device.")
		default:
			facts, commands = append(facts, "This machine has an "+gpu.name+" GPU."), append(commands, m.driverCommand(gpu))
		}
	}
	return facts, commands
}

// otherDriverCommand gets a driver with a device, or returns "" if all that might have one are in use.
func (e *exam) otherDriverCommand() string {
	if _, commands := e.gpusWithoutDriver(); commands != nil {
		return strings.Join(commands, " && ")
	}
	if !e.isInstalled(poclPackages) {
		return e.machine.packageCommand(poclPackages, false)
	}
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		return "unset " + variable
	}
	return ""
}

// checkHardware names the driver for each GPU that has none, or for the CPU if there is no platform at all.
func (e *exam) checkHardware() {
	m := e.machine
	facts, commands := e.gpusWithoutDriver()
	lacksGPU, install := facts != nil || m.isWSL() && m.has(nvidia), strings.Join(commands, " && ")
	if m.isWSL() {
		facts = append(facts, wslFact+".")
	}
	if len(e.Platforms) > 0 {
		if lacksGPU {
			fix := cmp.Or(install, pick(m.isWSL(), "# use CUDA for that GPU, or Linux outside WSL", e.enableDriverCommand()))
			e.report("no-platform", finding.Note, fix, "a GPU has no OpenCL platform\n  %s", strings.Join(facts, " "))
		}
		return
	}

	if install == "" && !e.isInstalled(poclPackages) && !e.vendorsUnusable {
		facts, install = append(facts, "PoCL runs OpenCL on the CPU."), m.packageCommand(poclPackages, false)
	}
	fact, fix := e.smallerFix()
	if fact != "" && install != "" && fix != install {
		facts = append(facts, "To install a driver: "+install+"\n  But "+fact+".")
	} else if fact != "" {
		facts = append(facts, strings.ToUpper(fact[:1])+fact[1:]+".")
	}
	e.report("no-platform", finding.Error, cmp.Or(fix, install, "# update or reinstall the driver"),
		"there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001): %s\n  searched: %s%s",
		pick(len(e.drivers) > 0, "none of the drivers works", "no driver is registered"), strings.Join(e.Searched, ", "),
		strings.TrimRight("\n  "+strings.Join(facts, " "), "\n "))
}

// enableDriverCommand is for a GPU whose driver is installed. It repeats the fix of the finding that tells why that has no device.
func (e *exam) enableDriverCommand() string {
	for _, f := range e.Findings {
		if (f.Kind == "unregistered-driver" || f.Kind == "no-devices") && !disables(f.Fix) {
			return f.Fix
		}
	}
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		return "unset " + variable
	}
	return "# update the driver, or use another: this release does not offer that GPU"
}

func disables(fix string) bool {
	return strings.HasSuffix(strings.TrimSuffix(fix, "'"), disabledSuffix)
}

// smallerFix looks for a driver that is already installed, and that a smaller fix than installing one would make work.
func (e *exam) smallerFix() (fact, fix string) {
	if i := slices.IndexFunc(e.Findings, func(f finding.Finding) bool { return f.Kind == "unregistered-driver" }); i >= 0 {
		return "a driver is installed, and only needs to be registered", e.Findings[i].Fix
	}
	for _, f := range e.Findings {
		if f.Severity == finding.Error && !disables(f.Fix) {
			return "mending the first error may be enough", f.Fix
		}
	}
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		return variable + " hides the drivers in " + systemVendors, "unset " + variable
	}
	return "", ""
}
