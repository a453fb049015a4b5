package cl_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

const saxpy = "kernel void saxpy(float a, global const float *x, global float *y) { int i = get_global_id(0); y[i] += a * x[i]; }"

func TestOnSaxpy(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		k, x, y := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1, 2, 3, 4), upload[float32](t, r, 10, 20, 30, 40)
		Check(t, x.Write(r.q, []float32{5}, cl.Offset(3)))
		Check(t, r.q.Launch(k, cl.Grid(4).Local(2), float32(2), x, y))
		Check(t, r.q.Launch(k, cl.Grid(0), float32(2), x, y))
		Check(t, r.q.Finish())
		holds(t, r, y, 12, 24, 36, 50)
	})
}

func TestOnLaunchFromManyGoroutines(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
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

func TestOnBuildErrorCarriesTheLog(t *testing.T) {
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
	r, _ := openMock(t, mock.Config{})
	k, x := r.kernel(saxpy, "saxpy"), upload[float32](t, r, 1)
	Check(t, errors.Join(x.Close(), x.Close()))
	Fails(t, r.q.Launch(k, cl.Grid(1), float32(1), x, x), cl.ErrClosed, "argument 1")
	Check(t, errors.Join(r.Close(), r.Close(), k.Close()))
	Fails(t, r.q.Finish(), cl.ErrClosed)
}

func TestOnEveryKindOfArgument(t *testing.T) {
	type particle struct {
		Position [2]float32
		Charge   int32
		Mass     float32
	}
	onEachDriver(t, func(t *testing.T, r rig) {
		k := r.kernel(`typedef struct { float2 position; int charge; float mass; } particle;
			kernel void every(global float *out, char a, ushort b, int c, ulong d, float e, float4 v, int3 w, float2 z, particle p,
					local int *scratch, global int *none, constant float4 *table) {
				scratch[get_local_id(0)] = 5;
				barrier(CLK_LOCAL_MEM_FENCE);
				float got[] = {a, b, c, d >> 40, e, v.w, w.z, z.y, p.position.y, p.charge, scratch[1], none == 0, table[0].z};
				for (int i = 0; i < 13; i++) out[i] = got[i];
			}`, "every")
		out, table := upload(t, r, make([]float32, 13)...), upload[float32](t, r, 0, 0, 13, 0)
		for _, none := range []any{nil, (*cl.Buffer[int32])(nil)} {
			Check(t, r.q.Launch(k, cl.Grid(2).Local(2), out, int8(-1), uint16(2), int32(-3), uint64(4<<40), float32(5), [4]float32{3: 6}, [3]int32{2: 7},
				complex64(8i), particle{Position: [2]float32{1: 9}, Charge: 10}, cl.Local[int32](2), none, table))
			holds(t, r, out, -1, 2, -3, 4, 5, 6, 7, 8, 9, 10, 5, 1, 13)
		}
	})
}

func TestOnWrongArguments(t *testing.T) {
	type wrapped struct{ *cl.Buffer[float32] }
	onEachDriver(t, func(t *testing.T, r rig) {
		k := r.kernel("kernel void k(float scale, global float4 *data, local int *scratch, int2 pair) { data[0] = scale; scratch[0] = pair.x; }", "k")
		data := upload[float32](t, r, 1, 2, 3, 4)
		try := func(i int, arg any, parts ...string) {
			t.Helper()
			args := []any{float32(1), data, cl.Local[int32](1), [2]int32{}}
			Check(t, r.q.Launch(k, cl.Grid(1), args...))
			args[i] = arg
			Fails(t, r.q.Launch(k, cl.Grid(1), args...), nil, append(parts, `launching "k"`, fmt.Sprint("argument ", i))...)
		}
		try(0, 1, "use int32 or int64")
		try(0, true, "uint8")
		try(1, []float32{1}, "put the data in a Buffer")
		try(1, &wrapped{data}, "pointer")
		try(3, struct{ Name string }{}, "field Name")
		try(2, cl.Local[int32](1<<61), "impossible in local memory")
		try(1, new(cl.Buffer[float32]), "not made by this package")
		if age != "" && age < "1.2" {
			try(0, 1.0, "CL_INVALID_ARG_SIZE")
			return
		}
		try(0, 1.0, "(float scale)", "float64", "pass float32")
		try(0, int32(1), "pass float32")
		try(0, nil, "pass float32")
		try(1, int64(1), "(float4* data)", "*cl.Buffer")
		try(1, upload[int32](t, r, 1, 2, 3, 4), "[4]float32")
		try(2, data, "cl.Local")
		try(3, [4]int16{}, "[2]int32")
		Check(t, r.q.Launch(k, cl.Grid(1), float32(1), Got(cl.View[[4]float32](data)), cl.Local[int32](1), [2]uint32{}))
	})
}

func TestWorkGroupMistakesHaveTheirNumbers(t *testing.T) {
	r := openShared(t, PoCL.Path(t))
	p := Got(r.Build("kernel void free_size() {} __attribute__((reqd_work_group_size(16, 4, 1))) kernel void fixed() {}"))
	free, fixed, most := Got(p.Kernel("free_size")), Got(p.Kernel("fixed")), r.device.MaxWorkGroupSize()
	for _, c := range []struct {
		k     *cl.Kernel
		grid  cl.Range
		rule  string
		parts []any
	}{
		{free, cl.Grid(1000).Local(48), "group-uneven", []any{1000, 48, "40 or 50", 1008}},
		{free, cl.Grid(64, 100).Local(8, 8), "group-uneven", []any{100, "dimension 1"}},
		{free, cl.Grid(2 * most).Local(2 * most), "group-too-big", []any{2 * most, most}},
		{free, cl.Grid(most, 4).Local(most, 4), "group-too-big", []any{4 * most, most}},
		{fixed, cl.Grid(64, 64).Local(8, 8), "group-required", []any{"(16, 4, 1)"}},
		{free, cl.Grid(8, 8).Local(8, 0), "group-zero", []any{"0 in dimension 1"}},
	} {
		err := r.q.Launch(c.k, c.grid)
		if refusal, ok := errors.AsType[*loader.Error](err); !ok || refusal.Rule != c.rule {
			t.Errorf("want the rule %s in: %v", c.rule, err)
			continue
		}
		for _, part := range c.parts {
			Contains(t, err.Error(), c.k.Name(), fmt.Sprint(part))
		}
	}
	Fails(t, r.q.Launch(free, cl.Grid(8).Local(0)), loader.CL_INVALID_VALUE)
	Fails(t, r.q.Launch(free, cl.Grid(1000).Local(48)), loader.CL_INVALID_WORK_GROUP_SIZE)
}

func TestOnLocalArgumentsThatAreTooLargeTogether(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r rig) {
		k := r.kernel(`kernel void k(global int *out, local char *a, local char *b) {
			local volatile int own[1024];
			own[*out] = a[0] = b[0] = 1;
			barrier(CLK_LOCAL_MEM_FENCE);
			*out = own[0] + a[0] + b[0] - 3;
		}`, "k")
		declared := new(uint64) // rusticl and newer PoCLs report none
		Check(t, loader.GetKernelWorkGroupInfo(k.Handle(), r.device.Handle(), loader.CL_KERNEL_LOCAL_MEM_SIZE, 8, unsafe.Pointer(declared), nil))
		out, limit := upload[int32](t, r, 0), r.device.LocalMemory()
		launch := func(k *cl.Kernel, a, b int) error {
			return r.q.Launch(k, cl.Grid(1), out, cl.Local[byte](a), cl.Local[byte](b))
		}
		for range 2 {
			Check(t, launch(k, limit/4, limit/4))
			Fails(t, launch(k, limit, limit-8), loader.CL_OUT_OF_RESOURCES, "[local-memory]", fmt.Sprint(limit), fmt.Sprint(limit-8, " for argument 2"))
			Fails(t, launch(k, limit, limit-8), loader.CL_OUT_OF_RESOURCES)
		}
		if *declared > 0 {
			Fails(t, launch(k, limit/2, limit/2), loader.CL_OUT_OF_RESOURCES, "for the kernel itself")
		}
		Check(t, launch(Got(r.AdoptKernel(k.Handle())), limit/2, limit/4))
		holds(t, r, out, 0)
	})
}

func TestOnGridOffset(t *testing.T) {
	onEachDevice(t, func(t *testing.T, r rig) {
		x := upload[float32](t, r, 1, 2, 3)
		if !r.lacks(t, r.q.Launch(r.kernel(saxpy, "saxpy"), cl.Grid(2).Offset(1), float32(1), x, x), "1.1") {
			holds(t, r, x, 1, 4, 6)
		}
	})
}

func TestLaunchDoesNotAllocate(t *testing.T) {
	r, d := openMock(t, mock.Config{})
	k, x, n := r.kernel("kernel void k(global float *x, local float *y, int n, float a) {}", "k"), upload[float32](t, r, 1), 1000
	allocations := testing.AllocsPerRun(1000, func() {
		n++
		Check(t, r.q.Launch(k, cl.Grid(n, 2).Local(1, 1), x, cl.Local[float32](1+n%100), int32(n), float32(n)))
	})
	if allocations != 0 && ccall.Path == "trampoline" || d.Count(api.SetKernelArg) != 4004 {
		t.Errorf("%v allocations, and %d arguments", allocations, d.Count(api.SetKernelArg))
	}
}

func TestFaultListsTheLaunchesSinceTheLastGoodWait(t *testing.T) {
	r, _ := openMock(t, mock.NVIDIA)
	p := Got(r.Build("kernel void early() {} kernel void good() {} kernel void fault() {}"))
	Check(t, r.q.Launch(Got(p.Kernel("early")), cl.Grid(1)))
	Check(t, r.q.Finish())
	good, x := Got(p.Kernel("good")), upload[float32](t, r, 1)
	for range 3 {
		Check(t, r.q.Launch(good, cl.Grid(4, 2)))
	}
	Check(t, r.q.Launch(Got(p.Kernel("fault")), cl.Grid(1<<20)))
	for _, err := range []error{r.q.Finish(), x.Read(r.q, make([]float32, 1)), r.q.Launch(good, cl.Grid(1)), failure(cl.NewBuffer[int32](r.Context, 1))} {
		Fails(t, err, cl.ErrDeviceLost, `last good wait: "good" on [4 2] (3 times), "fault" on [1048576].`, "watchdog", "CLEAT_DEVICE=0:1")
	}
	Fails(t, r.q.Finish(), loader.CL_INVALID_COMMAND_QUEUE)
}

func TestSuccessfulWaitWithdrawsAFault(t *testing.T) {
	r, d := openMock(t, mock.Config{})
	k, x, into := r.kernel("kernel void k() {}", "k"), upload[float32](t, r, 1), make([]float32, 1)
	failingRead := func() error {
		d.Do(api.EnqueueReadBuffer, mock.Action(api.CL_OUT_OF_RESOURCES))
		defer d.Do(api.EnqueueReadBuffer, mock.Work)
		return x.Read(r.q, into)
	}
	for name, wait := range map[string]func() error{
		"Finish": r.q.Finish,
		"Read":   func() error { return x.Read(r.q, into) },
		"Wait":   func() error { return Got(r.q.Marker()).Wait(t.Context()) },
	} {
		Check(t, r.q.Launch(k, cl.Grid(1)))
		Fails(t, failingRead(), cl.ErrDeviceLost, "unless a later wait succeeds", "may have failed")
		d.Do(api.EnqueueNDRangeKernel, mock.Action(api.CL_INVALID_KERNEL_ARGS))
		if err := r.q.Launch(k, cl.Grid(1)); errors.Is(err, cl.ErrDeviceLost) {
			t.Errorf("a mistake is blamed on the device: %v", err)
		}
		d.Do(api.EnqueueNDRangeKernel, mock.Work)
		Check(t, wait())
		if err := failingRead(); !errors.Is(err, loader.CL_OUT_OF_RESOURCES) || errors.Is(err, cl.ErrDeviceLost) {
			t.Errorf("after %s: %v", name, err)
		}
	}
}

func TestRefusedLaunchIsNoFault(t *testing.T) {
	r, d := openMock(t, mock.NVIDIA)
	k := r.kernel("kernel void k() {}", "k")
	Check(t, r.q.Launch(k, cl.Grid(1)))
	d.Do(api.EnqueueNDRangeKernel, mock.Action(api.CL_OUT_OF_RESOURCES))
	if err := r.q.Launch(k, cl.Grid(1)); !errors.Is(err, loader.CL_OUT_OF_RESOURCES) || errors.Is(err, cl.ErrDeviceLost) {
		t.Error(err)
	}
}

// A fault ends OpenCL for the whole process, and on a CPU ends the process.
func TestFaultOnNVIDIA(t *testing.T) {
	if Drivers()[0] != NVIDIA {
		t.Skip("this machine has no NVIDIA GPU")
	}
	if Alone(t) {
		r := open(t, NVIDIA.Path(t))
		x, good := upload[float32](t, r, 1), r.kernel(saxpy, "saxpy")
		wild := r.kernel("kernel void wild(global float *x) { x[(ulong)get_global_id(0) << 30] = 1; }", "wild")
		Check(t, r.q.Launch(good, cl.Grid(1), float32(1), x, x))
		done := Got(r.q.LaunchAsync(wild, cl.Grid(4096), x))
		for _, err := range []error{done.Wait(t.Context()), r.q.Finish(), x.Read(r.q, make([]float32, 1))} {
			Fails(t, err, cl.ErrDeviceLost, `"saxpy" on [1], "wild" on [4096]`)
		}
		Fails(t, failure(cl.NewContext(r.device)), cl.ErrDeviceLost)
		t.Log(r.Close())
	}
}
