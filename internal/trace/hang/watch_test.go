package hang_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/record"
	. "github.com/cleat-cl/cleat/internal/testing/testenv"
	"github.com/cleat-cl/cleat/internal/trace/collect"
	"github.com/cleat-cl/cleat/internal/trace/hang"
)

type output struct {
	sync.Mutex
	text string
}

func (o *output) Write(data []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	o.text += string(data)
	return len(data), nil
}

func (o *output) has(part string) func() bool {
	return func() bool {
		o.Lock()
		defer o.Unlock()
		return strings.Contains(o.text, part)
	}
}

// The wait lists lie outside the stack, which may move.
var gate, unknownEvent = uintptr(0x1000), uintptr(0x2000)

func TestLiveWaitIsToldOfOnceAndOnlyIfBlocked(t *testing.T) {
	collector := Got(collect.Start(filepath.Join(t.TempDir(), "t"), record.Replace))
	file := Got(collect.OpenForWriting(collect.Literal(collector.Path()), record.Join))
	file.Announce(0)
	// enter begins a call on a new lane, whose thread is alive.
	enter := func(id api.ID, args api.Args) *record.Lane {
		lane := &record.Lane{File: file, Thread: uint32(os.Getpid())}
		lane.Enter(id, &args, 0, lane.Now(), nil)
		lane.Inputs(&api.Funcs[id], &args, 0)
		return lane
	}
	succeed := func(id api.ID, args api.Args, result uintptr) {
		lane := enter(id, args)
		lane.Return(id, &args, api.CL_SUCCESS, result, lane.Now())
	}
	const queue = 0x3000
	succeed(api.CreateUserEvent, api.Args{}, gate)
	succeed(api.EnqueueMarkerWithWaitList, api.Args{queue, 1, uintptr(unsafe.Pointer(&gate))}, 0)
	enter(api.EnqueueReadBuffer, api.Args{queue + 8, 0, api.CL_TRUE, 6: 1, 7: uintptr(unsafe.Pointer(&unknownEvent))})
	enter(api.WaitForEvents, api.Args{1, uintptr(unsafe.Pointer(&gate))})

	var out output
	stop := (&hang.Watcher{Out: &out, Patience: 50 * time.Millisecond}).Watch(collector)
	Eventually(t, "the first wait", out.has("clWaitForEvents has waited"))
	enter(api.Finish, api.Args{queue})
	Eventually(t, "a later wait", out.has("clFinish has waited"))
	stop()
	file.Leave()
	Check(t, collector.Finish())
	file.Close()

	Contains(t, out.text, "cleat: warning: ", "a user event that nobody has set [hang]", "It waits for clEnqueueMarkerWithWaitList,", "is still waiting")
	if strings.Count(out.text, "[hang]") != 2 {
		t.Errorf("want two findings:\n%s", out.text)
	}
}
