package icd_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func TestLayersWrapCallsInOrder(t *testing.T) {
	if IsChild() {
		Fails(t, loader.Drivers().Err(), nil, "from OPENCL_LAYERS", "not an OpenCL layer")
		Check(t, loader.Flush(calls.MakeObjects(t, "Mock").Queue()))
		return
	}
	source := string(Got(os.ReadFile("testdata/layer.c")))
	layer := func(name string) string { return Library(t, "liblayer.so", source, `-DNAME="`+name+`"`) }
	d := mock.New(t, mock.Config{})
	variables := append(Only(t, d.Path), "OPENCL_LAYERS="+layer("middle")+":libm.so.6:"+layer("outer"),
		"OPENCL_LAYER_PATH="+filepath.Dir(Write(t, t.TempDir(), "a.lay", layer("inner")+"\r\n")), "OCL_ICD_DEBUG=1")
	Contains(t, Must(t, Child(t, variables...)).Stderr, "outer sees 1\nmiddle sees 1\ninner sees 1\n", `platform 0 is "Mock"`)
	if d.Count(api.Flush) != 1 {
		t.Errorf("the driver was flushed %d times", d.Count(api.Flush))
	}
}
