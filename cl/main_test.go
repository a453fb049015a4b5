package cl_test

import (
	"cmp"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/cl"
	"github.com/cleat-cl/cleat/cltest"
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
	"github.com/cleat-cl/cleat/tracer"
)

// stressVariable makes the garbage collector run all the time, to expose memory that is freed while a driver uses it.
const stressVariable = "CLEAT_TEST_GC_STRESS"

func TestMain(m *testing.M) {
	// PoCL would otherwise compile each kernel again for every size of work-group.
	_ = os.Setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")
	if os.Getenv(stressVariable) != "" {
		go func() {
			for {
				runtime.GC()
				time.Sleep(3 * time.Millisecond)
			}
		}()
	}
	status := m.Run()
	for _, c := range sharedContexts {
		if err := c.Close(); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(status)
}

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

// sharedContexts holds a context for each real driver, because PoCL takes a second to set up its compiler in each new one.
var sharedContexts = map[string]*cl.Context{}

// openShared is open for a real driver. The test has a Context of its own, on a cl_context that outlives it.
func openShared(t testing.TB, library string) rig {
	Check(t, loader.Open(library))
	if sharedContexts[library] == nil {
		sharedContexts[library] = Got(cl.NewContext(Got(cl.FindDevice(""))))
	}
	c := Got(cl.AdoptContext(sharedContexts[library].Handle()))
	t.Cleanup(func() { Check(t, c.Close()) })
	device := c.Devices()[0]
	return rig{c, device, Got(c.NewQueue(device))}
}

func openMock(t testing.TB, config mock.Config) (rig, *mock.Driver) {
	d := mock.New(t, config)
	t.Cleanup(func() {
		for kind := api.Context; kind <= api.Sampler; kind++ {
			if n := d.Live(kind); n != 0 {
				t.Errorf("%d objects of the kind %s were leaked", n, kind)
			}
		}
	})
	return open(t, d.Path), d
}

// age is the version that PoCL claims in this process, if any.
var age = os.Getenv("CLEAT_TEST_AGE")

// onEachDriver runs a test whose name starts with TestOn.
func onEachDriver(t *testing.T, test func(*testing.T, rig)) {
	if age != "" {
		test(t, openShared(t, os.Getenv("CLEAT_TEST_AGED")))
		return
	}
	for _, d := range Drivers() {
		t.Run(d.Platform, func(t *testing.T) { test(t, openShared(t, d.Path(t))) })
	}
}

// onEachDevice also runs the test on cltest, which is thereby held to what real drivers do. It is for the tests that need no compiler.
func onEachDevice(t *testing.T, test func(*testing.T, rig)) {
	if os.Getenv("CLEAT_LIBRARY") == "" { // as on macOS, the two cannot share a process
		t.Run("cltest", func(t *testing.T) {
			r, _ := openTestDevice(t, cltest.Version(cmp.Or(age, "3.0")))
			test(t, r)
		})
	}
	onEachDriver(t, test)
}

func openTestDevice(t testing.TB, options ...cltest.Option) (rig, *cltest.Device) {
	d := cltest.NewDevice(t, options...)
	d.Kernel("saxpy", func(g cltest.Grid, a float32, x, y []float32) {
		for i := g.Offset[0]; i < g.Offset[0]+g.Global[0]; i++ {
			y[i] += a * x[i]
		}
	})
	d.Kernel("add", func(g cltest.Grid, x []int32, n int32) {
		for i := range g.Global[0] {
			x[i] += n
		}
	})
	c := Got(cl.NewContext(d.Device()))
	t.Cleanup(func() { Check(t, c.Close()) })
	return rig{c, d.Device(), Got(c.NewQueue(d.Device()))}, d
}

func (r rig) is(drivers ...Driver) bool {
	return slices.ContainsFunc(drivers, func(d Driver) bool { return d.Platform == r.device.Platform().Name() })
}

// lacks reports whether something is unsupported, and fails unless that is expected.
func (r rig) lacks(t *testing.T, err error, since string, without ...Driver) bool {
	t.Helper()
	if age != "" && age < since || r.is(without...) {
		Fails(t, err, errors.ErrUnsupported)
		return true
	}
	Check(t, err)
	return false
}

// suite runs the tests on real drivers again, in another process.
func suite(t *testing.T, variables ...string) {
	r := Must(t, With(exec.Command(Got(os.Executable()), "-test.run=^TestOn", "-test.v"), append(variables, "GODEBUG=clobberfree=1")...))
	if strings.Contains(r.Stdout, "--- SKIP") {
		t.Skip(r.Stdout)
	}
	Contains(t, r.Stdout, "--- PASS: TestOnSaxpy")
}

// The versions take turns, so that each finds the kernels of the one before in PoCL's cache.
func TestOldDrivers(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		t.Run(version, func(t *testing.T) {
			suite(t, "CLEAT_TEST_AGE="+version, "CLEAT_TEST_AGED="+mock.Aged(t, PoCL.Path(t), version))
		})
	}
}

// This is the way to Apple's framework, with a real library in its place.
func TestBySymbol(t *testing.T) {
	t.Parallel()
	suite(t, append(Only(t, PoCL.Path(t)), "CLEAT_LIBRARY=libOpenCL.so.1", "CLEAT_TEST_LOADER=libOpenCL.so.1")...)
}

func TestNoHandleIsLeaked(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "trace")
	suite(t, "CLEAT_TRACE="+path, stressVariable+"=1")
	r, live, made := Got(tracer.Open(path)), map[string]int{}, 0
	for e, err := r.Next(); !errors.Is(err, io.EOF); e, err = r.Next() {
		id, _ := api.Find(e.Function)
		f := &api.Funcs[id]
		result, _ := e.Result()
		change := func(kind api.Object, n int) {
			live[e.Platform().Name+" "+kind.String()] += n
			made += max(n, 0)
		}
		switch {
		case f.Creates != api.NoObject && result.Uint() != 0:
			change(f.Creates, 1)
		case e.Status != 0:
		case f.Traits&api.Retains != 0:
			change(f.Params[0].Object, 1)
		case f.Traits&api.Releases != 0:
			change(f.Params[0].Object, -1)
		case id == api.SVMAlloc || id == api.SVMFree:
			change(api.NoObject, 1-2*int(id-api.SVMAlloc))
		}
		for _, p := range f.Params {
			if v := e.Arg(p.Name); p.New && v.Uint() != 0 && e.Status == 0 {
				change(p.Object, max(len(v.Items()), 1))
			}
		}
	}
	for kind, n := range live {
		if n != 0 {
			t.Errorf("%s: %d references are left", kind, n)
		}
	}
	if made < 1000 {
		t.Errorf("only %d objects were made", made)
	}
}

func (r rig) kernel(source, name string) *cl.Kernel { return Got(Got(r.Build(source)).Kernel(name)) }

func upload[T any](t testing.TB, r rig, values ...T) *cl.Buffer[T] {
	b := Got(cl.NewBuffer[T](r.Context, len(values)))
	Check(t, b.Write(r.q, values))
	return b
}

type readable[T any] interface {
	Len() int
	Read(*cl.Queue, []T, ...cl.TransferOption) error
}

func holds[T comparable](t testing.TB, r rig, m readable[T], want ...T) {
	t.Helper()
	got := make([]T, m.Len())
	if Check(t, m.Read(r.q, got)); !slices.Equal(got, want) {
		t.Errorf("it holds %v, want %v", got[:min(len(got), 32)], want[:min(len(want), 32)])
	}
}

func failure[T any](_ T, err error) error { return err }

func counting[T uint8 | int32 | uint32 | float32](n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i%251 + i/251)
	}
	return values
}
