package loader_test

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
	"github.com/cleat-cl/cleat/internal/testing/calls"
	"github.com/cleat-cl/cleat/internal/testing/mock"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/loader"
)

const (
	commandBuffer   = "cl_khr_command_buffer"
	mutableDispatch = "cl_khr_command_buffer_mutable_dispatch"
)

type revisions = map[string]api.Revision

func draft(patch api.Revision) api.Revision { return 9<<12 | patch }

// PoCL 3.1 has cl_khr_command_buffer 0.9.0, and PoCL 7 has 0.9.6.
func TestCommandBufferOnRealDrivers(t *testing.T) {
	Check(t, loader.Open(PoCL.Path(t)))
	o := calls.MakeObjects(t, PoCL.Platform)
	commands, to := Got(loader.CreateCommandBufferKHR(1, new(o.Queue()), nil)), Got(loader.CreateBuffer(o.Context(), 0, 64, nil))
	var filled loader.SyncPointKHR
	Check(t, loader.CommandFillBufferKHR(commands, 0, nil, o.Buffer(), unsafe.Pointer(new(int32(7))), 4, 0, 64, 0, nil, &filled, nil))
	Check(t, loader.CommandCopyBufferKHR(commands, 0, new(loader.CommandPropertiesKHR), o.Buffer(), to, 0, 0, 64, 1, &filled, nil, nil))
	Check(t, loader.FinalizeCommandBufferKHR(commands))
	Check(t, loader.EnqueueCommandBufferKHR(0, nil, commands, 0, nil, nil))
	got := new([16]int32)
	Check(t, loader.EnqueueReadBuffer(o.Queue(), to, loader.CL_TRUE, 0, 64, unsafe.Pointer(got), 0, nil, nil))
	if got[0] != 7 || got[15] != 7 {
		t.Errorf("the copy holds %v", got)
	}
}

func TestCallsAreAdaptedToFormerSignatures(t *testing.T) {
	var changed []api.ID
	for id := range calls.Routed {
		if id.InRevision(draft(0)) != id {
			changed = append(changed, id)
		}
	}
	if len(changed) != 11 {
		t.Fatalf("%d functions have a former signature", len(changed))
	}
	d := mock.New(t, mock.Config{Extensions: mock.AllExtensions(), Missing: changed, Revisions: []revisions{{commandBuffer: draft(4), mutableDispatch: draft(1)}}})
	Check(t, loader.Open(d.Path))
	o := calls.MakeObjects(t, d.Name)
	for _, id := range changed {
		c, former := calls.New(id, func(int) calls.Objects { return o }), id.InRevision(draft(0))
		if id == api.UpdateMutableCommandsKHR {
			_, err := c.Run()
			Fails(t, err, errors.ErrUnsupported, "clUpdateMutableCommandsKHR", `"Mock"`, "before 0.9.2", "mutable_config")
			continue
		}
		const properties = 2
		want := c.Raw
		copy(want[properties:], want[properties+1:])
		d.Expect(former, &want, 1<<len(api.Funcs[former].Params)-1, api.CL_OUT_OF_HOST_MEMORY, 0)
		_, err := c.Run()
		Fails(t, err, loader.CL_OUT_OF_HOST_MEMORY, api.Funcs[id].Name)

		*api.Pointer[[2]uintptr](c.Raw[properties]) = [2]uintptr{1, 1}
		_, err = c.Run()
		Fails(t, err, errors.ErrUnsupported, "cl_khr_command_buffer before 0.9.5", "takes no properties")
	}
}

func TestWhichSignatureAPlatformHas(t *testing.T) {
	const current, former, uncertain = api.CommandCopyBufferKHR, api.CommandCopyBufferKHR_before_0_9_5, api.NumFuncs
	for name, c := range map[string]struct {
		devices []revisions
		want    api.ID
	}{
		"the last old revision":        {[]revisions{{commandBuffer: draft(4)}}, former},
		"the first new revision":       {[]revisions{{commandBuffer: draft(5)}}, current},
		"two revisions, one signature": {[]revisions{{commandBuffer: draft(8)}, {commandBuffer: draft(5)}}, current},
		"one device without it":        {[]revisions{{}, {commandBuffer: draft(0)}}, former},
		"two signatures":               {[]revisions{{commandBuffer: draft(5)}, {commandBuffer: draft(4)}}, uncertain},
		"no revision":                  {[]revisions{{}}, uncertain},
		"a later revision":             {[]revisions{{commandBuffer: draft(99)}}, uncertain},
		"an earlier revision":          {[]revisions{{commandBuffer: 1 << 12}}, uncertain},
		"a later relative":             {[]revisions{{commandBuffer: draft(5), mutableDispatch: draft(99)}}, uncertain},
		"a later stranger":             {[]revisions{{commandBuffer: draft(5), "cl_khr_unified_svm": draft(99)}}, current},
	} {
		Check(t, loader.Open(mock.New(t, mock.Config{DeviceExtensions: commandBuffer, Devices: 2, Revisions: c.devices}).Path))
		invoke.Ask(func(ask *dispatch.Asker) {
			got, certain := invoke.Platform(loader.Drivers().Platforms[0].Handle).Signature(ask, current)
			if certain != (c.want != uncertain) || certain && got != c.want {
				t.Errorf("%s: got the entry %d and %v, want %d", name, got, certain, c.want)
			}
		})
	}
}
