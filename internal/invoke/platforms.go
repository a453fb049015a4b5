package invoke

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

// changes is held to add a platform, to change the plan, and to start or stop a recording.
var changes sync.Mutex

func init() { bare.Yield = runtime.Gosched }

// Defaults returns the platforms that may stand in for NULL, best first. If none have
// been chosen yet and open is set, it opens the machine's. Package loader sets it.
var Defaults = func(open bool) []*dispatch.Platform { return nil }

// Register makes calls on a platform's objects possible. If it cannot, it says what is wrong with the platform.
func Register(p *dispatch.Platform) (fault string) {
	StartFromEnvironment()
	changes.Lock()
	defer changes.Unlock()
	if rules.Platforms.Len() > 0 {
		if first := rules.Platforms.Numbered(1); (first.Opaque() || p.Opaque()) && first.Driver != p.Driver {
			return fmt.Sprintf("cannot share a process with %q, because nothing tells their handles apart: use one or the other", &first.Name)
		}
	}
	if p.Opaque() {
		replan(pipeline.HostStep, 0) // the shortcuts would follow its handles
	}
	if !rules.Platforms.Add(p) {
		return fmt.Sprintf("is one more than the %d that a process can open: name fewer drivers", dispatch.MaxPlatforms)
	}
	if r := current.Load(); r != nil {
		for file := range r.files {
			file.WritePlatform(p)
		}
	}
	return ""
}

// Platform returns the open platform with this handle, or nil.
func Platform(handle uintptr) *dispatch.Platform { return rules.Platforms.Platform(handle) }

// HasOwner reports whether an object belongs to a platform that is open.
func HasOwner(handle uintptr) bool {
	if rules.Platforms.Len() == 0 {
		return false
	}
	p, _ := rules.Platforms.Owner(handle)
	return p != nil
}

func newAsker() *dispatch.Asker {
	return &dispatch.Asker{Call: ccall.CallArgs, Buffer: make([]byte, 64<<10)}
}

var askers = sync.Pool{New: func() any { return newAsker() }}

// Ask lends out an Asker, for calls of cleat's own that no trace shows.
func Ask(use func(*dispatch.Asker)) {
	ask := askers.Get().(*dispatch.Asker)
	defer askers.Put(ask)
	use(ask)
}

// exactPlatform tells apart the platforms that share a dispatch table.
func exactPlatform(route check.Route) (p *dispatch.Platform) {
	Ask(func(ask *dispatch.Asker) { p = rules.Platforms.Exact(ask, route.Platform, route.Object, route.Handle) })
	return p
}
