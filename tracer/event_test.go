package tracer_test

import (
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/tracer"
)

func TestCopyKeepsItsObjectsWhenTheirHandlesAreReused(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU, synthetic.DiscreteGPU)
	kernel := p.Kernel("first")
	p.Launch(kernel, 1)
	p.Do(api.ReleaseKernel, kernel)
	p.Do(api.ReleaseCommandQueue, p.Queue)
	p.Reuse(kernel, api.CreateKernel, 0, p.Text("second"))
	p.Reuse(p.Queue, api.CreateCommandQueue, p.Context, 2)
	p.Launch(kernel, 2)

	r := Got(tracer.Open(p.Close()))
	defer func() { Check(t, r.Close()) }()
	var copies []*tracer.Event
	for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
		if Check(t, err); e.Launches() {
			copies = append(copies, new(tracer.Event))
			e.CopyTo(copies[len(copies)-1])
		}
	}
	var got []string
	for _, e := range copies {
		got = append(got, e.Kernel()+" on "+e.Device().Name+" "+e.Arg("global_work_size").String())
	}
	if want := []string{"first on Card [1]", "second on Large card [2]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
