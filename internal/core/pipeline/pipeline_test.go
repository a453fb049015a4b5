package pipeline_test

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

// host plays a host of the pipeline with two drivers: a GPU with every function, and a CPU with those of OpenCL 1.1.
// No C is called. A function's "address" is its platform's Number times 1000, plus its ID.
type host struct {
	pipeline.Pipeline
	thread   pipeline.Thread
	call     pipeline.Call
	gpu, cpu *dispatch.Platform
	asked    []api.ID // the calls that the pipeline has made by itself
}

func address(p *dispatch.Platform, id api.ID) uintptr { return uintptr(p.Number)*1000 + uintptr(id) }

// memory returns the address of words that the garbage collector does not move or free.
func memory(words ...uintptr) uintptr {
	block := bare.New[[8]uintptr]()
	copy(block[:], words)
	return uintptr(unsafe.Pointer(block))
}

func objectOf(p *dispatch.Platform) uintptr { return memory(p.Table) }

func newHost(steps pipeline.Steps) *host {
	h := &host{}
	h.Checker = &check.Checker{Strict: steps&pipeline.Lifetimes != 0}
	h.gpu, h.cpu = h.addPlatform(300, api.CL_DEVICE_TYPE_GPU), h.addPlatform(110, api.CL_DEVICE_TYPE_CPU)
	h.Defaults = func(*pipeline.Thread) []*dispatch.Platform { return []*dispatch.Platform{h.gpu, h.cpu} }
	h.thread.Ask = &dispatch.Asker{Buffer: make([]byte, 256), Call: func(target uintptr, _ *api.Args) uintptr {
		h.asked = append(h.asked, api.ID(target%1000))
		return 0
	}}
	h.Plan(steps)
	return h
}

func (h *host) addPlatform(version api.Version, deviceType uint64) *dispatch.Platform {
	p := &dispatch.Platform{Table: memory(), Version: version, NumDevices: 2, DeviceTypes: deviceType}
	p.Handle, p.Driver = objectOf(p), p.Table
	p.Devices[0], p.Devices[1] = dispatch.Device{Handle: objectOf(p), Type: deviceType}, dispatch.Device{Handle: objectOf(p), Type: deviceType}
	h.Checker.Platforms.Add(p)
	for id := range version.Slots() {
		p.Entries[id] = address(p, id)
	}
	return p
}

// make takes a call through the pipeline, and reports whether it was sent. The driver succeeds with the result.
func (h *host) make(id api.ID, result uintptr, args ...uintptr) (sent bool) {
	c := &h.call
	*c = pipeline.Call{ID: id}
	copy(c.Given[:], args)
	c.Sent = c.Given
	if sent = h.Before(&h.thread, c); sent {
		c.Status, c.Result = api.CL_SUCCESS, result
	}
	h.After(&h.thread, c, 0)
	return sent
}

func (h *host) wantSent(t *testing.T, p *dispatch.Platform, id api.ID, args ...uintptr) {
	t.Helper()
	if c := &h.call; c.Refused() || c.Target != address(p, id) || !slices.Equal(c.Sent[:c.Count], args) {
		t.Errorf("got a call of %d with %x and the verdict %+v, want %d with %x", c.Target, c.Sent[:c.Count], c.Verdict, address(p, id), args)
	}
}

func (h *host) wantRefused(t *testing.T, fault check.Fault, status api.Status) {
	t.Helper()
	if c := &h.call; c.Verdict.Fault != fault || c.Status != status {
		t.Errorf("got %v and the verdict %+v, want %v for %s", c.Status, c.Verdict, status, fault.Rule())
	}
}

func TestNoShortcutSkipsAStepThatItDoesNotCover(t *testing.T) {
	for step := pipeline.Record; step <= pipeline.HostStep; step <<= 1 {
		h, takers := newHost(pipeline.Routing|step), 0
		for id := range api.ID(api.NumFuncs) {
			if !h.Takes(id, step) {
				continue
			}
			if takers++; h.MaySkip(id, ^step) || !h.MaySkip(id, pipeline.Routing|step) {
				t.Errorf("%s is wrong about the step %#x", api.Funcs[id].Name, step)
			}
		}
		if takers == 0 {
			t.Errorf("no function takes the step %#x", step)
		}
	}
}

func TestCallsGoToTheOwnerOfTheirHandles(t *testing.T) {
	h := newHost(pipeline.Routing)
	for _, p := range []*dispatch.Platform{h.cpu, h.gpu} {
		queue := objectOf(p)
		h.make(api.Finish, 0, queue)
		h.wantSent(t, p, api.Finish, queue)
	}
	h.make(api.GetDeviceIDs, 0, 0, api.CL_DEVICE_TYPE_CPU)
	h.wantSent(t, h.cpu, api.GetDeviceIDs, h.cpu.Handle, api.CL_DEVICE_TYPE_CPU, 0, 0, 0)

	h.make(api.EnqueueTask, 0, objectOf(h.gpu), objectOf(h.cpu))
	h.wantRefused(t, check.ForeignHandle, api.CL_INVALID_KERNEL)
	h.make(api.Finish, 0, 0)
	h.wantRefused(t, check.NullHandle, api.CL_INVALID_COMMAND_QUEUE)
	h.make(api.Finish, 0, memory(memory()))
	h.wantRefused(t, check.UnknownHandle, api.CL_INVALID_COMMAND_QUEUE)
}

func TestWithoutTheOwnersStepNothingIsRefused(t *testing.T) {
	h := newHost(0)
	if !h.make(api.EnqueueTask, 0, objectOf(h.gpu), objectOf(h.cpu)) || !h.make(api.Finish, 0, 0) {
		t.Errorf("got the verdict %+v", h.call.Verdict)
	}
}

func TestMissingFunctionIsRepairedOrRefused(t *testing.T) {
	h := newHost(pipeline.Routing)
	context, device, queue, event := objectOf(h.cpu), h.cpu.Devices[0].Handle, objectOf(h.cpu), memory(0)
	h.make(api.CreateCommandQueueWithProperties, queue, context, device, memory(api.CL_QUEUE_PROPERTIES, api.CL_QUEUE_PROFILING_ENABLE))
	h.wantSent(t, h.cpu, api.CreateCommandQueue, context, device, api.CL_QUEUE_PROFILING_ENABLE, 0)

	sent := h.make(api.EnqueueBarrierWithWaitList, 0, queue, 1, memory(objectOf(h.cpu)), event)
	if want := []api.ID{api.EnqueueWaitForEvents, api.EnqueueMarker}; sent || h.call.Status != api.CL_SUCCESS || !slices.Equal(h.asked, want) {
		t.Errorf("a barrier gave %v after the calls %v", h.call.Status, h.asked)
	}

	h.make(api.CreateCommandQueueWithProperties, queue, context, device, memory(api.CL_QUEUE_SIZE, 64))
	h.wantRefused(t, check.MissingEntry, api.CL_INVALID_OPERATION)
	h.Plan(pipeline.Owners)
	h.make(api.CreateCommandQueueWithProperties, queue, context, device)
	h.wantRefused(t, check.MissingEntry, api.CL_INVALID_OPERATION)
}

func TestReleasedHandleIsRefusedUntilItsAddressIsReused(t *testing.T) {
	h := newHost(pipeline.Routing | pipeline.Lifetimes | pipeline.CountObjects)
	context, buffer := objectOf(h.gpu), objectOf(h.gpu)
	h.make(api.CreateBuffer, buffer, context)
	h.make(api.ReleaseMemObject, 0, buffer)
	h.wantSent(t, h.gpu, api.ReleaseMemObject, buffer)
	h.make(api.RetainMemObject, 0, buffer)
	h.wantRefused(t, check.Released, api.CL_INVALID_MEM_OBJECT)
	h.make(api.CreateBuffer, buffer, context)
	h.make(api.RetainMemObject, 0, buffer)
	h.wantSent(t, h.gpu, api.RetainMemObject, buffer)
}

func TestOnlyTheChosenDeviceIsFound(t *testing.T) {
	h := newHost(pipeline.Routing | pipeline.Choice)
	h.ChosenDevice = 2
	list, count := memory(), memory()
	if h.make(api.GetDeviceIDs, 0, h.gpu.Handle, api.CL_DEVICE_TYPE_ALL, 8, list, count) || api.Word(count, 0) != 1 || api.Word(list, 0) != h.gpu.Devices[1].Handle {
		t.Errorf("got %d devices, the first %#x", api.Word(count, 0), api.Word(list, 0))
	}
	h.make(api.GetDeviceIDs, 0, h.gpu.Handle, api.CL_DEVICE_TYPE_CPU, 8, list, count)
	h.wantRefused(t, check.NoFault, api.CL_DEVICE_NOT_FOUND)
}

func TestPipelineDoesNotAllocate(t *testing.T) {
	h := newHost(pipeline.Routing | pipeline.Lifetimes | pipeline.CountObjects | pipeline.HostRange)
	queue, buffer, host := objectOf(h.gpu), objectOf(h.gpu), memory()
	if n := testing.AllocsPerRun(100, func() { h.make(api.EnqueueWriteBuffer, 0, queue, buffer, 1, 0, 8, host) }); n != 0 || h.call.Refused() {
		t.Errorf("%v allocations, and the verdict %+v", n, h.call.Verdict)
	}
}
