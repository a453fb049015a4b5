package bench

import (
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	"github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func TestSlowImagePathIsPointedOut(t *testing.T) {
	r := &Result{Transfers: []Transfer{
		{"buffer", "write", "ordinary", 4096, 0.001}, {"buffer", "write", "ordinary", 16 << 20, 1.2}, {"buffer", "write", "pinned", 16 << 20, 2.5},
		{"image", "write", "ordinary", 1 << 20, 0.02}, {"image", "write", "ordinary", 16 << 20, 0.02}, {"buffer", "copy", "device", 16 << 20, 90},
	}}
	if r.findSlowPaths(); len(r.Findings) != 1 {
		t.Fatal(r.Findings)
	}
	testenv.Contains(t, r.Findings[0].Message, "image write, ordinary reaches 0.02 GB/s", "125 times less than buffer write, pinned")
}

func TestEveryPathOnRealDrivers(t *testing.T) {
	if !testenv.Alone(t, testenv.Only(t, testenv.Libraries(t)...)...) {
		return
	}
	minimumTime = 0
	for _, d := range testenv.Drivers() {
		var table string
		r := testenv.Got(Measure(testenv.Got(cl.FindDevice(d.Platform)), 1<<20, func(line string) { table += line }))
		if r.Platform != d.Platform || len(r.Transfers) != 2*9*3 || r.Transfers[53].Rate <= 0 || r.Launch.RoundTrip <= 0 {
			t.Errorf("got %+v", r)
		}
		testenv.Contains(t, table, "1.00 MiB", "image read, mapped", "launch: ")
	}
}

func TestLostDataIsAnError(t *testing.T) {
	d := mock.New(t, mock.ATIStream)
	testenv.Check(t, loader.Open(d.Path))
	d.Expect(api.EnqueueReadBuffer, &api.Args{}, 0, api.CL_SUCCESS, 0) // the read succeeds without copying
	_, err := Measure(testenv.Got(cl.FindDevice("")), SmallestSize, func(string) {})
	testenv.Fails(t, err, nil, "buffer write, ordinary", "came back changed")
}
