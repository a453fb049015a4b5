package shim_test

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/shim"
	"github.com/cleat-cl/cleat/internal/launch"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// The shim is a layer here, with the driver's own table below it.
func TestShimCarriesEverySlot(t *testing.T) {
	if !IsChild() {
		path := filepath.Join(t.TempDir(), "t")
		Alone(t, "CLEAT_TRACE="+path)
		r, seen := Got(tracer.Open(path)), map[string]bool{}
		for e, err := r.Next(); err == nil; e, err = r.Next() {
			if e.Site() != nil && (e.Status == api.CL_OUT_OF_HOST_MEMORY || strings.Contains(e.Function, "clSVM") || strings.Contains(e.Function, "Address")) {
				seen[e.Function] = true
			}
		}
		if local := 3; len(seen) != api.NumSlots-local {
			t.Errorf("%d functions were recorded", len(seen))
		}
		return
	}
	d := mock.New(t, mock.Config{Name: "Classic", Extensions: mock.AllExtensions()})
	Check(t, loader.Open(d.Path))
	o := calls.MakeObjects(t, d.Name)
	layer := Got(ccall.OpenLibrary(Write(t, t.TempDir(), "layer.so", string(Got(launch.Library(runtime.GOARCH, &shim.Configuration{Attach: shim.Layer}))))))
	var slots, table uintptr
	ccall.Call(layer.Symbol("clInitLayer"), api.NumSlots, api.Word(o[api.Platform], 0), uintptr(unsafe.Pointer(&slots)), uintptr(unsafe.Pointer(&table)))
	for id, f := range calls.Routed {
		if id >= api.NumSlots {
			break
		}
		c := calls.New(id, func(int) calls.Objects { return o })
		d.Expect(id, &c.Raw, c.Compared, api.CL_OUT_OF_HOST_MEMORY, 0x1230)
		frame := ccall.Frame{Target: api.Word(table, uintptr(id)), Args: c.Raw}
		for set := f.Narrow; set != 0; set = set.Rest() {
			frame.Args[set.First()] |= 0xbad << 40 // C leaves the upper halves undefined
		}
		if id == api.GetExtensionFunctionAddressForPlatform {
			frame.Args[1] = ccall.NewString("clOther").Address()
		}
		status := frame.Value(int(f.Errcode))
		if f.Returns == api.ReturnsStatus {
			status = api.Status(frame.Result)
		}
		if (f.Returns == api.ReturnsStatus || f.Errcode != api.None) && status != api.CL_OUT_OF_HOST_MEMORY || f.Returns == api.ReturnsValue && frame.Result != 0x1230 {
			t.Errorf("%s gave %#x and %v", f.Name, frame.Result, status)
		}
		runtime.KeepAlive(c)
	}
}
