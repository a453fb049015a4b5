package cl_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/mock"
	. "github.com/cleat-cl/cleat/internal/testenv"
	"github.com/cleat-cl/cleat/loader"
)

type rig struct {
	*cl.Context
	device *cl.Device
	q      *cl.Queue
}

// open makes a context on a library's best device.
func open(t testing.TB, library string) rig {
	Check(t, loader.Open(library))
	device := Got(cl.FindDevice(""))
	c := Got(cl.NewContext(device))
	t.Cleanup(func() { Check(t, c.Close()) })
	return rig{c, device, Got(c.NewQueue(device))}
}

func onEachDriver(t *testing.T, test func(*testing.T, rig)) {
	for _, d := range Drivers() {
		t.Run(d.Platform, func(t *testing.T) { test(t, open(t, d.Path(t))) })
	}
}

func (r rig) kernel(source, name string) *cl.Kernel { return Got(Got(r.Build(source)).Kernel(name)) }

func upload[T any](t testing.TB, r rig, values ...T) *cl.Buffer[T] {
	b := Got(cl.NewBuffer[T](r.Context, len(values)))
	Check(t, b.Write(r.q, values))
	return b
}

func holds[T comparable](t testing.TB, r rig, b *cl.Buffer[T], want ...T) {
	t.Helper()
	got := make([]T, b.Len())
	if Check(t, b.Read(r.q, got)); !slices.Equal(got, want) {
		t.Errorf("the buffer holds %v, want %v", got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
}

const saxpy = "kernel void saxpy(float a, global const float *x, global float *y) { int i = get_global_id(0); y[i] += a * x[i]; }"

func TestSaxpy(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		k, x, y := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1, 2, 3, 4), upload[float32](t, r, 10, 20, 30, 40)
		Check(t, x.Write(r.q, []float32{5}, cl.Offset(3)))
		Check(t, r.q.Launch(k, cl.Grid(4).Local(2), float32(2), x, y))
		Check(t, r.q.Launch(k, cl.Grid(0), float32(2), x, y))
		Check(t, r.q.Finish())
		holds(t, r, y, 12, 24, 36, 50)
	})
}

func TestLaunchFromManyGoroutines(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		k, x := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1)
		var wg sync.WaitGroup
		var sums []*cl.Buffer[float32]
		for range 8 {
			sums = append(sums, upload[float32](t, r, 0))
		}
		for g, y := range sums {
			wg.Go(func() {
				for range 20 {
					Check(t, r.q.Launch(k, cl.Grid(1), float32(g), x, y))
				}
			})
		}
		wg.Wait()
		for g, y := range sums { // Oclgrind cannot run commands on several threads
			holds(t, r, y, float32(20*g))
		}
	})
}

func TestBuildErrorCarriesTheLog(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		_, err := r.Build("kernel void k(global int *p) { *p = undeclared_name; }")
		Fails(t, err, loader.CL_BUILD_PROGRAM_FAILURE, "undeclared_name", r.device.Platform().Name())
		_, err = Got(r.Build("\ufeff" + saxpy + "\r\n")).Kernel("daxpy")
		Fails(t, err, loader.CL_INVALID_KERNEL_NAME, "daxpy")
	})
}

func TestMisuseIsExplained(t *testing.T) {
	r := open(t, mock.New(t, mock.NVIDIA).Path)
	other := open(t, mock.New(t, mock.ATIStream).Path)
	k, x := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1, 2)
	Fails(t, r.q.Launch(k, cl.Grid(2), x, x), loader.CL_INVALID_KERNEL_ARGS, "saxpy", "takes 3 arguments, not 2")
	Fails(t, r.q.Launch(k, cl.Grid(2), 2, x, x), nil, "argument 0", "int32")
	Fails(t, r.q.Launch(k, cl.Grid(2), float32(1), x, upload[float32](t, other, 1)), nil, "argument 2", "NVIDIA CUDA", "ATI Stream")
	Fails(t, r.q.Launch(k, cl.Grid(2).Local(1, 1), float32(1), x, x), loader.CL_INVALID_WORK_DIMENSION)
	Fails(t, r.q.Launch(k, cl.Grid(-1), float32(1), x, x), loader.CL_INVALID_VALUE)
	Fails(t, other.q.Launch(k, cl.Grid(2), float32(1), x, x), nil, "cannot be mixed")
	Fails(t, x.Write(r.q, make([]float32, 3)), loader.CL_INVALID_VALUE, "do not fit")
	Fails(t, x.Read(r.q, make([]float32, 1), cl.Offset(-1)), loader.CL_INVALID_VALUE)
	_, err := cl.NewBuffer[string](r.Context, 1)
	Fails(t, err, nil, "pointer")
	_, err = cl.NewBuffer[float32](r.Context, 1<<62)
	Fails(t, err, loader.CL_INVALID_BUFFER_SIZE)
	_, err = r.NewQueue(other.device)
	Fails(t, err, nil, "device")
}

func TestCloseReleasesEverythingOnce(t *testing.T) {
	d := mock.New(t, mock.Config{})
	r := open(t, d.Path)
	k, x := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1)
	Check(t, errors.Join(x.Close(), x.Close()))
	Fails(t, r.q.Launch(k, cl.Grid(1), float32(1), x, x), cl.ErrClosed, "argument 1")
	Check(t, errors.Join(r.Close(), r.Close(), k.Close()))
	Fails(t, r.q.Finish(), cl.ErrClosed)
	for kind := api.Context; kind <= api.Sampler; kind++ {
		if n := d.Live(kind); n != 0 {
			t.Errorf("%d objects of the kind %s are left", n, kind)
		}
	}
}
