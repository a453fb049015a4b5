//go:build linux

package inventory_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/machine/inventory"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
)

// The test binary serves as the probe.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == inventory.ProbeCommand {
		panic(inventory.Serve())
	}
	os.Exit(m.Run())
}

// options sets variables for the rest of the test, and returns options for probing under them.
func options(t *testing.T, variables []string) inventory.Options {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return inventory.Options{Timeout: time.Minute, Progress: func(string, bool) {}}
}

func gather(t *testing.T, variables []string) *inventory.Info {
	return Got(inventory.Gather(t.Context(), options(t, variables), inventory.DescribeDevices))
}

// description holds what programs rely on in the JSON of cleat info.
type description struct {
	Platforms []struct {
		Name       string
		Attributes map[string]json.RawMessage
		Devices    []struct {
			Attributes   map[string]json.RawMessage
			ImageFormats []struct {
				Type    string `json:"image_type"`
				Access  string
				Formats map[string][]string
			} `json:"image_formats"`
		}
	}
}

func describe(t *testing.T, variables []string) (d description) {
	Check(t, json.Unmarshal(Got(json.Marshal(gather(t, variables))), &d))
	return d
}

var (
	versionField = regexp.MustCompile(`\{"version":("[\d.]+"),"name":("[^"]*")\}`)
	separators   = regexp.MustCompile(`"\w+":|[\s|,;:"\[\]{}]+`)
)

// plain reduces either program's spelling of a value to the same words.
func plain(value string) (words []string) {
	for _, word := range separators.Split(versionField.ReplaceAllString(value, "$2 $1"), -1) {
		var major, minor, patch uint64
		if _, err := fmt.Sscanf(word+"$", "%d.%d.%d$", &major, &minor, &patch); err == nil {
			word = fmt.Sprint(major<<22 | minor<<12 | patch)
		} else if n, err := strconv.ParseUint(word, 0, 64); err == nil && strings.HasPrefix(word, "0x") {
			word = fmt.Sprint(n)
		} else if len(word) == 36 { // a UUID
			word = strings.ReplaceAll(word, "-", "")
		}
		if word = strings.NewReplacer("CL_TRUE", "true", "CL_FALSE", "false", "CL_NONE", "").Replace(word); word != "" {
			words = append(words, word)
		}
	}
	return words
}

func TestInfoAgreesWithClinfo(t *testing.T) {
	for _, driver := range Drivers() {
		t.Run(driver.Platform, func(t *testing.T) {
			// PoCL's idea of its memory follows the machine's.
			variables := append(Only(t, driver.Path(t)), "POCL_MEMORY_LIMIT=1")
			platform := describe(t, variables).Platforms[0]
			raw := Must(t, With(exec.Command(Program(t, "clinfo"), "--raw"), variables...)).Stdout
			lines := regexp.MustCompile(`(?m)^(?:\[\w+/([\d*]+)\])? +(CL_(?:PLATFORM|DEVICE|DRIVER|KERNEL)_\w+) *(.*)$`).FindAllStringSubmatch(raw, -1)
			for _, line := range lines {
				attributes, name, want := platform.Attributes, line[2], plain(line[3])
				if i, err := strconv.Atoi(line[1]); err == nil {
					attributes = platform.Devices[i].Attributes
				}
				value, ok := attributes[name]
				if !ok {
					value, ok = attributes[strings.TrimSuffix(name, "_KHR")]
				}
				got := plain(regexp.MustCompile(`\n *|": `).ReplaceAllStringFunc(string(value), strings.TrimSpace))
				if name == "CL_DEVICE_DOUBLE_FP_CONFIG" || name == "CL_DEVICE_HALF_FP_CONFIG" { // clinfo shows this bit for single precision only
					got = slices.DeleteFunc(got, func(flag string) bool { return flag == "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT" })
				}
				switch {
				case strings.Contains(line[3], " error "): // the driver refused
				case !ok:
					t.Errorf("%s is missing", name)
				case name == "CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR": // its bits were renamed while it was provisional
				case name == "CL_DEVICE_LUID_KHR": // it means nothing off Windows
				case name == "CL_DEVICE_PCI_BUS_INFO_KHR": // clinfo makes an address of it
					var pci map[string]int
					Check(t, json.Unmarshal(value, &pci))
					Contains(t, line[3], fmt.Sprintf("%04x:%02x:%02x.%d", pci["pci_domain"], pci["pci_bus"], pci["pci_device"], pci["pci_function"]))
				case !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))):
					t.Errorf("%s is %s, and clinfo has %s", name, got, want)
				}
			}
			if len(lines) < 75 {
				t.Errorf("only %d values were compared:\n%s", len(lines), raw)
			}
			// Every device that has images must have this format.
			if formats := platform.Devices[0].ImageFormats; string(platform.Devices[0].Attributes["CL_DEVICE_IMAGE_SUPPORT"]) == "true" &&
				(len(formats) == 0 || formats[0].Type != "CL_MEM_OBJECT_IMAGE2D" || formats[0].Access != "CL_MEM_READ_ONLY" || !slices.Contains(formats[0].Formats["CL_RGBA"], "CL_UNORM_INT8")) {
				t.Errorf("image formats: %+v", formats)
			}
		})
	}
}

func TestInfoShowsVendorsAttributes(t *testing.T) {
	wrapper := Compile(t, "libattributes.so", "-shared", "-fPIC", "testdata/attributes.c")
	device := func(extensions string) *inventory.Info {
		return gather(t, append(Only(t, wrapper), "MOCK="+mock.New(t, mock.Config{DeviceExtensions: extensions}).Path))
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	nvidia := squeeze(device("cl_nv_device_attribute_query").String())
	Contains(t, nvidia, "CL_DEVICE_WARP_SIZE_NV 32", "CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV yes", "CL_DEVICE_PCI_BUS_ID_NV 65", "CL_DEVICE_GLOBAL_MEM_SIZE 1610612736 (1.50 GiB)")
	if strings.Contains(nvidia, "_AMD") {
		t.Errorf("it asked what no extension promises: %s", nvidia)
	}
	Contains(t, squeeze(string(Got(json.MarshalIndent(device("cl_amd_device_attribute_query cl_khr_pci_bus_info"), "", " ")))),
		`"CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD": 4`, `"CL_DEVICE_GLOBAL_FREE_MEMORY_AMD": [ 7, 5 ]`, `"CL_DEVICE_TOPOLOGY_AMD": "2f:03.1"`, `"pci_bus": 47`)
}

func TestInfoListsDevicesAsProgramsNumberThem(t *testing.T) {
	variables := Only(t, mock.New(t, mock.Config{Name: "Empty", Quirks: mock.NoDevices}).Path, mock.New(t, mock.ATIStream).Path, mock.New(t, mock.NVIDIA).Path)
	want := `0:0  GPU  GeForce GTX 480 (NVIDIA CUDA), 15 compute units, 1.50 GiB
0:1  GPU  GeForce GTX 480 (NVIDIA CUDA), 15 compute units, 1.50 GiB
1:0  CPU  Intel Core i7 (ATI Stream), 15 compute units, 1.50 GiB
2    Empty has no devices
`
	if got := Must(t, Cleat(t, variables, "info", "--list")).Stdout; got != want {
		t.Errorf("got:\n%s", got)
	}
	Contains(t, Run(t, Cleat(t, variables, "bench", "--device", "nothing")).Stderr, `0:1 is the GPU "GeForce`, `1:0 is the CPU "Intel`)
	Contains(t, gather(t, variables).String(), "Device 1:0: Intel Core i7") // a mock fails the test if it gets a query that is newer than its version
}

func TestInfoOutlivesDrivers(t *testing.T) {
	faulty := func(name string, id api.ID, action mock.Action) string {
		d := mock.New(t, mock.Config{Name: name, Library: name + ".so"})
		d.Do(id, action)
		return d.Path
	}
	variables := Only(t, faulty("Crasher", api.GetDeviceIDs, mock.Crash), faulty("Sleeper", api.GetPlatformInfo, mock.Hang),
		faulty("Builder", api.BuildProgram, mock.Abort), mock.New(t, mock.Config{Name: "Sound"}).Path)
	out := Must(t, Cleat(t, variables, "info", "--timeout", "2s")).Stdout
	Contains(t, out, "Platform 0: Builder", "Platform 1: Sound", "crashed with SIGSEGV while listing", "no answer for 2s", "crashed with SIGABRT while building", "cleat doctor")
	if strings.Count(out, "CL_DEVICE_MAX_COMPUTE_UNITS") != 2 {
		t.Errorf("what a driver said before it crashed is lost:\n%s", out)
	}
}
