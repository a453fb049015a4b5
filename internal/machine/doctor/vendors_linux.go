package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cleat-cl/cleat/internal/launch/ldso"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
)

// packages holds a package's names on Debian or Ubuntu, on Fedora and on Arch.
type packages [3]string

var (
	poclPackages   = packages{"pocl-opencl-icd", "pocl", "pocl"}
	mesaPackages   = packages{"mesa-opencl-icd", "mesa-libOpenCL", "opencl-mesa"}
	intelPackages  = packages{"intel-opencl-icd", "intel-compute-runtime", "intel-compute-runtime"}
	nvidiaPackages = packages{"nvidia-opencl-icd", "xorg-x11-drv-nvidia-cuda", "opencl-nvidia"}
	linkerPackages = packages{"binutils", "binutils", "binutils"}
	loaderPackages = packages{"ocl-icd-libopencl1", "ocl-icd", "ocl-icd"}
)

// maker is a maker of GPUs.
type maker struct {
	name, pciID string
	packages    packages
	// inNames matches the name of any of its devices, or of that device's platform.
	inNames *regexp.Regexp
}

var (
	nvidia = &maker{"NVIDIA", "0x10de", nvidiaPackages, regexp.MustCompile(`(?i)nvidia|^NV`)}
	amd    = &maker{"AMD", "0x1002", mesaPackages, regexp.MustCompile(`(?i)amd|radeon|gfx|ATI `)}
	intel  = &maker{"Intel", "0x8086", intelPackages, regexp.MustCompile(`(?i)intel`)}
	makers = []*maker{nvidia, amd, intel}
)

// vendor describes a well-known driver.
type vendor struct {
	// file is the usual name of its .icd file, without the extension.
	name, library, file string
	packages            packages
	// maker is set if the driver should have a device whenever such a GPU is present.
	maker *maker
	// These say why it has no device, and why it cannot run a kernel. The fix is "" if no command helps.
	whyEmpty, whyBroken func(*machine, driver) (cause, fix string)
}

var vendors = []*vendor{
	{"NVIDIA's driver", inventory.NVIDIALibrary, "nvidia", packages{}, nvidia, whyNoNVIDIA, nil},
	{"AMD's driver", inventory.AMDLibrary, "amdocl64", packages{}, amd, whyNoAMD, nil},
	{"Intel's GPU driver", inventory.IntelGPULibrary, "intel", intelPackages, intel, needs(intel, "it supports only recent GPUs, with the i915 or xe kernel module"), nil},
	{"Intel's CPU driver", inventory.IntelCPULibrary, "intel64", packages{}, nil, needs(nil, "it does not support this processor, or lacks its TBB libraries"), nil},
	{"PoCL", inventory.PoCLLibrary, "pocl", poclPackages, nil, whyNoPoCL, whyPoCLFails},
	{"Mesa's rusticl", inventory.RusticlLibrary, "rusticl", mesaPackages, nil, whyNoRusticl, nil},
	{"Mesa's Clover", inventory.CloverLibrary, "mesa", mesaPackages, nil, needs(amd, "it supports only older AMD GPUs"), nil},
}

func (v *vendor) owns(library string) bool {
	return inventory.Stem(library) == inventory.Stem(v.library) || v.library == inventory.PoCLLibrary && inventory.IsPoCL(library)
}

func vendorOf(library string) *vendor {
	for _, v := range vendors {
		if v.owns(library) {
			return v
		}
	}
	return nil
}

// fileNameFor gives a driver the same .icd file in every fix, so that pasting two of them registers it once.
func fileNameFor(library string) string {
	if v := vendorOf(library); v != nil {
		return v.file
	}
	return inventory.Stem(library)
}

// needs returns a whyEmpty function for a driver that needs a maker's GPU. The function blames
// a missing GPU or a device file that cannot be opened. If it finds neither, its cause is otherwise.
func needs(gpu *maker, otherwise string) func(*machine, driver) (string, string) {
	return func(m *machine, _ driver) (string, string) {
		if gpu != nil && !m.has(gpu) {
			return "this machine shows no " + gpu.name + " GPU", ""
		}
		if closed := m.closedNodes(); gpu != nil && len(closed) > 0 {
			return "this user cannot open " + closed[0].path, closed[0].fix
		}
		return otherwise, ""
	}
}

var nvidiaVersion = regexp.MustCompile(`\d{3}\.\d+(\.\d+)?`)

func whyNoNVIDIA(m *machine, d driver) (cause, fix string) {
	path := d.Library
	if d.Object != nil {
		path = ldso.RealPath(d.Object.Path)
	}
	library, module := nvidiaVersion.FindString(filepath.Base(path)), nvidiaVersion.FindString(m.read("/proc/driver/nvidia/version"))
	visible, limited := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	switch {
	case m.isWSL():
		return wslFact, ""
	case !m.has(nvidia):
	case !m.exists("/dev/nvidiactl") && m.isContainer():
		return "this container was started without the GPU", m.driverCommand(nvidia)
	case module == "" && !m.exists("/dev/nvidiactl"):
		return "the nvidia kernel module is not loaded", sudo() + "modprobe nvidia && " + sudo() + "nvidia-modprobe -u -c 0"
	case module != "" && library != "" && module != library:
		return fmt.Sprintf("the library is version %s and the kernel module %s, as after an update", library, module), sudo() + "reboot"
	case !m.exists("/dev/nvidia-uvm"):
		return "/dev/nvidia-uvm is missing, which the nvidia-uvm kernel module makes", sudo() + "nvidia-modprobe -u -c 0"
	case limited:
		return "CUDA_VISIBLE_DEVICES=" + quote(visible) + " may hide every GPU", "unset CUDA_VISIBLE_DEVICES"
	}
	cause, fix = needs(nvidia, "")(m, d)
	if cause == "" {
		return "the nvidia-uvm kernel module may be stuck, as after a suspend", sudo() + "modprobe -r nvidia-uvm && " + sudo() + "modprobe nvidia-uvm"
	}
	return cause, fix
}

func whyNoAMD(m *machine, d driver) (cause, fix string) {
	if m.has(amd) && !m.exists("/dev/kfd") {
		return "/dev/kfd is missing, which the amdgpu kernel module makes, and which a container must be given", sudo() + "modprobe amdgpu"
	}
	return needs(amd, "this release of it may not support this GPU, as Mesa's rusticl may")(m, d)
}

func whyNoRusticl(m *machine, _ driver) (cause, fix string) {
	var wanted []string
	for _, gpu := range m.gpus {
		if name := map[*maker]string{amd: "radeonsi", intel: "iris"}[gpu]; name != "" {
			wanted = append(wanted, name)
		}
	}
	enabled, value := os.Getenv("RUSTICL_ENABLE"), cmp.Or(strings.Join(wanted, ","), "llvmpipe")
	switch enabled {
	case "":
		return "it offers only the devices that RUSTICL_ENABLE names, and that is not set", exportCommand("RUSTICL_ENABLE", value)
	case value:
		return "this release of Mesa has no device for RUSTICL_ENABLE=" + value, ""
	}
	return "RUSTICL_ENABLE=" + quote(enabled) + " names no device of this machine", exportCommand("RUSTICL_ENABLE", value)
}
