package model_test

import (
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/testing/synthetic"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/model"
)

// each shows every call of a trace to a function, and returns the process.
func each(t testing.TB, p *synthetic.Trace, use func(*model.Call)) *model.Process {
	r := Got(new(model.Model).Open(p.Close()))
	t.Cleanup(func() { Check(t, r.Close()) })
	for {
		c, err := r.Next()
		if errors.Is(err, io.EOF) {
			return r.Processes[0]
		}
		Check(t, err)
		use(c)
	}
}

// callsOf returns copies of the calls of one function.
func callsOf(t testing.TB, p *synthetic.Trace, id api.ID) (calls []*model.Call) {
	each(t, p, func(c *model.Call) {
		if c.ID == id {
			calls = append(calls, c.Clone())
		}
	})
	return calls
}

func TestReusedHandleIsANewObject(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	handle := p.At(2).Kernel("first")
	p.Launch(handle, 1)
	p.At(3).Do(api.ReleaseKernel, handle)
	p.At(4).Reuse(handle, api.CreateKernel, 0, p.Text("second"))
	p.Launch(handle, 1)

	launches := callsOf(t, p, api.EnqueueNDRangeKernel)
	first, second := launches[0].Kernel, launches[1].Kernel
	if first.Name != "first" || !first.Ended() || first.Made.Place() != "main.c:2" || first.Released.Place() != "main.c:3" {
		t.Errorf("the first is %+v", first)
	}
	if second.Name != "second" || second.Ended() || second.ID <= first.ID {
		t.Errorf("the second is %+v", second)
	}
}

func TestCreationMayReturnBeforeTheReleaseThatFreedItsHandle(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	handle := p.Buffer(100)
	release := p.On(1).Enter(api.ReleaseMemObject, handle)
	p.On(2).Reuse(handle, api.CreateBuffer, p.Context, 0, 200)
	release.Return(time.Microsecond, api.CL_SUCCESS, 0)
	p.Now += time.Microsecond
	p.Do(api.GetMemObjectInfo, handle)

	use := callsOf(t, p, api.GetMemObjectInfo)[0].Uses[0]
	if use.AfterRelease || use.Size != 200 || use.References != 1 || use.Context.BytesInUse != 200 {
		t.Errorf("got %+v, with %d bytes in use", use.Object, use.Context.BytesInUse)
	}
}

func TestObjectsKeepTheirParentsAlive(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	buffer := p.Buffer(4096)
	part := p.Do(api.CreateSubBuffer, buffer, 0, api.CL_BUFFER_CREATE_TYPE_REGION, p.Words(0, 1024))
	p.Do(api.ReleaseContext, p.Context)
	p.Do(api.ReleaseMemObject, buffer)
	p.Do(api.ReleaseCommandQueue, p.Queue)
	p.Do(api.ReleaseMemObject, part)

	var ended [][]uintptr
	each(t, p, func(c *model.Call) {
		if c.Is(api.Releases) {
			var handles []uintptr
			for _, o := range c.Ended {
				handles = append(handles, uintptr(o.Handle))
			}
			ended = append(ended, handles)
		}
	})
	if want := [][]uintptr{nil, nil, {p.Queue}, {part, buffer, p.Context}}; !slices.EqualFunc(ended, want, slices.Equal) {
		t.Errorf("got %x, want %x", ended, want)
	}
}

func TestLaunchHasTheArgumentsOfItsTime(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	kernel := p.Kernel("k")
	p.SetArgument(kernel, 0, p.At(2).Buffer(64))
	p.SetArgument(kernel, 1, 7)
	p.Do(api.SetKernelArg, kernel, 3, 512)
	clone := p.Do(api.CloneKernel, kernel)
	p.SetArgument(kernel, 1, 8)
	p.Launch(clone, 1)

	var got []string
	each(t, p, func(c *model.Call) {
		if c.Is(api.Launches) {
			for _, argument := range c.Kernel.Arguments {
				got = append(got, argument.String())
			}
		}
	})
	want := []string{"a buffer of 64 bytes, from clCreateBuffer at main.c:2", "7 (0x7, in 8 bytes)", "not set", "512 bytes of local memory, or NULL"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	p := synthetic.NewProgram(t, synthetic.GPU)
	var handles []uintptr
	for range model.MaxHistory + 1 {
		handles = append(handles, p.Buffer(4))
		p.Do(api.ReleaseMemObject, handles[len(handles)-1])
	}
	process := each(t, p, func(*model.Call) {})
	if process.Object(uint64(handles[0])) != nil || process.Object(uint64(handles[1])) == nil || process.Object(uint64(p.Queue)) == nil {
		t.Error("only the object that ended first should be forgotten")
	}
}
