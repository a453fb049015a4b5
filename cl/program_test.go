package cl_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

const set = "kernel void set(global int *x) { *x = VALUE; }"

func (r rig) sets(t *testing.T, p *cl.Program, want int32) {
	t.Helper()
	x := upload[int32](t, r, 0)
	Check(t, r.q.Launch(Got(p.Kernel("set")), cl.Grid(1), x))
	holds(t, r, x, want)
}

func TestOnBinariesAndLinking(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		p := Got(r.Build(set, cl.Flags("-DVALUE=3")))
		if names := Got(p.KernelNames()); !slices.Equal(names, []string{"set"}) {
			t.Error(names)
		}
		r.sets(t, Got(r.BuildBinary(Got(p.Binaries()))), 3)
		Fails(t, failure(r.BuildBinary(nil)), loader.CL_INVALID_BINARY)
		Fails(t, failure(r.Build("\xff\xfek\x00")), nil, "UTF-8")

		caller, err := r.Compile("#include \"value.h\"\n"+set, cl.Header("value.h", "int value(void);\n#define VALUE value()"))
		if !r.lacks(t, err, "1.2") {
			r.sets(t, Got(r.Link([]*cl.Program{caller, Got(r.Compile("int value(void) { return 4; }"))})), 4)
			Fails(t, failure(r.Compile("int broken(")), nil, "the compiler says")
		}
	})
}

// setSPIRV is the kernel above with a value of 9, as words.
var setSPIRV = []uint32{0x07230203, 0x10000, 0, 9, 0,
	2<<16 | 17, 4, 2<<16 | 17, 6, 3<<16 | 14, 2, 2, 4<<16 | 15, 6, 6, 's' | 'e'<<8 | 't'<<16,
	2<<16 | 19, 1, 4<<16 | 21, 2, 32, 0, 4<<16 | 32, 3, 5, 2, 4<<16 | 33, 4, 1, 3, 4<<16 | 43, 2, 5, 9,
	5<<16 | 54, 1, 6, 0, 4, 3<<16 | 55, 3, 7, 2<<16 | 248, 8, 3<<16 | 62, 7, 5, 1<<16 | 253, 1<<16 | 56}

func TestOnSPIRV(t *testing.T) {
	module := Got(binary.Append(nil, binary.LittleEndian, setSPIRV))
	onEachDriver(t, func(t *testing.T, r rig) {
		Fails(t, failure(r.BuildSPIRV([]byte("; SPIR-V as text, not assembled!"))), nil, "no SPIR-V module")
		p, err := r.BuildSPIRV(module)
		if versions, _ := cl.Info[string](r.device, loader.CL_DEVICE_IL_VERSION); versions == "" || age != "" && age < "2.1" {
			Fails(t, err, errors.ErrUnsupported)
			return
		}
		Check(t, err)
		r.sets(t, p, 9)
		t.Log("it ran", r.device)
	})
}

func TestSPIRVUsesTheExtensionBefore21(t *testing.T) {
	for version, id := range map[string]api.ID{"OpenCL 1.2": api.CreateProgramWithILKHR, "OpenCL 3.0": api.CreateProgramWithIL} {
		r, d := openMock(t, mock.Config{Version: version, DeviceExtensions: "cl_khr_il_program"})
		if Got(r.BuildSPIRV(Got(binary.Append(nil, binary.LittleEndian, setSPIRV)))); d.Count(id) != 1 {
			t.Errorf("%s did not get %s", version, api.Funcs[id].Name)
		}
	}
}

func TestOnCache(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		directory := filepath.Join(t.TempDir(), "new", "cache")
		build := func(value string) *cl.Program {
			return Got(r.Build(set, cl.Cache(directory), cl.Flags("-DVALUE="+value)))
		}
		entries := func() []string { return Got(filepath.Glob(directory + "/*")) }
		r.sets(t, build("1"), 1)
		one := entries()[0]
		r.sets(t, build("2"), 2)
		two := slices.DeleteFunc(entries(), func(path string) bool { return path == one })[0]

		// Swapped entries show that the cache is used.
		content := Got(os.ReadFile(two))
		Check(t, os.WriteFile(one, content, 0o600))
		r.sets(t, build("1"), 2)
		Check(t, os.WriteFile(one, content[:len(content)/2], 0o600))
		r.sets(t, build("1"), 1)

		header := t.TempDir()
		for _, value := range []int32{5, 6} {
			Write(t, header, fmt.Sprint(value, ".h"), fmt.Sprint("#define VALUE ", value))
			r.sets(t, Got(r.Build(fmt.Sprintf("# include \"%d.h\"\n%s", value, set), cl.Cache(directory), cl.Flags("-I", header))), value)
		}
		r.sets(t, Got(r.Build(set, cl.Cache("/dev/null/cache"), cl.Flags("-DVALUE=7"))), 7)
		if len(entries()) != 2 {
			t.Error(entries())
		}
	})
}

func TestCacheUnderConcurrentUseAndUpgrades(t *testing.T) {
	if !Alone(t) {
		return
	}
	library, directory := mock.Aged(t, PoCL.Path(t), "3.0"), t.TempDir()
	r := open(t, library)
	for generation := range 2 {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { r.sets(t, Got(r.Build(set, cl.Cache(directory), cl.Flags("-DVALUE=8"))), 8) })
		}
		if wg.Wait(); len(Got(os.ReadDir(directory))) != generation+1 {
			t.Errorf("the cache holds %v", Got(os.ReadDir(directory)))
		}
		Check(t, os.Chtimes(library, time.Time{}, time.Unix(1e9, 0)))
	}
}

func TestOnQueriesAndSubDevices(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		k := r.kernel(saxpy, "saxpy")
		if Got(cl.Info[string](r.device.Platform(), loader.CL_PLATFORM_NAME)) != r.device.Platform().Name() || !Got(cl.Info[bool](r.device, loader.CL_DEVICE_AVAILABLE)) ||
			len(Got(cl.Info[[]int](r.device, loader.CL_DEVICE_MAX_WORK_ITEM_SIZES))) != 3 || Got(cl.Info[int](upload[int32](t, r, 1, 2), loader.CL_MEM_SIZE)) != 8 ||
			Got(cl.Info[int](k, loader.CL_KERNEL_WORK_GROUP_SIZE)) != Got(k.MaxWorkGroupSize(r.device)) || Got(cl.Info[uint32](k, loader.CL_KERNEL_NUM_ARGS)) != 3 {
			t.Error("a query has the wrong answer")
		}
		Fails(t, failure(cl.Info[int](r.device, loader.CL_DEVICE_MAX_COMPUTE_UNITS)), nil, "CL_DEVICE_MAX_COMPUTE_UNITS", "cl_uint")
		Fails(t, failure(cl.Info[*int](r.device, loader.CL_DEVICE_PLATFORM)), nil, "cannot hold")

		parts, err := r.device.SplitEqually(1)
		if r.lacks(t, err, "1.2", Rusticl, Oclgrind, NVIDIA) {
			return
		}
		c := Got(cl.NewContext(parts[0], cl.AlsoOn(parts[1])))
		for _, part := range parts {
			Check(t, part.Close())
		}
		sub := rig{c, parts[1], Got(c.NewQueue(parts[1]))}
		sub.sets(t, Got(c.Build(set, cl.Flags("-DVALUE=6"))), 6)
		time.Sleep(100 * time.Millisecond) // a thread of PoCL 3.1 seems to use a sub-device just after its last command
		Check(t, c.Close())
		Fails(t, failure(cl.NewContext(parts[0])), cl.ErrClosed)
	})
}

func TestOldDriverIsSplitByItsExtension(t *testing.T) {
	r, d := openMock(t, mock.ATIStream)
	if Got(r.device.Split(1, 2)); d.Count(api.CreateSubDevicesEXT) != 1 {
		t.Error("clCreateSubDevicesEXT was not called")
	}
}

func TestOnRawHandles(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		x, p := upload[float32](t, r, 1, 2), Got(r.Build(saxpy))
		c := Got(cl.AdoptContext(r.Handle()))
		q, y, k := Got(c.AdoptQueue(r.q.Handle())), Got(cl.AdoptBuffer[float32](c, x.Handle())), Got(c.AdoptKernel(Got(p.Kernel("saxpy")).Handle()))
		Got(c.AdoptProgram(p.Handle()))
		Got(c.AdoptSampler(Got(r.NewSampler()).Handle()))
		filled := Got(x.FillAsync(r.q, 3))
		raw := filled.Handle()
		Check(t, filled.Wait(t.Context()))
		Check(t, q.Launch(k, cl.Grid(2).After(Got(c.AdoptEvent(raw))), float32(1), y, y))
		Check(t, c.Close())
		holds(t, r, x, 6, 6)

		late := Got(r.q.Marker())
		if Check(t, late.Wait(t.Context())); age != "1.0" {
			Check(t, loader.WaitForEvents(1, new(late.Handle())))
		}
		other := Got(cl.NewContext(r.device))
		Fails(t, failure(cl.AdoptBuffer[float32](other, x.Handle())), loader.CL_INVALID_CONTEXT)
		Fails(t, failure(Got(other.NewQueue(r.device)).Marker(late)), loader.CL_INVALID_CONTEXT)
		Fails(t, failure(cl.AdoptBuffer[[3]float32](r.Context, x.Handle())), nil, "no buffer of")
		Fails(t, failure(cl.AdoptImage[float32](r.Context, x.Handle())), nil, "no image")
		Check(t, other.Close())
	})
}
