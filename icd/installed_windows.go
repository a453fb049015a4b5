package icd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"github.com/cleat-cl/cleat/internal/base/lineup"
)

const (
	vendorDirectory = "" // there is none
	installAdvice   = "install your GPU's driver from its maker"

	khronosKey = `SOFTWARE\Khronos\OpenCL\`
)

// adapterClasses are display adapters, and the software components in which their drivers may come.
var adapterClasses = []string{"{4d36e968-e325-11ce-bfc1-08002be10318}", "{5c4c3332-344d-483c-8739-259e934c9cc8}"}

func (s *Set) addInstalled() {
	s.Searched = append(s.Searched, "the display adapters", `HKLM\`+khronosKey+"Vendors")
	var found []*Driver
	for _, class := range adapterClasses {
		found = append(found, underAdapters(class)...)
	}
	for _, v := range readKey(khronosKey + "Vendors") {
		if v.number == 0 { // any other value disables the driver
			found = append(found, v.Driver)
		}
	}
	for _, d := range found { // each of a vendor's adapters names the same library, which is no fault
		if !slices.ContainsFunc(s.Drivers, func(earlier *Driver) bool { return strings.EqualFold(earlier.Library, d.Library) }) {
			s.Drivers = append(s.Drivers, d)
		}
	}
	s.addSystemLoader()
}

// addSystemLoader adds Windows' OpenCL.dll, for the platforms that only it finds, such as Microsoft's compatibility pack.
func (s *Set) addSystemLoader() {
	directory, _ := windows.GetSystemDirectory()
	path := filepath.Join(directory, "OpenCL.dll")
	switch _, err := os.Stat(path); {
	case err != nil:
	case s.Layers != nil:
		s.Warnings = append(s.Warnings, path+" is not asked for more platforms, because it would start the layers a second time")
	default:
		s.addLibrary(path, lineup.SystemLoader)
	}
}

func isSystemLoader(path string) bool { return strings.EqualFold(filepath.Base(path), "OpenCL.dll") }

func installedLayers() (layers []*Driver) {
	values := readKey(khronosKey + "Layers")
	slices.SortStableFunc(values, func(a, b value) int { return cmp.Compare(a.number, b.number) })
	for _, v := range values {
		layers = append(layers, v.Driver)
	}
	return layers
}

// value is a registry value whose name is a library.
type value struct {
	*Driver
	number uint64
}

func readKey(path string) (values []value) {
	source := `HKLM\` + path
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, path, registry.QUERY_VALUE)
	if errors.Is(err, registry.ErrNotExist) {
		return nil
	} else if err != nil {
		return []value{{Driver: &Driver{Source: source, Err: fmt.Errorf("cannot read it: %w", err)}}}
	}
	defer func() { _ = key.Close() }()
	names, _ := key.ReadValueNames(0)
	for _, name := range names {
		v := value{Driver: &Driver{Source: source, Library: strings.TrimFunc(name, isBlank)}}
		if v.number, _, err = key.GetIntegerValue(name); err != nil {
			v.Err = errors.New("its value in the registry is not a number: make it a DWORD of 0")
		}
		if v.Library != "" { // the key's default value has no name
			values = append(values, v)
		}
	}
	return values
}

// underAdapters lists the libraries that the devices of a class name, if those are present and need no restart.
func underAdapters(class string) (drivers []*Driver) {
	guid, _ := windows.GUIDFromString(class)
	devices, err := windows.SetupDiGetClassDevsEx(&guid, "", 0, windows.DIGCF_PRESENT, 0, "")
	if err != nil {
		return nil
	}
	defer func() { _ = devices.Close() }()
	for i := 0; ; i++ {
		device, err := devices.EnumDeviceInfo(i)
		if err != nil {
			return drivers
		}
		var status, problem uint32
		_ = windows.CM_Get_DevNode_Status(&status, &problem, device.DevInst, 0)
		const needsRestart = 14 // CM_PROB_NEED_RESTART
		if status&windows.DN_NEED_RESTART != 0 || problem == needsRestart {
			continue
		}
		if key, err := devices.OpenDevRegKey(device, windows.DICS_FLAG_GLOBAL, 0, windows.DIREG_DRV, windows.KEY_QUERY_VALUE); err == nil {
			number, _ := devices.DeviceRegistryProperty(device, windows.SPDRP_DRIVER)
			drivers = append(drivers, namedBy(registry.Key(key), fmt.Sprint(`HKLM\SYSTEM\CurrentControlSet\Control\Class\`, number))...)
			_ = windows.RegCloseKey(key)
		}
	}
}

func namedBy(adapter registry.Key, source string) (drivers []*Driver) {
	const valueName = "OpenCLDriverName"
	names, _, err := adapter.GetStringsValue(valueName)
	if err != nil {
		name, _, _ := adapter.GetStringValue(valueName)
		names = []string{name}
	}
	for _, name := range names {
		if name = strings.TrimFunc(name, isBlank); name != "" {
			drivers = append(drivers, &Driver{Source: source, Library: name})
		}
	}
	return drivers
}
