package dispatch_test

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// memory returns the address of words that the garbage collector does not move or free.
func memory(words ...uintptr) uintptr {
	block := bare.New[[api.NumSlots]uintptr]()
	copy(block[:], words)
	return uintptr(unsafe.Pointer(block))
}

// build makes a platform whose driver answers queries with texts, and has rubbish in every slot that it does not mean.
func build(t *testing.T, texts map[uintptr]string) *dispatch.Platform {
	var slots dispatch.Table
	for id := range slots {
		slots[id] = 1000 + uintptr(id)
	}
	ask := &dispatch.Asker{Buffer: make([]byte, 4096), Call: func(target uintptr, args *api.Args) uintptr {
		status := api.CL_DEVICE_NOT_FOUND
		switch api.ID(target - 1000) {
		case api.GetPlatformInfo:
			status = dispatch.Answer(texts[args[1]]+"\x00", args[2], args[3], args[4])
		case api.GetExtensionFunctionAddress, api.GetExtensionFunctionAddressForPlatform:
			return 0
		}
		return uintptr(status)
	}}
	p := new(dispatch.Platform)
	if fault, status := p.Build(ask, &dispatch.Driver{ID: 1}, memory(memory(slots[:]...))); fault != "" {
		t.Fatal(fault, status)
	}
	return p
}

func TestSlotsAreCopiedOnlyWhereVersionOrExtensionsCoverThem(t *testing.T) {
	for _, c := range []struct {
		version, extensions string
		has, lacks          api.ID
	}{
		{"OpenCL 1.0 old", "", api.EnqueueBarrier, api.CreateFromGLBuffer},
		{"OpenCL 1.0 old", " cl_khr_icd\tcl_khr_gl_sharing ", api.CreateFromGLBuffer, api.CreateSubBuffer},
		{"OpenCL 1.1", "cl_khr_gl_sharing_more", api.CreateSubBuffer, api.CreateFromGLBuffer},
		{"OpenCL 2.0", "", api.SVMAlloc, api.CloneKernel},
		{"OpenCL 9.9 future", "", api.CreateBufferWithProperties, api.CreateFromD3D10BufferKHR},
		{"version 3", "", api.Finish, api.CreateSubBuffer},
	} {
		p := build(t, map[uintptr]string{api.CL_PLATFORM_VERSION: c.version, api.CL_PLATFORM_EXTENSIONS: c.extensions})
		if p.Entries[c.has] != 1000+uintptr(c.has) || p.Entries[c.lacks] != 0 {
			t.Errorf("%q with %q should have %s and lack %s", c.version, c.extensions, api.Funcs[c.has].Name, api.Funcs[c.lacks].Name)
		}
	}
}

func TestRegistryFindsOwnersAndKnowsWhenItCannotTell(t *testing.T) {
	var r dispatch.Registry
	alone, first := &dispatch.Platform{Table: memory(), Driver: 1}, &dispatch.Platform{Table: memory(), Driver: 2, ICD2: true, Data: 10}
	second := &dispatch.Platform{Table: first.Table, Driver: 2, ICD2: true, Data: 20}
	if r.Add(alone); r.Mixed() {
		t.Error("one driver counts as mixed")
	}
	r.Add(first)
	r.Add(second)
	if p, certain := r.Owner(memory(alone.Table)); p != alone || !certain || r.Sole(alone.Table) != alone || !r.Mixed() {
		t.Error("the platform with a table of its own was not found")
	}
	object := memory(second.Table, second.Data)
	if p, certain := r.Owner(object); p != first || certain || r.Sole(second.Table) != nil || r.Exact(nil, p, api.Mem, object) != second {
		t.Error("the platforms that share a table were not told apart")
	}
	for _, rubbish := range []uintptr{0, 8, object + 1, memory(memory()), memory(1)} {
		if p, _ := r.Owner(rubbish); p != nil || r.Sole(dispatch.TableOf(rubbish)) != nil {
			t.Errorf("%#x has an owner", rubbish)
		}
	}
	for r.Add(&dispatch.Platform{Table: alone.Table}) {
	}
	if r.Len() != dispatch.MaxPlatforms {
		t.Errorf("the registry is full with %d platforms", r.Len())
	}
}

func TestListKeepsToItsRoom(t *testing.T) {
	platforms := []*dispatch.Platform{{Handle: 11}, {Handle: 22}, {Handle: 33}}
	list, count := memory(), memory()
	if status := dispatch.List(platforms, &api.Args{2, list, count}); status != api.CL_SUCCESS || *api.Pointer[[3]uintptr](list) != [3]uintptr{11, 22, 0} || api.Word(count, 0) != 3 {
		t.Errorf("got %v, and %v of %d", status, *api.Pointer[[3]uintptr](list), api.Word(count, 0))
	}
	if dispatch.List(platforms, &api.Args{0, list}) != api.CL_INVALID_VALUE || dispatch.List(platforms, &api.Args{1}) != api.CL_INVALID_VALUE {
		t.Error("a call with no room for an answer has succeeded")
	}
	if status := dispatch.List(nil, &api.Args{0, 0, count}); status != api.CL_PLATFORM_NOT_FOUND_KHR || api.Word(count, 0) != 0 {
		t.Errorf("without platforms, got %v and the count %d", status, api.Word(count, 0))
	}
}

func TestPlatformsWithGPUsComeFirstAndEmptyOnesLast(t *testing.T) {
	want := []dispatch.Key{
		{Name: "Zed", HasDevice: true, HasGPU: true},
		{Name: "abacus", Version: "OpenCL 3.0", HasDevice: true},
		{Name: "Abacus", Version: "OpenCL 1.2", HasDevice: true},
		{Name: "Bead", HasDevice: true},
		{Name: "Aardvark"},
	}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, dispatch.Key.Compare); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
