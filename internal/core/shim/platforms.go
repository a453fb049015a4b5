//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

var (
	rules check.Checker
	// next holds the loader's functions, or those of the layer below. The probe's own questions go there.
	next [api.NumSlots]uintptr

	platformsFound atomic.Bool
	// surveys holds for each platform 0, the thread that is describing its devices, or surveyed.
	surveys [dispatch.MaxPlatforms + 1]atomic.Uint64
)

const surveyed = 1 << 32

func opensDrivers() bool { return Config.Attach == Driver || Config.Attach == Loader }

// findPlatforms follows a call that has made the loader open its drivers.
func (t *thread) findPlatforms() {
	if platformsFound.Load() || opensDrivers() {
		return
	}
	count, status := t.ask.Platforms(next[api.GetPlatformIDs], &t.handles)
	for i := uintptr(0); status == api.CL_SUCCESS && i < min(count, dispatch.MaxPlatforms); i++ {
		p := bare.New[dispatch.Platform]()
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
		p.DropMissing(false)
		register(p)
	}
	changing.Lock()
	if !platformsFound.Load() {
		offer()
	}
	changing.Unlock()
	platformsFound.Store(true)
}

func register(p *dispatch.Platform) {
	changing.Lock()
	if rules.Platforms.Platform(p.Handle) == nil && rules.Platforms.Add(p) && trace != nil {
		trace.WritePlatform(p)
	}
	changing.Unlock()
}

// findDevices describes the devices of an object's platform. It waits for such an object,
// because asking for devices starts a driver, which the program may never have done.
func (t *thread) findDevices(object uintptr) {
	table := dispatch.TableOf(object)
	for i := range rules.Platforms.Len() {
		if p := rules.Platforms.Numbered(i + 1); p.Table == table && !opensDrivers() {
			t.survey(p)
		}
	}
}

// findAllDevices is for the moments at which a finding may depend on what the other platforms have.
func (t *thread) findAllDevices() {
	for i := uint32(0); i < rules.Platforms.Len() && !opensDrivers(); i++ {
		t.survey(rules.Platforms.Numbered(i + 1))
	}
}

// survey lets other threads wait for it only if they have to show one of the devices.
func (t *thread) survey(p *dispatch.Platform) {
	if s := &surveys[p.Number]; s.CompareAndSwap(0, uint64(t.lane.Thread)) {
		p.Survey(&t.ask)
		if p.DropMissing(true); t.recording {
			t.lane.File.WriteDevices(p)
		}
		s.Store(surveyed)
	} else {
		for Config.Choice.Device != 0 && s.Load() != surveyed && s.Load() != uint64(t.lane.Thread) {
			bare.Yield()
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
