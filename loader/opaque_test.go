package loader_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/timing"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// framework builds a library like Apple's: it exports OpenCL 1.2, and its handles lead nowhere, so following one would crash.
func framework(t *testing.T) string {
	source := string(Got(os.ReadFile("testdata/framework.c")))
	for id, f := range calls.Routed {
		if f.Since == 0 || f.Since > 120 || strings.Contains(source, " "+f.Name+"(") {
			continue
		}
		result := 0
		if f.Returns == api.ReturnsValue {
			result = 0x10000 + 8*int(id)
		}
		source += fmt.Sprintf("word %s(void) { calls++; return %d; }\n", f.Name, result)
	}
	return Library(t, "libframework.so", source)
}

func TestOpaqueHandlesAreNeverFollowed(t *testing.T) {
	if !IsChild() {
		library := "CLEAT_LIBRARY=" + framework(t)
		Alone(t, library)
		path := filepath.Join(t.TempDir(), "t")
		Alone(t, library, "CLEAT_TRACE="+path, timing.CheckVariable+"=1", timing.TimeVariable+"=1")
		r, launches := Got(tracer.Open(path)), 0
		for e, err := r.Next(); err == nil; e, err = r.Next() {
			if e.Function == "clEnqueueNDRangeKernel" && e.Platform().Name == "Opaque" {
				launches++
			}
		}
		if launches != 1 {
			t.Errorf("%d launches were recorded", launches)
		}
		return
	}
	arrived := api.Pointer[int32](Got(ccall.OpenLibrary(os.Getenv("CLEAT_LIBRARY"))).Symbol("calls"))
	for id, f := range calls.Routed {
		if f.Since == 0 {
			continue
		}
		o := calls.MakeObjects(t, "Opaque")
		before := *arrived
		_, err := calls.New(id, func(int) calls.Objects { return o }).Run()
		if f.Since > 120 {
			Fails(t, err, errors.ErrUnsupported, f.Name, "has OpenCL 1.2")
		} else if *arrived == before && (f.Host == api.None || os.Getenv(timing.CheckVariable) == "") { // its sizes are too large for a check
			t.Errorf("%s did not arrive: %v", f.Name, err)
		}
	}
	Fails(t, loader.Finish(0), loader.CL_INVALID_COMMAND_QUEUE, "NULL")
	Fails(t, loader.Open(mock.New(t, mock.Config{}).Path), nil, `cannot share a process with "Opaque"`)
}

func TestOpaqueLibraryComesFirstOrNotAtAll(t *testing.T) {
	d := mock.New(t, mock.Config{})
	Check(t, loader.Open(d.Path))
	t.Setenv("CLEAT_LIBRARY", framework(t))
	Fails(t, loader.Open(), nil, "cannot share a process with")
	t.Setenv("CLEAT_LIBRARY", mock.New(t, mock.Config{}).Path)
	Fails(t, loader.Open(), nil, "not a whole OpenCL library")
}
