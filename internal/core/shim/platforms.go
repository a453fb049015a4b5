//go:build linux

package shim

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

var (
	// below holds the loader's functions, or those of the layer below. The shim's own questions go there.
	below [api.NumSlots]uintptr

	platformsFound atomic.Bool
	// surveys holds for each platform 0, the thread that is describing its devices, or surveyed.
	surveys [dispatch.MaxPlatforms + 1]atomic.Uint64
)

const surveyed = 1 << 32

func opensDrivers() bool { return Config.Attach == Driver || Config.Attach == Loader }

// discover registers what the pipeline needs to route a call, and to show it only the chosen device.
func discover(thread *pipeline.Thread, c *pipeline.Call) {
	t := threadOf(thread)
	t.findPlatforms()
	if Config.Choice.Device != 0 && numOffered > 0 && check.WantedDeviceType(c.ID, &c.Given) != 0 {
		t.findDevices(offered[0].Handle)
	}
}

// findPlatforms registers the platforms of another loader. It makes that loader open its drivers, so it is only
// called when the program does too. It leaves out nested calls, which may come from a driver that is still starting.
func (t *thread) findPlatforms() {
	if !platformsFound.Load() && !opensDrivers() && t.depth <= 1 {
		t.withRoom(askLoaderForPlatforms, 0)
	}
}

func askLoaderForPlatforms(t *thread, _ uintptr) {
	count, status := t.ask.Platforms(below[api.GetPlatformIDs], &t.handles)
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
		copy(p.Entries[:], below[:])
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
	t.tryMissingDrivers()
}

func register(p *dispatch.Platform) {
	changing.Lock()
	if checker.Platforms.Platform(p.Handle) == nil && checker.Platforms.Add(p) && trace != nil {
		trace.WritePlatform(p)
	}
	changing.Unlock()
}

// findDevices describes the devices of an object's platform. Asking for devices starts a driver,
// so this is put off until the program has an object of that platform.
func (t *thread) findDevices(object uintptr) {
	table := dispatch.TableOf(object)
	for i := range checker.Platforms.Len() {
		if p := checker.Platforms.Numbered(i + 1); p.Table == table && !opensDrivers() {
			t.survey(p)
		}
	}
}

// findAllDevices is for the moments at which a finding may depend on what the other platforms have.
func (t *thread) findAllDevices() {
	for i := uint32(0); i < checker.Platforms.Len() && !opensDrivers(); i++ {
		t.survey(checker.Platforms.Numbered(i + 1))
	}
}

// survey describes a platform's devices, once. Other threads wait for the result only if they must show the chosen device.
func (t *thread) survey(p *dispatch.Platform) {
	if s := &surveys[p.Number]; s.CompareAndSwap(0, uint64(t.lane.Thread)) {
		t.withRoom(describeDevices, uintptr(p.Number))
		s.Store(surveyed)
	} else {
		for Config.Choice.Device != 0 && s.Load() != surveyed && s.Load() != uint64(t.lane.Thread) {
			bare.Yield()
		}
	}
}

func describeDevices(t *thread, platformNumber uintptr) {
	p := checker.Platforms.Numbered(uint32(platformNumber))
	p.Survey(&t.ask)
	p.DropMissing(true)
	if t.Lane != nil {
		t.lane.File.WriteDevices(p)
	}
}
