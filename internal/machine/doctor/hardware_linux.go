package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cleat-cl/cleat/internal/base/finding"
)

func (e *exam) checkPermissions() {
	var byReason grouping
	fixes := map[string][]string{}
	for _, node := range e.machine.closedNodes() {
		if byReason.add(node.reason, node.path); !slices.Contains(fixes[node.reason], node.fix) {
			fixes[node.reason] = append(fixes[node.reason], node.fix)
		}
	}
	// The closed ones may be another user's, or only drive a screen.
	level := note
	if slices.ContainsFunc(e.Platforms, Platform.hasGPU) {
		level = warning
	} else if !e.hasDevice() || slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { return f.Kind == "no-devices" }) {
		level = failure
	}
	for _, reason := range byReason.keys {
		e.find("permission", level, strings.Join(fixes[reason], " && "), "this user cannot open %s: %s", byReason.joined(reason), reason)
	}
}

// serves reports whether some platform has a GPU of this maker, or its own driver is registered and has been judged.
func (e *exam) serves(gpu *maker) bool {
	for _, p := range e.Platforms {
		if slices.ContainsFunc(p.Devices, func(d Device) bool { return p.hasGPU() && gpu.words.MatchString(d.Name+" "+p.Name) }) {
			return true
		}
	}
	return slices.ContainsFunc(e.drivers, func(d *driver) bool { v := vendorOf(d.Library); return v != nil && v.maker == gpu })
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
		if !e.serves(gpu) && (gpu != nvidia || !m.isWSL()) {
			facts, fixes = append(facts, "This machine has an "+gpu.name+" GPU."), append(fixes, m.driverCommand(gpu))
		}
	}
	if m.isWSL() {
		facts = append(facts, wslFact+".")
	}
	if len(e.Platforms) > 0 {
		if fixes != nil || m.isWSL() && m.has(nvidia) {
			e.find("no-platform", note, cmp.Or(strings.Join(fixes, " && "), "# use CUDA for that GPU, or Linux outside WSL"), "a GPU has no OpenCL platform\n  %s", strings.Join(facts, " "))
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
	if fact, remedy := e.driverAtHand(); fact != "" {
		facts, fix = append(facts, "To install a driver: "+fix+"\n  But "+fact+"."), remedy
	}
	e.find("no-platform", failure, fix, "there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001): %s\n  searched: %s\n  %s",
		problem, strings.Join(e.Searched, ", "), strings.Join(facts, " "))
}

// driverAtHand tells of a driver that is installed already, and only has to be found.
func (e *exam) driverAtHand() (fact, fix string) {
	if i := slices.IndexFunc(e.Findings, func(f finding.Finding) bool { return f.Kind == "unregistered-driver" }); i >= 0 {
		return "one is installed, and only needs to be registered", e.Findings[i].Fix
	}
	for _, f := range e.Findings {
		if f.Severity == failure && !strings.HasSuffix(strings.TrimSuffix(f.Fix, "'"), disabledSuffix) {
			return "mending the first error may be enough", f.Fix
		}
	}
	if variable, hidden := e.hiddenDrivers(); hidden != nil {
		return variable + " hides those in " + systemVendors, "unset " + variable
	}
	return "", ""
}
