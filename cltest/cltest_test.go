package cltest_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/cltest"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func open(t testing.TB, options ...cltest.Option) (*cltest.Device, *cl.Context, *cl.Queue) {
	d := cltest.NewDevice(t, options...)
	c := Got(cl.NewContext(d.Device()))
	t.Cleanup(func() { Check(t, c.Close()) })
	return d, c, Got(c.NewQueue(d.Device()))
}

// complaints stands for a test that is meant to fail.
type complaints struct {
	testing.TB
	text *string
}

func (c complaints) Errorf(format string, args ...any) { *c.text += fmt.Sprintf(format, args...) }

// More tests than there can be platforms, each with a fault at another call.
func TestDevicesAreIndependentAndReused(t *testing.T) {
	for i := range 300 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			d, c, q := open(t)
			b := Got(cl.NewBufferFrom(c, []int32{int32(i)}))
			d.Fail("clEnqueueReadBuffer", 1+i%3, loader.CL_OUT_OF_RESOURCES)
			for call := range 4 {
				got := []int32{-1}
				if err := b.Read(q, got); errors.Is(err, loader.CL_OUT_OF_RESOURCES) != (call == i%3) || (got[0] == int32(i)) != (err == nil) {
					t.Errorf("call %d gives %v and %v", call+1, got, err)
				}
			}
		})
	}
}

func TestNoDriverIsOpened(t *testing.T) {
	if !Alone(t) {
		return
	}
	d, _, q := open(t)
	d.Lose()
	Fails(t, q.Finish(), cl.ErrDeviceLost)
	if maps, _ := os.ReadFile("/proc/self/maps"); strings.Contains(string(maps), "pocl") {
		t.Error("PoCL is loaded")
	}
}

func TestLeaksFailTheTestWithTheirPlace(t *testing.T) {
	var text string
	t.Run("leaking", func(t *testing.T) {
		c := Got(cl.NewContext(cltest.NewDevice(complaints{t, &text}).Device()))
		for range 2 {
			Got(cl.NewBuffer[byte](c, 1))
		}
	})
	Contains(t, text, "1 context, from clCreateContext at cltest_test.go:", "2 memory objects, from clCreateBuffer at cltest_test.go:")
}

func TestKernelsAreGoFunctions(t *testing.T) {
	var text string
	d, c, q := open(complaints{t, &text})
	k := Got(Got(c.Build("typedef struct { int a; float b; } S; kernel void k(global S *all, S one, local int *room, global int *none) {}")).Kernel("k"))
	type s struct {
		A int32
		B float32
	}
	b := Got(cl.NewBuffer[s](c, 2))
	launch := func(items int) error {
		done, err := q.LaunchAsync(k, cl.Grid(items), b, s{1, 2}, cl.Local[int32](5), nil)
		if err != nil {
			return err
		}
		return done.Wait(t.Context())
	}
	Fails(t, launch(2), loader.CL_INVALID_OPERATION, `no Go function stands for the kernel "k"`, "Device.Kernel")
	d.Kernel("k", func(cltest.Grid, []s, int32, []int32, []int32) {})
	Fails(t, launch(2), loader.CL_INVALID_OPERATION, "takes int32 for S one", "a value of 8 bytes")
	d.Kernel("k", func(grid cltest.Grid, all []s, one s, room, none []int32) {
		for i := range grid.Global[0] {
			all[i] = s{one.A + int32(10*len(room)+len(none)), one.B}
		}
	})
	got := make([]s, 2)
	if Check(t, errors.Join(launch(2), b.Read(q, got))); !slices.Equal(got, []s{{51, 2}, {51, 2}}) {
		t.Error(got)
	}
	Fails(t, launch(3), loader.CL_OUT_OF_RESOURCES)
	Contains(t, text, `the kernel "k" panics`, "index out of range")
	_, err := c.Build("kernel void k() {\n int = 1;\n}")
	Fails(t, err, loader.CL_BUILD_PROGRAM_FAILURE, "source:2")
}

func TestHeldCommandKeepsBackOnlyWhatFollowsIt(t *testing.T) {
	d, c, _ := open(t)
	q, b := Got(c.NewQueue(d.Device(), cl.OutOfOrder())), Got(cl.NewBuffer[byte](c, 2))
	release := d.Hold("clEnqueueWriteBuffer", 1)
	held := Got(b.WriteAsync(q, []byte{1}))
	behind := Got(q.Marker(held))
	Check(t, b.Write(q, []byte{2}, cl.Offset(1)))
	select {
	case <-behind.Done():
		t.Error("it has run")
	default:
	}
	release()
	Check(t, behind.Wait(t.Context()))
}

func TestMemoryCanRunOutAndComeBack(t *testing.T) {
	d, c, _ := open(t)
	b := Got(cl.NewBuffer[byte](c, 100))
	d.SetFreeMemory(0)
	_, err := cl.NewImage[uint8](c, cl.Gray8, cl.Shape2D(10, 10))
	Fails(t, err, loader.CL_MEM_OBJECT_ALLOCATION_FAILURE)
	Check(t, b.Close())
	if Got(cl.NewImage[uint8](c, cl.Gray8, cl.Shape2D(10, 10))); d.Calls("clCreateImage") != 2 {
		t.Error(d.Calls("clCreateImage"))
	}
}

// refusals makes calls that package cl would not let through.
func refusals(t *testing.T, c *cl.Context, q *cl.Queue) (statuses []loader.Status) {
	queue, data := q.Handle(), unsafe.Pointer(new([4096]byte))
	b, closed := Got(cl.NewBuffer[byte](c, 1024)).Handle(), Got(loader.CreateBuffer(c.Handle(), loader.CL_MEM_HOST_NO_ACCESS, 8, nil))
	defer func() { Check(t, loader.ReleaseMemObject(closed)) }()
	foreign := Got(cl.NewContext(q.Device()))
	defer func() { Check(t, foreign.Close()) }()
	program, done, gate := Got(c.Build("kernel void k(global int *p, int n) {}")), Got(q.Marker()), Got(c.NewUserEvent())
	k, one := Got(program.Kernel("k")).Handle(), new(uintptr(1))
	Check(t, errors.Join(gate.Complete(nil), q.Finish()))
	second := func(_ loader.Mem, err error) error { return err }
	for _, err := range []error{
		second(loader.CreateBuffer(c.Handle(), 0, 0, nil)),
		second(loader.CreateBuffer(c.Handle(), loader.CL_MEM_READ_ONLY|loader.CL_MEM_WRITE_ONLY, 8, nil)),
		second(loader.CreateBuffer(c.Handle(), loader.CL_MEM_COPY_HOST_PTR, 8, nil)),
		second(loader.CreateSubBuffer(b, 0, loader.CL_BUFFER_CREATE_TYPE_REGION, unsafe.Pointer(&loader.BufferRegion{Origin: 1, Size: 8}))),
		second(loader.CreateSubBuffer(b, 0, loader.CL_BUFFER_CREATE_TYPE_REGION, unsafe.Pointer(&loader.BufferRegion{Size: 1025}))),
		loader.EnqueueReadBuffer(queue, b, loader.CL_TRUE, 1, 1024, data, 0, nil, nil),
		loader.EnqueueReadBuffer(queue, b, loader.CL_TRUE, 0, 8, nil, 0, nil, nil),
		loader.EnqueueReadBuffer(queue, b, loader.CL_TRUE, 0, 8, data, 1, nil, nil),
		loader.EnqueueReadBuffer(queue, closed, loader.CL_TRUE, 0, 8, data, 0, nil, nil),
		loader.EnqueueReadBuffer(queue, Got(cl.NewBuffer[byte](foreign, 8)).Handle(), loader.CL_TRUE, 0, 8, data, 0, nil, nil),
		loader.EnqueueCopyBuffer(queue, b, b, 0, 4, 8, 0, nil, nil),
		loader.EnqueueFillBuffer(queue, b, data, 3, 0, 9, 0, nil, nil),
		loader.EnqueueUnmapMemObject(queue, b, data, 0, nil, nil),
		loader.SetKernelArg(k, 2, 4, data),
		loader.SetKernelArg(k, 1, 8, data),
		loader.EnqueueNDRangeKernel(queue, k, 1, nil, one, nil, 0, nil, nil),
		loader.EnqueueNDRangeKernel(queue, k, 0, nil, one, nil, 0, nil, nil),
		loader.BuildProgram(program.Handle(), 0, nil, "", nil, nil),
		loader.SetUserEventStatus(gate.Handle(), loader.CL_COMPLETE),
		loader.GetEventProfilingInfo(done.Handle(), loader.CL_PROFILING_COMMAND_END, 8, data, nil),
		loader.GetMemObjectInfo(b, loader.CL_MEM_SIZE, 1, data, nil),
	} {
		status, _ := errors.AsType[loader.Status](err)
		statuses = append(statuses, status)
	}
	return statuses
}

func TestRefusalsAreThoseOfARealDriver(t *testing.T) {
	Check(t, loader.Open(PoCL.Path(t)))
	device := Got(cl.FindDevice(""))
	onPoCL := Got(cl.NewContext(device))
	defer func() { Check(t, onPoCL.Close()) }()
	_, c, q := open(t)
	if got, want := refusals(t, c, q), refusals(t, onPoCL, Got(onPoCL.NewQueue(device))); !slices.Equal(got, want) || slices.Contains(got, loader.CL_SUCCESS) {
		t.Errorf("got  %d\nwant %d", got, want)
	}
}
