package icd_test

import (
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/icd"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func layer(t *testing.T, name string, flags ...string) string {
	return Compile(t, "liblayer.so", append(flags, "-shared", "-fPIC", "testdata/layer.c", `-DNAME="`+name+`"`)...)
}

func TestLayersAreClosedOutermostFirst(t *testing.T) {
	if IsChild() {
		queue := calls.MakeObjects(t, "Mock").Queue()
		Check(t, loader.Flush(queue))
		Fails(t, icd.CloseLayers(), loader.CL_INVALID_VALUE, "clDeinitLayer", "liblayer.so")
		Check(t, icd.CloseLayers())
		Check(t, loader.Flush(queue))
		return
	}
	d := mock.New(t, mock.Config{})
	layers := "OPENCL_LAYERS=" + layer(t, "inner", "-DDEINIT=0") + ":" + layer(t, "middle") + ":" + layer(t, "outer", "-DDEINIT=CL_INVALID_VALUE")
	const want = "outer sees 1\nmiddle sees 1\ninner sees 1\nouter ends, new style 1, and sees 1\ninner ends, new style 1, and sees 1\n"
	if r := Must(t, Child(t, append(Only(t, d.Path), layers)...)); r.Stderr != want || d.Count(api.Flush) != 2 {
		t.Errorf("after %d flushes: %s", d.Count(api.Flush), r)
	}
}

func TestLayersWrapCallsInOrder(t *testing.T) {
	if IsChild() {
		Fails(t, loader.Drivers().Err(), nil, "from OPENCL_LAYERS", "not an OpenCL layer")
		Check(t, loader.Flush(calls.MakeObjects(t, "Mock").Queue()))
		return
	}
	d := mock.New(t, mock.Config{})
	variables := append(Only(t, d.Path), "OPENCL_LAYERS="+layer(t, "middle")+":libm.so.6:"+layer(t, "outer"),
		"OPENCL_LAYER_PATH="+filepath.Dir(Write(t, t.TempDir(), "a.lay", layer(t, "inner")+"\r\n")), "OCL_ICD_DEBUG=1")
	Contains(t, Must(t, Child(t, variables...)).Stderr, "outer sees 1\nmiddle sees 1\ninner sees 1\n", `platform 0 is "Mock"`)
	if d.Count(api.Flush) != 1 {
		t.Errorf("the driver was flushed %d times", d.Count(api.Flush))
	}
}
