package dispatch

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// icd2Tag fills the slots of clGetPlatformIDs and clUnloadCompiler in an ICD 2 driver's table.
const icd2Tag = 0x4F50454E434C3331

// IsICD2 reports whether a driver's table is only a marker, whose functions must be asked for by name.
func IsICD2(table uintptr) bool { return slot(table, api.GetPlatformIDs) == icd2Tag }

func slot(table uintptr, id api.ID) uintptr { return api.Word(table, uintptr(id)) }

// ShimMarker is a symbol that only cleat's shim exports. It is a C string that names
// the drivers for which the shim stands in, each on a line.
const ShimMarker = "cleat_shim"

// Driver is what a vendor library exports.
type Driver struct {
	ID              uintptr
	Lookup          uintptr // clGetExtensionFunctionAddress
	GetPlatformInfo uintptr // may be 0
	List            uintptr // clIcdGetPlatformIDsKHR, which may be 0 too
}

// Lister returns the driver's clIcdGetPlatformIDsKHR, or 0.
func (d *Driver) Lister(ask *Asker) uintptr {
	if list := ask.Function(d.Lookup, 0, api.Funcs[api.IcdGetPlatformIDsKHR].Name); list != 0 {
		return list
	}
	return d.List
}

// Build makes the platform's table. If the platform is unusable, it returns what is wrong with it,
// and the driver's status where there is one.
func (p *Platform) Build(ask *Asker, d *Driver, handle uintptr) (string, api.Status) {
	if handle == 0 {
		return "is NULL", 0
	}
	p.Handle, p.Driver, p.Table = handle, d.ID, api.Word(handle, 0)
	if p.Table == 0 {
		return "has no dispatch table", 0
	}
	p.ICD2 = IsICD2(p.Table)
	if p.ICD2 != (slot(p.Table, api.UnloadCompiler) == icd2Tag) {
		return "has only one of the two ICD 2 tags", 0
	}
	if !p.ICD2 {
		p.Entries[api.GetPlatformInfo] = slot(p.Table, api.GetPlatformInfo)
	} else if !p.askForSlots(ask, d) {
		return "is tagged ICD 2, but lacks clIcdGetFunctionAddressForPlatformKHR or clIcdSetPlatformDispatchDataKHR", 0
	}

	getInfo := &p.Entries[api.GetPlatformInfo]
	if *getInfo == 0 {
		*getInfo = ask.Function(d.Lookup, 0, "clGetPlatformInfo")
	}
	if *getInfo == 0 {
		*getInfo = d.GetPlatformInfo
	}
	if *getInfo == 0 {
		return "offers clGetPlatformInfo neither in its table, nor by lookup, nor as an export", 0
	}
	if status := p.Identify(ask); status != api.CL_SUCCESS {
		return "does not tell its name and version", status
	}
	suffix, _ := ask.Text(*getInfo, handle, api.CL_PLATFORM_ICD_SUFFIX_KHR)
	p.Suffix.Set(suffix)

	p.copySlots()
	p.Survey(ask)
	p.copySlots()
	p.askForExtensions(ask, d)
	return "", 0
}

func (p *Platform) askForSlots(ask *Asker, d *Driver) bool {
	byName := ask.Function(d.Lookup, 0, "clIcdGetFunctionAddressForPlatformKHR")
	setData := ask.Function(d.Lookup, 0, "clIcdSetPlatformDispatchDataKHR")
	if byName == 0 || setData == 0 {
		return false
	}
	for id := range api.NumSlots {
		p.Entries[id] = ask.Function(byName, p.Handle, api.Funcs[id].Name)
	}
	// An ICD 2 platform holds the dispatch data of one loader only. If another loader in this process has set it, it is left alone.
	if api.Word(p.Handle, 1) == 0 {
		_ = ask.Do(setData, p.Handle, uintptr(unsafe.Pointer(&p.Entries)))
	}
	p.Data = api.Word(p.Handle, 1)
	return true
}

// Covers reports whether the platform's version or extensions promise a slot of the driver's dispatch table.
// A table has no length, so the memory that follows a short one would look like more slots.
func (p *Platform) Covers(id api.ID) bool {
	return !p.ICD2 && id < p.Version.Slots() && (api.Funcs[id].Since != 0 || p.Listed[id])
}

// DropMissing is for Entries that hold another loader's functions. It clears those that the driver behind that loader lacks.
// Before Survey it can judge only core functions, and afterwards those of extensions too.
func (p *Platform) DropMissing(surveyed bool) {
	for id := api.GetDeviceIDs; id < api.NumSlots; id++ {
		switch f := &api.Funcs[id]; {
		case f.Traits&api.Local != 0 || f.Since == 0 && !surveyed:
		case f.Since > p.Version, !p.ICD2 && !p.Opaque() && (!p.Covers(id) || slot(p.Table, id) == 0):
			p.Entries[id] = 0
		}
	}
}

func (p *Platform) copySlots() {
	for id := range api.ID(api.NumSlots) {
		if p.Entries[id] == 0 && p.Covers(id) {
			p.Entries[id] = slot(p.Table, id)
		}
	}
}

// Survey finds the devices, and the extensions that they and the platform list.
func (p *Platform) Survey(ask *Asker) {
	extensions, _ := ask.Text(p.Entries[api.GetPlatformInfo], p.Handle, api.CL_PLATFORM_EXTENSIONS)
	p.noteExtensions(extensions)
	p.findDevices(ask)
	for i := range p.NumDevices {
		extensions, _ = ask.Text(p.Entries[api.GetDeviceInfo], p.Devices[i].Handle, api.CL_DEVICE_EXTENSIONS)
		p.noteExtensions(extensions)
	}
}

func (p *Platform) findDevices(ask *Asker) {
	var room [MaxDevices]uintptr
	handles := p.ListDevices(ask, &room)
	for i, handle := range handles {
		device := &p.Devices[i]
		device.Handle = handle
		device.Describe(ask, p.Entries[api.GetDeviceInfo], p.Version)
		p.DeviceTypes |= device.Type
	}
	p.NumDevices = len(handles)
}

func (p *Platform) noteExtensions(list []byte) {
	start := 0
	for end := 0; end <= len(list); end++ {
		if end < len(list) && list[end] > ' ' {
			continue
		}
		for id := range api.Funcs {
			if api.Funcs[id].ProvidedBy(bare.String(list[start:end])) {
				p.Listed[id] = true
			}
		}
		start = end + 1
	}
}

func (p *Platform) askForExtensions(ask *Asker, d *Driver) {
	p.Entries[api.GetExtensionFunctionAddress] = d.Lookup
	for id := range api.Funcs {
		f := &api.Funcs[id]
		if p.Entries[id] == 0 && f.Since == 0 && f.Traits&(api.Private|api.Local) == 0 && (id >= api.NumSlots || p.Listed[id]) {
			p.Entries[id] = p.Function(ask, f.Name)
		}
	}
}

// Function looks up an extension function, with the lookup function that the platform's OpenCL version has.
func (p *Platform) Function(ask *Asker, name string) uintptr {
	if lookup := p.Entries[api.GetExtensionFunctionAddressForPlatform]; lookup != 0 {
		return ask.Function(lookup, p.Handle, name)
	}
	return ask.Function(p.Entries[api.GetExtensionFunctionAddress], 0, name)
}
