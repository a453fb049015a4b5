package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cleat-cl/cleat/internal/report"
)

// machine is the hardware and the distribution.
type machine struct {
	root string
	gpus []*maker
	// distribution holds its own ID, and those that it is like.
	distribution []string
}

func newMachine(root string) *machine {
	m := &machine{root: strings.TrimSuffix(root, "/")}
	for _, match := range regexp.MustCompile(`(?m)^ID(?:_LIKE)?="?([^"\n]*)`).FindAllStringSubmatch(m.read("/etc/os-release"), -1) {
		m.distribution = append(m.distribution, strings.Fields(match[1])...)
	}
	var ids []string
	for _, device := range m.glob("/sys/bus/pci/devices/*") {
		if class := readText(device + "/class"); strings.HasPrefix(class, "0x03") || strings.HasPrefix(class, "0x12") { // displays and accelerators
			ids = append(ids, readText(device+"/vendor"))
		}
	}
	// A sandbox may show the devices and no bus.
	byNode := map[*maker]bool{nvidia: m.exists("/dev/nvidiactl") || m.exists("/usr/lib/wsl/lib/libcuda.so.1"), amd: m.exists("/dev/kfd")}
	m.gpus = slices.DeleteFunc(slices.Clone(makers), func(gpu *maker) bool { return !byNode[gpu] && !slices.Contains(ids, gpu.pciID) })
	return m
}

func (m *machine) read(path string) string { return readText(m.root + path) }

func (m *machine) exists(path string) bool { return unix.Access(m.root+path, unix.F_OK) == nil }

func (m *machine) glob(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(m.root + pattern)
		paths = append(paths, matches...)
	}
	return paths
}

func (m *machine) has(gpu *maker) bool { return slices.Contains(m.gpus, gpu) }

func (m *machine) isContainer() bool {
	return m.exists("/.dockerenv") || m.exists("/run/.containerenv")
}

func (m *machine) isWSL() bool {
	return strings.Contains(strings.ToLower(m.read("/proc/version")), "microsoft")
}

const wslFact = "NVIDIA ships no OpenCL driver for WSL, so its GPUs serve only CUDA there"

// managers has a row for each column of packages.
var managers = [len(packages{})]struct{ id, install, reinstall, provider string }{
	{"debian", "apt-get install", "apt-get install --reinstall", "apt-file search"},
	{"fedora", "dnf install", "dnf reinstall", "dnf provides"},
	{"arch", "pacman -S", "pacman -S", "pacman -F"},
}

// family indexes managers. On an unknown distribution, Debian's names are a hint.
func (m *machine) family() int {
	for i, manager := range managers {
		if slices.Contains(m.distribution, manager.id) {
			return i
		}
	}
	return 0
}

// packageCommand installs a package, or returns "" if none is known.
func (m *machine) packageCommand(p packages, again bool) string {
	name, manager := p[m.family()], managers[m.family()]
	switch {
	case name == "":
		return ""
	case p == nvidiaPackages && slices.Contains(m.distribution, "ubuntu"): // its packages are named by version
		return sudo() + "ubuntu-drivers install"
	case again:
		return sudo() + manager.reinstall + " " + name
	}
	return sudo() + manager.install + " " + name
}

// providerCommand asks which package has a library.
func (m *machine) providerCommand(library string) string {
	return managers[m.family()].provider + " " + quote(filepath.Base(library))
}

// closedNode is a device that this user cannot open.
type closedNode struct{ path, reason, fix string }

func (m *machine) closedNodes() (nodes []closedNode) {
	for _, path := range m.glob("/dev/dri/render*", "/dev/kfd", "/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-uvm") {
		err := unix.Access(path, unix.R_OK|unix.W_OK) // opening one would wake the GPU
		info, absent := os.Stat(path)
		if err == nil || absent != nil {
			continue
		}
		id := fmt.Sprint(info.Sys().(*syscall.Stat_t).Gid)
		group, join := id, sudo()+"groupadd -g "+id+" gpu"+id+" && "
		if known, err := user.LookupGroupId(id); err == nil {
			group, join = known.Name, ""
		}
		node := closedNode{path: strings.TrimPrefix(path, m.root)}
		switch {
		case errors.Is(err, unix.EPERM):
			node.reason, node.fix = "a control group forbids it, as when a container or a batch job was not given the GPU", "cat /proc/self/cgroup"
		case info.Mode()&0o060 == 0o060 && id != "0":
			node.reason = "only the group " + group + " may, and a new member must log in again"
			node.fix = join + sudo() + "usermod -aG " + quote(group) + ` "$(id -un)"`
		default:
			node.reason = fmt.Sprintf("its mode is %04o and its group %s; a udev rule would make the fix last", info.Mode().Perm(), group)
			node.fix = sudo() + "chmod a+rw " + quote(node.path)
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (e *exam) checkPermissions() {
	var byReason grouping
	fixes := map[string][]string{}
	for _, node := range e.machine.closedNodes() {
		if byReason.add(node.reason, node.path); !slices.Contains(fixes[node.reason], node.fix) {
			fixes[node.reason] = append(fixes[node.reason], node.fix)
		}
	}
	// With a GPU at work, the closed ones may be another user's or only drive a screen.
	level := severity(slices.ContainsFunc(e.Platforms, Platform.hasGPU), warning, failure)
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
	forCPU := m.packageCommand(poclPackages, false)
	if len(e.Platforms) > 0 {
		if fixes != nil || m.isWSL() && m.has(nvidia) {
			e.find("no-platform", note, cmp.Or(strings.Join(fixes, " && "), "cleat info --list"), "a GPU has no OpenCL platform\n  %s", strings.Join(facts, " "))
		}
		return
	}
	problem, fix := "no driver is registered", strings.Join(fixes, " && ")
	if len(e.drivers) > 0 {
		problem = "none of the drivers works"
	}
	if fix == "" {
		facts, fix = append(facts, "PoCL runs OpenCL on the CPU."), forCPU
	}
	// What is there already comes before anything new.
	if i := slices.IndexFunc(e.Findings, func(f report.Finding) bool { return f.Kind == "unregistered-driver" }); i >= 0 {
		facts, fix = append(facts, "A driver comes with `"+fix+"`, but one is installed and only needs to be registered."), e.Findings[i].Fix
	} else if variable, hidden := e.hiddenDrivers(); hidden != nil && len(e.drivers) == 0 {
		facts, fix = append(facts, "A driver comes with `"+fix+"`, but "+variable+" hides those that are in "+systemVendors+"."), "unset "+variable
	}
	e.find("no-platform", failure, fix, "there is no OpenCL platform, so programs get CL_PLATFORM_NOT_FOUND_KHR (-1001): %s\n  searched: %s\n  %s",
		problem, strings.Join(e.Searched, ", "), strings.Join(facts, " "))
}
