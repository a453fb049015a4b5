package tracer_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// read hands over each event, and returns the reader at its end.
func read(t testing.TB, path string, use func(*tracer.Event)) *tracer.Reader {
	t.Helper()
	r := Got(tracer.Open(path))
	for {
		e, err := r.Next()
		if err != nil {
			Fails(t, err, io.EOF)
			Check(t, r.Close())
			return r
		}
		use(e)
	}
}

func readWhole(t testing.TB, path string, use func(*tracer.Event)) {
	t.Helper()
	if r := read(t, path, use); r.Warnings() != nil || r.Dropped() != 0 {
		t.Errorf("%d calls dropped; %q", r.Dropped(), r.Warnings())
	}
}

// describe gives all that an event tells, except for its times.
func describe(e *tracer.Event) string {
	direction, bytes := e.Transfer()
	platform := ""
	if p := e.Platform(); p != nil {
		platform = p.Name
	}
	result, _ := e.Result()
	return fmt.Sprintf("%s%s = %s %s kind=%d kernel=%s %s=%d on %s\n", e.Function, Got(json.Marshal(e.Args())), result, e.Status.String(), e.Kind, e.Kernel(), direction, bytes, platform)
}

func start(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "test.trace")
	Check(t, tracer.Start(path))
	t.Cleanup(func() { Check(t, tracer.Stop()) })
	return path
}

const source = "kernel void fill(global int *p, int v) { p[get_global_id(0)] = v; }"

type session struct {
	context loader.Context
	queue   loader.CommandQueue
	program loader.Program
	kernel  loader.Kernel
}

func newSession(t testing.TB) (s session) {
	var device loader.DeviceID
	Check(t, loader.GetDeviceIDs(0, loader.CL_DEVICE_TYPE_ALL, 1, &device, nil))
	var platform loader.PlatformID
	Check(t, loader.GetDeviceInfo(device, loader.CL_DEVICE_PLATFORM, 8, unsafe.Pointer(&platform), nil))
	s.context = Got(loader.CreateContext(&[]loader.ContextProperties{loader.CL_CONTEXT_PLATFORM, loader.ContextProperties(platform), 0}[0], 1, &device, nil, nil))
	s.queue = Got(loader.CreateCommandQueue(s.context, device, loader.CL_QUEUE_PROFILING_ENABLE))
	s.program = Got(loader.CreateProgramWithSource(s.context, 1, new(unsafe.StringData(source+"\x00")), nil))
	Check(t, loader.BuildProgram(s.program, 0, nil, "-w", nil, nil))
	s.kernel = Got(loader.CreateKernel(s.program, "fill"))
	return s
}

func (s session) set(t testing.TB, value uint64) {
	if err := loader.SetKernelArg(s.kernel, 1, 8, unsafe.Pointer(&value)); err != nil {
		t.Error(err)
	}
}

func (s session) work(t testing.TB) {
	data := make([]int32, 256)
	buffer := Got(loader.CreateBuffer(s.context, loader.CL_MEM_READ_WRITE|loader.CL_MEM_COPY_HOST_PTR, 1024, unsafe.Pointer(&data[0])))
	Check(t, loader.SetKernelArg(s.kernel, 0, 8, unsafe.Pointer(&buffer)))
	Check(t, loader.SetKernelArg(s.kernel, 1, 4, unsafe.Pointer(new(int32(42)))))
	var event loader.Event
	Check(t, loader.EnqueueNDRangeKernel(s.queue, s.kernel, 2, nil, &[]loader.Size{64, 4}[0], &[]loader.Size{8, 2}[0], 0, nil, &event))
	Check(t, loader.EnqueueReadBuffer(s.queue, buffer, loader.CL_TRUE, 16, 512, unsafe.Pointer(&data[0]), 1, &event, nil))
	image := Got(loader.CreateImage2D(s.context, 0, &loader.ImageFormat{ImageChannelOrder: loader.CL_RGBA, ImageChannelDataType: loader.CL_UNORM_INT8}, 16, 8, 0, nil))
	Check(t, loader.EnqueueWriteImage(s.queue, image, loader.CL_TRUE, &new([3]loader.Size)[0], &[]loader.Size{16, 4, 1}[0], 0, 0, unsafe.Pointer(&data[0]), 0, nil, nil))
	Check(t, loader.GetKernelInfo(s.kernel, loader.CL_KERNEL_FUNCTION_NAME, 1024, unsafe.Pointer(&data[0]), nil))
	Fails(t, loader.SetKernelArg(s.kernel, 1, 1<<40, unsafe.Pointer(&data[0])), loader.CL_INVALID_ARG_SIZE)
	Fails(t, loader.Finish(0), loader.CL_INVALID_COMMAND_QUEUE)
}

func TestArgumentsAreDecodedOnRealDrivers(t *testing.T) {
	for _, d := range Drivers() {
		t.Run(d.Platform, func(t *testing.T) {
			Check(t, loader.Open(d.Path(t)))
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			began, path := time.Now(), start(t)
			newSession(t).work(t)
			Check(t, tracer.Stop())

			log, last := "", time.Duration(0)
			readWhole(t, path, func(e *tracer.Event) {
				log += describe(e)
				if e.Start < last || e.Duration < 0 || e.Start+e.Duration > time.Since(began) || e.TID != int(ccall.SystemThreadID()) || e.Process.PID != os.Getpid() {
					t.Errorf("%+v follows a call that ended at %v", e, last)
				}
				last = e.Start + e.Duration - 1
			})
			Contains(t, log, `"device_type":"CL_DEVICE_TYPE_ALL"`, `"properties":{"CL_CONTEXT_PLATFORM":"0x`, `"properties":"CL_QUEUE_PROFILING_ENABLE"`,
				`"strings":["`+source+`"]`, `"options":"-w"`, `"flags":"CL_MEM_READ_WRITE|CL_MEM_COPY_HOST_PTR"`, "write=1024", `"arg_value":"0x2a"`,
				`"global_work_offset":null,"global_work_size":[64,4],"local_work_size":[8,2]`, "kernel=fill =0 on "+d.Platform, `"event_wait_list":["0x`, "read=512",
				`{"image_channel_order":"CL_RGBA","image_channel_data_type":"CL_UNORM_INT8"}`, "write=256", `"param_value":"fill"`,
				"NULL CL_INVALID_ARG_SIZE", `clFinish{"command_queue":null} = NULL CL_INVALID_COMMAND_QUEUE`)
			if n := strings.Count(log, "\n"); n != 17 {
				t.Errorf("%d calls:\n%s", n, log)
			}
			if mode := Got(os.Stat(path)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
				t.Errorf("the trace has mode %o", mode)
			}
		})
	}
}

func useMock(t testing.TB) *mock.Driver {
	d := mock.New(t, mock.Config{})
	Check(t, loader.Open(d.Path))
	return d
}

func TestDurationsAreRealTime(t *testing.T) {
	useMock(t)
	s, path := newSession(t), start(t)
	var inside time.Duration
	before := time.Now()
	Check(t, loader.BuildProgram(s.program, 0, nil, "", func(loader.Program, unsafe.Pointer) {
		began := time.Now()
		s.set(t, 1)
		time.Sleep(50 * time.Millisecond)
		inside = time.Since(began)
	}, nil))
	outside := time.Since(before)
	var order []string
	readWhole(t, path, func(e *tracer.Event) {
		if order = append(order, e.Function+" "+e.Kernel()); e.Function == "clBuildProgram" && (e.Duration < inside*99/100 || e.Duration > outside*101/100) {
			t.Errorf("%v is not between %v and %v", e.Duration, inside, outside)
		}
	})
	// The kernel is older than the recording, and was used from a callback.
	if got := strings.Join(order, ","); got != "clSetKernelArg fill,clBuildProgram " {
		t.Errorf("got %s", got)
	}
}

func TestLargeSourceIsKeptWhole(t *testing.T) {
	useMock(t)
	s, path := newSession(t), start(t)
	var text strings.Builder
	for i := range 700_000 {
		fmt.Fprintln(&text, "//", i)
	}
	Got(loader.CreateProgramWithSource(s.context, 2, &[]*byte{unsafe.StringData(text.String() + "\x00"), unsafe.StringData("tail")}[0], &[]loader.Size{0, 3}[0]))
	Check(t, tracer.Stop())
	var got []tracer.Value
	readWhole(t, path, func(e *tracer.Event) { got = e.Arg("strings").Items() })
	if len(got) != 2 || got[0].Text() != text.String() || got[1].Text() != "tai" {
		t.Errorf("got %v", got)
	}
}

func TestManyGoroutinesLoseNothing(t *testing.T) {
	useMock(t)
	s, path := newSession(t), start(t)
	const goroutines, calls = 16, 40_000
	var wg sync.WaitGroup
	for g := range uint64(goroutines) {
		wg.Go(func() {
			for i := range uint64(calls) {
				s.set(t, g<<32|i)
			}
		})
	}
	wg.Wait()
	Check(t, tracer.Stop())
	var next [goroutines]uint64
	readWhole(t, path, func(e *tracer.Event) {
		value := e.Arg("arg_value").Uint()
		if next[value>>32]++; next[value>>32] != uint64(uint32(value))+1 {
			t.Fatalf("%#x is out of order", value)
		}
	})
	for g, n := range next {
		if n != calls {
			t.Errorf("goroutine %d has %d calls", g, n)
		}
	}
}

func TestStartAndStopAmidCalls(t *testing.T) {
	useMock(t)
	s, path := newSession(t), filepath.Join(t.TempDir(), "t")
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for t.Context().Err() == nil {
				s.set(t, 1)
			}
		})
	}
	t.Cleanup(wg.Wait)
	for range 10 {
		Check(t, tracer.Start(path))
		Fails(t, tracer.Start(path), nil, "already recording")
		s.set(t, 2)
		Check(t, tracer.Stop())
		runtime.GC()
		mine := 0
		readWhole(t, path, func(e *tracer.Event) {
			if e.Kind == tracer.Returned { // Stop may catch another before its pointer has been followed
				mine += int(e.Arg("arg_value").Uint() / 2)
			}
		})
		if mine != 1 {
			t.Fatalf("the trace has %d calls of this goroutine", mine)
		}
	}
}

// traceChild runs this test in a process that CLEAT_TRACE records.
func traceChild(t *testing.T, d *mock.Driver) (Result, string) {
	directory := t.TempDir()
	cmd := Child(t, append(Only(t, d.Path), "CLEAT_TRACE="+directory+"/%h.%p.100%%")...)
	result := Run(t, cmd)
	return result, fmt.Sprintf("%s/%s.%d.100%%", directory, Got(os.Hostname()), cmd.Process.Pid)
}

func TestTraceSurvivesEveryEnd(t *testing.T) {
	const calls = 100_000
	for name, action := range map[string]mock.Action{"return": mock.Work, "exit": mock.Work, "crash": mock.Crash, "abort": mock.Abort, "kill": mock.Kill} {
		t.Run(name, func(t *testing.T) {
			if IsChild() {
				s := newSession(t)
				for i := range uint64(calls) {
					s.set(t, i)
				}
				if Check(t, loader.Finish(s.queue)); name == "exit" {
					os.Exit(3)
				}
				return
			}
			d := mock.New(t, mock.Config{})
			d.Do(api.Finish, action)
			result, path := traceChild(t, d)
			n, last := uint64(0), ""
			readWhole(t, path, func(e *tracer.Event) {
				if e.Function == "clSetKernelArg" && e.Arg("arg_value").Uint() == n {
					n++
				}
				last = fmt.Sprint(e.Function, e.Kind == tracer.InFlight, e.Platform().Name)
			})
			if want := fmt.Sprint("clFinish", action != mock.Work, "Mock"); n != calls || last != want || (result.Exit == 0) != (name == "return") {
				t.Errorf("%d calls, and then %s, want %s; %s", n, last, want, result)
			}
		})
	}
}

func TestStartSparesOtherFiles(t *testing.T) {
	directory := t.TempDir()
	path := Write(t, directory, "thesis.tex", "years of work")
	Fails(t, tracer.Start(path), nil, fmt.Sprintf("%q", path), "not a trace")
	Contains(t, Got(os.ReadFile(path)), "years of work")
	Fails(t, tracer.Start(directory+"/absent/t"), os.ErrNotExist)
	Fails(t, tracer.Start(os.DevNull), nil, "not a regular file")
}

func TestProcessesShareATrace(t *testing.T) {
	const calls = 100_000 // several rings' worth, so that each waits for the collector of another process
	if IsChild() {
		s := newSession(t)
		for i := range uint64(calls) {
			s.set(t, i)
		}
		Check(t, tracer.Stop())
		return
	}
	variables, path := Only(t, useMock(t).Path), start(t)
	var children []func() Result
	for range 2 {
		children = append(children, Start(t, Child(t, append(variables, "CLEAT_TRACE="+path)...)))
	}
	for _, wait := range children {
		if r := wait(); r.Exit != 0 {
			t.Error(r)
		}
	}
	Check(t, tracer.Stop())
	next := map[int]uint64{}
	readWhole(t, path, func(e *tracer.Event) {
		if e.Function == "clSetKernelArg" && e.Arg("arg_value").Uint() == next[e.Process.PID] {
			next[e.Process.PID]++
		}
	})
	if got := slices.Collect(maps.Values(next)); !slices.Equal(got, []uint64{calls, calls}) {
		t.Errorf("calls in order, by process: %v", got)
	}
}

func TestCallSitesAreTheProgramsOwn(t *testing.T) {
	Check(t, loader.Open(mock.New(t, mock.Config{}).Path))
	path, want := start(t), map[string]int{}
	here := func(function string) { _, _, want[function], _ = runtime.Caller(1) }
	c := Got(cl.NewContext(Got(cl.FindDevice(""))))
	q := Got(c.NewQueue(c.Devices()[0]))
	buffer, k := Got(cl.NewBuffer[int32](c, 1)), Got(Got(c.Build(source)).Kernel("fill"))
	here("clEnqueueWriteBuffer")
	Check(t, buffer.Write(q, []int32{1}))
	here("clEnqueueNDRangeKernel")
	Check(t, q.Launch(k, cl.Grid(1), buffer, int32(1)))
	Check(t, loader.SetEventCallback(Got(q.Marker()).Handle(), loader.CL_COMPLETE, func(loader.Event, int32, unsafe.Pointer) {
		here("clFlush")
		Check(t, loader.Flush(q.Handle()))
	}, nil))
	Check(t, tracer.Stop())
	readWhole(t, path, func(e *tracer.Event) {
		if s, line := e.Site(), want[e.Function]; line != 0 {
			if delete(want, e.Function); s == nil || s.String() != fmt.Sprint("record_test.go:", line+1) || !strings.Contains(s.Function, t.Name()) {
				t.Errorf("%s follows line %d, but is at %+v", e.Function, line, s)
			}
		}
	})
	if Check(t, c.Close()); len(want) != 0 {
		t.Errorf("%v were not recorded", want)
	}
}

// values lists what the calls of set have passed, and checks that each launch of work has its site and its times.
func values(t *testing.T, path string) (list []uint64) {
	t.Helper()
	launches, executed := 0, 0
	readWhole(t, path, func(e *tracer.Event) {
		switch {
		case e.Kind == tracer.Executed && e.Function == "clEnqueueNDRangeKernel":
			executed++
		case e.Function == "clEnqueueNDRangeKernel":
			if launches++; e.Site() == nil || e.Kernel() != "fill" || e.Platform() == nil || e.TID == 0 {
				t.Errorf("a launch is %+v", e)
			}
		case e.Function == "clSetKernelArg" && e.Arg("arg_index").Uint() == 1 && e.Arg("arg_size").Uint() == 8:
			list = append(list, e.Arg("arg_value").Uint())
		}
	})
	if launches != 1 || executed != 1 {
		t.Errorf("%s has %d launches, and the times of %d", path, launches, executed)
	}
	return list
}

func TestStartWithinAnOuterRecording(t *testing.T) {
	if IsChild() {
		own, outer := os.Getenv("OWN"), os.Getenv("CLEAT_TRACE")
		s := newSession(t)
		s.set(t, 1)
		if os.Getenv("CLEAT_TRACE_APPEND") != "" {
			Check(t, tracer.Stop())
		}
		Check(t, tracer.Start(own, tracer.DeviceTime(1)))
		Fails(t, tracer.Start(own+"2"), nil, "already recording", strconv.Quote(own))
		s.set(t, 2)
		timed := newSession(t)
		timed.work(t)
		Check(t, loader.BuildProgram(newSession(t).program, 0, nil, "", func(loader.Program, unsafe.Pointer) {
			s.set(t, 3)
			Check(t, loader.Finish(timed.queue))
		}, nil))
		Check(t, tracer.Stop())
		Check(t, tracer.Stop())
		runtime.GC()
		s.set(t, 4)
		Check(t, tracer.Start(outer))
		s.set(t, 5)
		Check(t, tracer.Stop())
		runtime.GC()
		s.set(t, 6)
		return
	}
	for _, flags := range []string{"by hand", "--quiet", "--device-time"} {
		if flags != "by hand" && runtime.GOOS != "linux" {
			continue
		}
		own, outer := filepath.Join(t.TempDir(), "own"), filepath.Join(t.TempDir(), "outer")
		variables := append(Only(t, mock.New(t, mock.Config{}).Path), "OWN="+own)
		cmd := Child(t, append(variables, "CLEAT_TRACE="+outer)...)
		if flags != "by hand" {
			cmd = With(Cleat(t, nil, append([]string{"trace", flags, "-o", outer, "--", cmd.Path}, cmd.Args[1:]...)...), cmd.Env...)
		}
		Must(t, cmd)
		if inner, all := values(t, own), values(t, outer); !slices.Equal(inner, []uint64{2, 3}) || !slices.Equal(all, []uint64{1, 2, 3, 4, 5, 6}) {
			t.Errorf("%s: the program's trace has %v, and the outer one %v", flags, inner, all)
		}
	}
}
