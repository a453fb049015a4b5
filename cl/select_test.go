package cl_test

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

func TestSelectors(t *testing.T) {
	Check(t, loader.Open(mock.New(t, mock.ATIStream).Path, mock.New(t, mock.NVIDIA).Path))
	const g, c = "GeForce GTX 480;", "Intel Core i7;"
	names := func(selector string) (list string) {
		for _, d := range Got(cl.Devices(selector)) {
			list += d.Name() + ";"
		}
		return list
	}
	for selector, want := range map[string]string{"": g + g + c, " GPU\r\n": g + g, "cpu": c, "nVidia": g + g, "1:0": c, "0:1": g, "core i7": c, "atiocl": c} {
		if got := names(selector); got != want {
			t.Errorf("%q selects %s, want %s", selector, got, want)
		}
	}
	_, err := cl.FindDevice("radeon")
	Fails(t, err, cl.ErrNoDevice, `"radeon"`, `0:1 is the GPU "GeForce GTX 480 (NVIDIA CUDA)"`)
	if t.Setenv("CLEAT_DEVICE", "cpu"); names("") != c || names("gpu") != g+g {
		t.Error("CLEAT_DEVICE should stand in for the empty selector alone")
	}
}

func TestCustomDevicesAreListed(t *testing.T) {
	Check(t, loader.Open(mock.New(t, mock.Config{Version: "OpenCL 1.2", Devices: 2, Quirks: mock.CustomDeviceNotInAll}).Path))
	devices := Got(cl.Devices("all"))
	if len(devices) != 2 || devices[1].Type() != cl.Custom || Got(cl.FindDevice("0:1")).Handle() != devices[1].Handle() {
		t.Errorf("got %v", devices)
	}
	Check(t, Got(cl.NewContext(Got(cl.FindDevice("custom")))).Close())
}

func TestFailureToListDevicesIsReported(t *testing.T) {
	d := mock.New(t, mock.Config{})
	Check(t, loader.Open(d.Path))
	d.Do(api.GetDeviceIDs, mock.Action(api.CL_OUT_OF_HOST_MEMORY))
	Fails(t, failure(cl.Platforms()[0].Devices()), loader.CL_OUT_OF_HOST_MEMORY, "clGetDeviceIDs", `"Mock"`)
}

// Old drivers and empty platforms make this package try calls, and fall back on others.
func TestProbingLeavesNoErrorInATrace(t *testing.T) {
	if IsChild() {
		for _, device := range Got(cl.Devices("all")) {
			c := Got(cl.NewContext(device))
			r := rig{c, device, Got(c.NewQueue(device))}
			x := upload[float32](t, r, 1)
			Check(t, r.q.Launch(r.kernel(saxpy, "saxpy"), cl.Grid(1), float32(1), x, x))
			Check(t, errors.Join(x.Fill(r.q, 2), r.q.Barrier()))
			marker := Got(r.q.Marker())
			<-Got(c.AdoptEvent(marker.Handle())).Done()
			Fails(t, failure(cl.NewShared[int32](c, 1)), errors.ErrUnsupported)
			Check(t, c.Close())
		}
		return
	}
	path := filepath.Join(t.TempDir(), "trace")
	var drivers []string
	for _, config := range []mock.Config{mock.NVIDIA, mock.ATIStream, mock.Modern, {Name: "Empty", Quirks: mock.NoDevices}} {
		drivers = append(drivers, mock.New(t, config).Path)
	}
	Alone(t, append(Only(t, drivers...), "CLEAT_TRACE="+path)...)
	r, launches := Got(tracer.Open(path)), 0
	for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
		if Check(t, err); e.Status != 0 {
			t.Errorf("%s failed with %v on %s", e.Function, e.Status, e.Platform().Name)
		} else if e.Function == "clEnqueueNDRangeKernel" {
			launches++
		}
	}
	if Check(t, r.Close()); launches != 4 {
		t.Errorf("the trace has %d launches", launches)
	}
}

func TestNoneOpensNoDriver(t *testing.T) {
	if IsChild() {
		_, err := cl.FindDevice("gpu")
		Fails(t, err, cl.ErrNoDevice, "CLEAT_DEVICE=none")
		return
	}
	d := mock.New(t, mock.Config{})
	if Alone(t, append(Only(t, d.Path), "CLEAT_DEVICE=none")...); d.Loaded() {
		t.Error("the driver was loaded")
	}
}
