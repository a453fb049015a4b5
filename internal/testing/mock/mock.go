// Package mock makes vendor drivers for tests. They are written in C, as real drivers are.
//
// A driver shares its state with the test through a file, so the test can watch and script it in any process.
// Its dispatch table ends at an unmapped page, and it fails the test if it is given a handle that is not its own.
package mock

import (
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/base/text"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
)

// Config describes a driver. Its zero value is a plain OpenCL 3.1 driver with one GPU.
type Config struct {
	Library                      string
	Name, Version, Suffix        string
	Extensions, DeviceExtensions string
	DeviceName                   string
	DeviceType                   uint64
	Platforms, Devices           int
	Slots                        api.ID   // the length of its table
	Missing                      []api.ID // slots that are NULL
	Quirks                       Quirk
	// Revisions is what each device reports in CL_DEVICE_EXTENSIONS_WITH_VERSION; the last serves for any
	// further devices. If it is nil, they report the table's newest revision of each provisional extension
	// that they list. To get a function's former signature, name the current one in Missing.
	Revisions []map[string]api.Revision
}

// Quirk is a set of ways to differ from a plain driver.
type Quirk uint64

// The quirks. Each has a name in quirkNames.
const (
	ICD2 Quirk = 1 << iota
	OneTag
	NoDispatchData
	InfoByLookup // clGetPlatformInfo is there, and not in the table
	InfoByExport
	NoInfo
	ListByExport // clIcdGetPlatformIDsKHR is there, and not in the lookup
	NoPlatforms
	NoDevices
	NoImages
	SeparateTables // one for each platform
	ReadOnlyTable
	Idle      // status calls that change nothing return at once, unchecked and uncounted
	FastClock // by 1%
	SlowClock
	CustomDeviceNotInAll // CL_DEVICE_TYPE_ALL leaves out its last device, which is a custom one
	SameNames            // its platforms are not numbered
	FilledTable          // with ICD2, its table has functions as well as the tags
)

var quirkNames = []string{"ICD2", "OneTag", "NoDispatchData", "InfoByLookup", "InfoByExport", "NoInfo", "ListByExport",
	"NoPlatforms", "NoDevices", "NoImages", "SeparateTables", "ReadOnlyTable", "Idle", "FastClock", "SlowClock", "CustomDeviceNotInAll", "SameNames", "FilledTable"}

// NVIDIA and ATIStream are the drivers of a machine from 2010. Modern is an ICD 2 driver.
var (
	NVIDIA = Config{Library: "libcuda.so", Name: "NVIDIA CUDA", Version: "OpenCL 1.0 CUDA 3.2.1", Suffix: "NV",
		Extensions: "cl_khr_gl_sharing", DeviceName: "GeForce GTX 480", Devices: 2, Slots: api.GetDeviceIDsFromD3D10KHR}
	ATIStream = Config{Library: "libatiocl64.so", Name: "ATI Stream", Version: "OpenCL 1.1 ATI-Stream-v2.2 (302)", Suffix: "AMD",
		DeviceExtensions: "cl_khr_gl_sharing cl_ext_device_fission", DeviceName: "Intel Core i7", DeviceType: api.CL_DEVICE_TYPE_CPU,
		Slots: api.CreateEventFromGLsyncKHR, Quirks: NoImages | InfoByExport}
	Modern = Config{Library: "libicd2.so", Name: "Modern", Suffix: "NEW", Quirks: ICD2}
)

// Action is what a driver does in an entry point, in place of its work. A negative one is a status to return.
type Action int64

// The actions. Each has a name in actionNames.
const (
	Work Action = iota
	Compare
	Crash
	Abort
	Hang
	Kill
	Dawdle // for 50 ms, and then work
)

var actionNames = []string{"Work", "Compare", "Crash", "Abort", "Hang", "Kill", "Dawdle"}

// state is the shared file. The C declaration is made from this one.
type state struct {
	Name, Version, Suffix, DeviceName             [256]byte
	Extensions, DeviceExtensions                  [8192]byte
	DeviceType, Platforms, Devices, Slots, Quirks uint64
	Revisions                                     [maxDevices * maxRevisions * nameVersionSize]byte
	NumRevisions                                  [maxDevices]uint64
	Missing, Actions                              [api.NumFuncs]uint64

	Expected           [api.MaxArgs]uint64
	Compared           uint64 // a bit for each argument
	Status, Result     uint64
	Loaded, Violations uint64
	Violation          [256]byte // the first
	LastPlatform       uint64
	Live               [16]uint64
	Counts             [api.NumFuncs]uint64
}

// Driver is a library that has been built.
type Driver struct {
	Path, Name string
	state      *state
}

// New builds a driver.
func New(t testing.TB, c Config) *Driver {
	t.Helper()
	return configure(t, link(t, cmp.Or(c.Library, "libmock.so"), c.Quirks), c)
}

// ForWindows builds a driver at a path, with the cross-compiler that CC names.
func ForWindows(t testing.TB, path string, c Config) *Driver {
	t.Helper()
	return configure(t, linkDLL(t, path, c.Quirks), c)
}

func configure(t testing.TB, path string, c Config) *Driver {
	d := &Driver{Path: path, Name: cmp.Or(c.Name, "Mock")}
	file := testenv.Got(os.Create(d.Path + ".state"))
	size := int(unsafe.Sizeof(state{}))
	testenv.Check(t, file.Truncate(int64(size)))
	s := (*state)(mapShared(file, size))
	testenv.Check(t, file.Close())

	copy(s.Name[:], d.Name)
	copy(s.Version[:], cmp.Or(c.Version, "OpenCL 3.1 mock"))
	copy(s.Suffix[:], c.Suffix)
	copy(s.DeviceName[:], cmp.Or(c.DeviceName, "Mock device"))
	copy(s.Extensions[:], "cl_khr_icd "+c.Extensions)
	copy(s.DeviceExtensions[:], c.DeviceExtensions)
	s.DeviceType, s.Quirks = cmp.Or(c.DeviceType, api.CL_DEVICE_TYPE_GPU), uint64(c.Quirks)
	s.Platforms, s.Devices, s.Slots = uint64(max(c.Platforms, 1)), uint64(max(c.Devices, 1)), uint64(cmp.Or(c.Slots, api.NumSlots))
	for _, id := range c.Missing {
		s.Missing[id] = 1
	}
	s.setRevisions(c)
	d.state = s
	t.Cleanup(func() {
		if n, first := d.TakeViolations(); n > 0 {
			t.Errorf("the driver %q was misused %d times, first: %s", d.Name, n, first)
		}
	})
	return d
}

const (
	maxDevices      = 4
	maxRevisions    = 8
	nameVersionSize = 68 // of a cl_name_version
)

func (s *state) setRevisions(c Config) {
	if c.Revisions == nil {
		newest := map[string]api.Revision{}
		for _, p := range api.Provisionals {
			if slices.Contains(strings.Fields(c.Extensions+" "+c.DeviceExtensions), p.Name) {
				newest[p.Name] = p.Newest
			}
		}
		c.Revisions = append(c.Revisions, newest)
	}
	for device := range maxDevices {
		for name, revision := range c.Revisions[min(device, len(c.Revisions)-1)] {
			entry := s.Revisions[(device*maxRevisions+int(s.NumRevisions[device]))*nameVersionSize:]
			binary.NativeEndian.PutUint32(entry, uint32(revision))
			copy(entry[4:], name)
			s.NumRevisions[device]++
		}
	}
}

// AllExtensions lists every extension that has a function.
func AllExtensions() (list string) {
	seen := map[string]bool{}
	for _, f := range api.Funcs {
		if !seen[f.Extension] {
			list, seen[f.Extension] = list+" "+f.Extension, true
		}
	}
	return list
}

// TakeViolations returns how often the driver has been misused, and a description of the first time. Those then no longer fail the test.
func (d *Driver) TakeViolations() (uint64, string) {
	return atomic.SwapUint64(&d.state.Violations, 0), text.BeforeNUL(d.state.Violation[:])
}

// Count returns how often an entry point has been called, in all processes.
func (d *Driver) Count(id api.ID) uint64 { return atomic.LoadUint64(&d.state.Counts[id]) }

// Live returns how many objects of a kind exist.
func (d *Driver) Live(kind api.Object) uint64 { return atomic.LoadUint64(&d.state.Live[kind]) }

// Loaded reports whether some process has loaded the library.
func (d *Driver) Loaded() bool { return atomic.LoadUint64(&d.state.Loaded) != 0 }

// LastPlatform returns the index of the platform whose own function was called last, under ICD2.
func (d *Driver) LastPlatform() int { return int(atomic.LoadUint64(&d.state.LastPlatform)) }

// Do sets what an entry point does from now on.
func (d *Driver) Do(id api.ID, action Action) {
	atomic.StoreUint64(&d.state.Actions[id], uint64(action))
}

// Expect makes the next call of an entry point compare some of its arguments, and answer with a status and a result.
func (d *Driver) Expect(id api.ID, args *api.Args, compared api.ParamSet, status api.Status, result uintptr) {
	for i, arg := range args {
		d.state.Expected[i] = uint64(arg)
	}
	d.state.Compared, d.state.Status, d.state.Result = uint64(compared), uint64(status), uint64(result)
	d.Do(id, Compare)
}
