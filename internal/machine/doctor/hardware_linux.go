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

// checkHardware names the driver for each GPU that has none, or for the CPU if there is no platform at all.
func (e *exam) checkHardware() {
	m := e.machine
	var facts, fixes []string
	for _, gpu := range m.gpus {
		if !e.hasDriverFor(gpu) && (gpu != nvidia || !m.isWSL()) {
			facts, fixes = append(facts, "This machine has an "+gpu.name+" GPU."), append(fixes, m.driverCommand(gpu))
		}
	}
	if m.isWSL() {
		facts = append(facts, wslFact+".")
	}
	if len(e.Platforms) > 0 {
		if fixes != nil || m.isWSL() && m.has(nvidia) {
			e.report("no-platform", finding.Note, cmp.Or(strings.Join(fixes, " && "), "# use CUDA for that GPU, or Linux outside WSL"), "a GPU has no OpenCL platform\n  %s", strings.Join(facts, " "))
		}
		return
	}
	problem, fix := "no driver is registered", strings.Join(fixes, " && ")
	if len(e.drivers) > 0 {
		problem = "none of the drivers works"
	}
	if fix == "" {
		facts, fix = append(facts, "PoCL runs OpenCL on the CPU."), m.packageCommand(poclPackages, false)
	}
	if fact, remedy := e.installedDriver(); fact != "" {
		facts, fix = append(facts, "To install a driver: "+fix+"\n  But "+fact+"."), remedy
	}
	e.report("no-platform", finding.Error, fix, "there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001): %s\n  searched: %s\n  %s",
		problem, strings.Join(e.Searched, ", "), strings.Join(facts, " "))
}

// installedDriver looks for a driver that is already installed, so that a smaller fix than installing one will do.
func (e *exam) installedDriver() (fact, fix string) {
	if i := slices.IndexFunc(e.Findings, func(f finding.Finding) bool { return f.Kind == "unregistered-driver" }); i >= 0 {
		return "one is installed, and only needs to be registered", e.Findings[i].Fix
	}
	for _, f := range e.Findings {
		if f.Severity == finding.Error && !strings.HasSuffix(strings.TrimSuffix(f.Fix, "'"), disabledSuffix) {
			return "mending the first error may be enough", f.Fix
		}
	}
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		return variable + " hides those in " + systemVendors, "unset " + variable
	}
	return "", ""
}
