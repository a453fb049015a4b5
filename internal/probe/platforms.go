package probe

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/guard"
	"github.com/cleat-cl/cleat/internal/record"
)

var (
	rules = guard.Guard{Objects: guard.Objects{Allocate: record.Allocate, Yield: yield}}
	// next holds the loader's functions, or those of the layer below. The probe's own questions go there.
	next [api.NumSlots]uintptr

	platformsFound atomic.Bool
	devicesFound   [dispatch.MaxPlatforms + 1]atomic.Bool
)

// findPlatforms follows a call that has made the loader open its drivers.
func (t *thread) findPlatforms() {
	if platformsFound.Load() || Config.Attach == Driver {
		return
	}
	count, status := t.ask.Platforms(next[api.GetPlatformIDs], &t.handles)
	for i := uintptr(0); status == api.CL_SUCCESS && i < min(count, dispatch.MaxPlatforms); i++ {
		p := allocate[dispatch.Platform]()
		if p == nil || dispatch.TableOf(t.handles[i]) == 0 {
			continue
		}
		p.Handle, p.Table = t.handles[i], dispatch.TableOf(t.handles[i])
		code := p.Table
		if p.ICD2 = dispatch.IsICD2(p.Table); p.ICD2 {
			p.Data = api.Word(p.Handle, 1)
			code = p.Data
		}
		if code != 0 && t.mapping.find(api.Word(code, uintptr(api.GetDeviceIDs))) {
			p.Library.Set(t.mapping.name())
			p.Driver = t.mapping.start
		}
		copy(p.Entries[:], next[:])
		_ = p.Identify(&t.ask) // without a name, it still tells calls apart
		register(p)
	}
	platformsFound.Store(true)
}

func register(p *dispatch.Platform) {
	changing.lock()
	if rules.Platforms.Platform(p.Handle) == nil && rules.Platforms.Add(p) && trace != nil {
		trace.WritePlatform(p)
	}
	changing.unlock()
}

// findDevices describes the devices of an object's platform. It waits for such an object,
// because asking for devices starts a driver, which the program may never have done.
func (t *thread) findDevices(object uintptr) {
	table := dispatch.TableOf(object)
	for i := range rules.Platforms.Len() {
		if p := rules.Platforms.Numbered(i + 1); p.Table == table && Config.Attach != Driver && !devicesFound[p.Number].Swap(true) {
			p.FindDevices(&t.ask)
			t.lane.File.WriteDevices(p)
		}
	}
}

// namesakesDiffer reports whether a reader could tell p from the platforms that share its table.
func namesakesDiffer(p *dispatch.Platform) bool {
	for i := range rules.Platforms.Len() {
		if other := rules.Platforms.Numbered(i + 1); other.Table == p.Table && string(other.Name.Bytes()) != string(p.Name.Bytes()) {
			return true
		}
	}
	return false
}
