package invoke

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/bare"
)

// Region is a phase of one goroutine.
type Region struct {
	id        uint64
	goroutine uintptr
}

var regions struct {
	last      atomic.Uint64 // the ID of the newest
	innermost bare.Table    // maps a goroutine to its newest open region

	sync.Mutex
	open map[uintptr][]uint64 // by goroutine
}

// BeginRegion returns the zero Region unless calls are being recorded.
func BeginRegion(name string) Region {
	StartFromEnvironment()
	r := current.Load()
	if r == nil {
		return Region{}
	}
	region := Region{regions.last.Add(1), ccall.CurrentGoroutine()}
	t := r.borrow()
	t.lane.Region(region.id, t.Region, append([]byte{}, name...))
	t.giveBack()
	changeRegions(region.goroutine, func(open []uint64) []uint64 { return append(open, region.id) })
	return region
}

// End may be called from any goroutine, and more than once.
func (region Region) End() {
	if region.id == 0 {
		return
	}
	changeRegions(region.goroutine, func(open []uint64) []uint64 {
		return slices.DeleteFunc(open, func(id uint64) bool { return id == region.id })
	})
	if r := current.Load(); r != nil {
		t := r.borrow()
		t.lane.Region(region.id, 0, nil)
		t.giveBack()
	}
}

func changeRegions(goroutine uintptr, change func([]uint64) []uint64) {
	const maxDepth = 1 << 10 // regions that are never ended would pile up
	regions.Lock()
	defer regions.Unlock()
	open := change(regions.open[goroutine])
	if len(open) == 0 {
		delete(regions.open, goroutine)
		regions.innermost.Set(goroutine, 0)
		return
	}
	if regions.open == nil {
		regions.open = map[uintptr][]uint64{}
	}
	regions.open[goroutine] = open[max(len(open)-maxDepth, 0):]
	regions.innermost.Set(goroutine, open[len(open)-1])
}
