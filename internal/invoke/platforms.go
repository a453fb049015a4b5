package invoke

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/guard"
	"github.com/cleat-cl/cleat/internal/record"
)

var (
	rules = guard.Guard{Objects: guard.Objects{Allocate: record.Allocate, Yield: runtime.Gosched}}

	// changes is held to add a platform, and to start or stop a recording.
	changes sync.Mutex
	// detours holds the reasons that no call can take the direct path.
	detours atomic.Uint32
)

const (
	recording = 1 << iota
	layered
)

// Defaults returns the platforms that may stand in for NULL, best first. If none have
// been chosen yet and open is set, it opens the machine's. Package loader sets it.
var Defaults = func(open bool) []*dispatch.Platform { return nil }

// Register makes calls on a platform's objects possible. It reports false if too many are open.
func Register(p *dispatch.Platform) bool {
	StartFromEnvironment()
	changes.Lock()
	defer changes.Unlock()
	if !rules.Platforms.Add(p) {
		return false
	}
	if r := current.Load(); r != nil {
		r.file.WritePlatform(p)
	}
	return true
}

// Platform returns the open platform with this handle, or nil.
func Platform(handle uintptr) *dispatch.Platform { return rules.Platforms.Platform(handle) }

var askers = sync.Pool{New: func() any { return &dispatch.Asker{Call: ccall.CallArgs, Buffer: make([]byte, 64<<10)} }}

// Ask lends out an Asker.
func Ask(use func(*dispatch.Asker)) {
	ask := askers.Get().(*dispatch.Asker)
	defer askers.Put(ask)
	use(ask)
}

func exactPlatform(route guard.Route) (p *dispatch.Platform) {
	Ask(func(ask *dispatch.Asker) { p = rules.Platforms.Exact(ask, route.Platform, route.Object, route.Handle) })
	return p
}

// sendWithPlatform sends a call whose platform was NULL, and leaves the caller's arguments as they were.
func sendWithPlatform(id api.ID, frame *ccall.Frame, p *dispatch.Platform) api.Status {
	f, changed := &api.Funcs[id], *frame
	arg := &changed.Args[f.Route]
	if f.Params[f.Route].Shape == api.Value {
		*arg = p.Handle
	} else {
		list := slices.Clone(unsafe.Slice(api.Pointer[uintptr](*arg), api.PropertyWords(*arg)))
		if i := guard.PlatformProperty(*arg); i != 0 {
			list[i] = p.Handle
		} else {
			list = append(list, api.CL_CONTEXT_PLATFORM, p.Handle)
		}
		list = append(list, 0)
		*arg = uintptr(unsafe.Pointer(&list[0]))
		defer ccall.Keep(unsafe.Pointer(&list[0]))
	}
	status := send(id, &changed, p)
	frame.Result = changed.Result
	return status
}
