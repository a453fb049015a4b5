package doctor

import (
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

	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// machine describes the hardware and the Linux distribution.
type machine struct {
	*inventory.Finder
	root string
	gpus []*maker
	// distribution holds the ID and ID_LIKE values of /etc/os-release.
	distribution []string
}

func newMachine(root string) *machine {
	root = strings.TrimSuffix(root, "/")
	m := &machine{Finder: inventory.NewFinder(root), root: root}
	for _, match := range regexp.MustCompile(`(?m)^ID(?:_LIKE)?="?([^"\n]*)`).FindAllStringSubmatch(m.read("/etc/os-release"), -1) {
		m.distribution = append(m.distribution, strings.Fields(match[1])...)
	}
	var ids []string
	for _, device := range m.Glob("/sys/bus/pci/devices/*") {
		if class := readText(device + "/class"); strings.HasPrefix(class, "0x03") || strings.HasPrefix(class, "0x12") { // displays and accelerators
			ids = append(ids, readText(device+"/vendor"))
		}
	}
	// A container may show a GPU's device files, but not the PCI bus.
	byNode := map[*maker]bool{nvidia: m.exists("/dev/nvidiactl") || m.exists("/usr/lib/wsl/lib/libcuda.so.1"), amd: m.exists("/dev/kfd")}
	m.gpus = slices.DeleteFunc(slices.Clone(makers), func(gpu *maker) bool { return !byNode[gpu] && !slices.Contains(ids, gpu.pciID) })
	return m
}

func (m *machine) read(path string) string { return readText(m.root + path) }

func (m *machine) exists(path string) bool { return unix.Access(m.root+path, unix.F_OK) == nil }

func (m *machine) has(gpu *maker) bool { return slices.Contains(m.gpus, gpu) }

func (m *machine) isContainer() bool {
	return m.exists("/.dockerenv") || m.exists("/run/.containerenv")
}

func (m *machine) isWSL() bool {
	return strings.Contains(strings.ToLower(m.read("/proc/version")), "microsoft")
}

const wslFact = "NVIDIA ships no OpenCL driver for WSL, so its GPUs serve only CUDA there"

// managers holds the package commands of each family of distributions, in the same order as the type packages.
var managers = [len(packages{})]struct{ id, install, reinstall, provider string }{
	{"debian", "apt-get install", "apt-get install --reinstall", "apt-file search"},
	{"fedora", "dnf install", "dnf reinstall", "dnf provides"},
	{"arch", "pacman -S", "pacman -S", "pacman -F"},
}

// family returns this distribution's index in managers. An unknown one gets Debian's commands, as a hint.
func (m *machine) family() int {
	for i, manager := range managers {
		if slices.Contains(m.distribution, manager.id) {
			return i
		}
	}
	return 0
}

// packageCommand installs or reinstalls a package. It returns "" if the package's name is not known.
func (m *machine) packageCommand(p packages, reinstall bool) string {
	name, manager := p[m.family()], managers[m.family()]
	switch {
	case name == "":
		return ""
	case p == nvidiaPackages && slices.Contains(m.distribution, "ubuntu"): // its packages are named by version
		return sudo() + "ubuntu-drivers install"
	case reinstall:
		return sudo() + manager.reinstall + " " + name
	}
	return sudo() + manager.install + " " + name
}

// providerCommand asks which package has a library.
func (m *machine) providerCommand(library string) string {
	return managers[m.family()].provider + " " + quote(filepath.Base(library))
}

// closedNode is a GPU's device file that this user cannot open.
type closedNode struct{ path, reason, fix string }

func (m *machine) closedNodes() (nodes []closedNode) {
	for _, path := range m.Glob("/dev/dri/render*", "/dev/kfd", "/dev/nvidia[0-9]*", "/dev/nvidiactl", "/dev/nvidia-uvm") {
		err := unix.Access(path, unix.R_OK|unix.W_OK) // opening one would wake the GPU
		info, absent := os.Stat(path)
		if err == nil || absent != nil {
			continue
		}
		id := fmt.Sprint(info.Sys().(*syscall.Stat_t).Gid)
		group, createGroup := id, sudo()+"groupadd -g "+id+" gpu"+id+" && "
		if known, err := user.LookupGroupId(id); err == nil {
			group, createGroup = known.Name, ""
		}
		node := closedNode{path: strings.TrimPrefix(path, m.root)}
		switch {
		case errors.Is(err, unix.EPERM):
			node.reason, node.fix = "a control group forbids it, as when a container or a batch job was not given the GPU", "# start the container with --device /dev/dri or --gpus all, or ask the scheduler for a GPU"
		case info.Mode()&0o060 == 0o060 && id != "0":
			node.reason = "only the group " + group + " may, and a new member must log in again"
			node.fix = createGroup + sudo() + "usermod -aG " + quote(group) + ` "$(id -un)"`
		default:
			node.reason = fmt.Sprintf("its mode is %04o and its group %s; a udev rule would make the fix last", info.Mode().Perm(), group)
			node.fix = sudo() + "chmod a+rw " + quote(node.path)
		}
		nodes = append(nodes, node)
	}
	return nodes
}
