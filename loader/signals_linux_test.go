package loader_test

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

func TestSignalsSurviveRealDrivers(t *testing.T) {
	if !Alone(t) {
		return
	}
	received := make(chan os.Signal, 1)
	signal.Notify(received, syscall.SIGUSR1)
	Check(t, loader.Open(Libraries(t)...))
	for _, d := range Drivers() {
		calls.MakeObjects(t, d.Platform)
	}

	o := calls.MakeObjects(t, PoCL.Platform)
	source := []byte("kernel void k(global int *p) { p[0] = p[1] / p[2]; }\x00")
	program := Got(loader.CreateProgramWithSource(o.Context(), 1, new(&source[0]), nil))
	Check(t, loader.BuildProgram(program, 0, nil, "", nil, nil))
	kernel := Got(loader.CreateKernel(program, "k"))
	Check(t, loader.EnqueueWriteBuffer(o.Queue(), o.Buffer(), loader.CL_TRUE, 0, 12, unsafe.Pointer(&[3]int32{0, 1, 0}), 0, nil, nil))
	Check(t, loader.SetKernelArg(kernel, 0, 8, unsafe.Pointer(new(o.Buffer()))))
	Check(t, loader.EnqueueTask(o.Queue(), kernel, 0, nil, nil))
	Check(t, loader.Finish(o.Queue()))

	Check(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	select {
	case <-received:
	case <-time.After(30 * time.Second):
		t.Error("os/signal no longer sees SIGUSR1")
	}
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("a nil dereference did not panic")
		}
	}()
	t.Log(*api.Pointer[int](0))
}
