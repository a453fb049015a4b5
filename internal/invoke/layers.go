package invoke

import (
	"sync/atomic"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
)

// Table is a dispatch table.
type Table = dispatch.Table

// layers holds the outermost layer's function for each slot that some layer takes. It is nil without layers.
var layers atomic.Pointer[Table]

// UseLayers sends calls through a chain of layers, given the tables at its two ends.
// A later call replaces the chain. With the same table at both ends, calls bypass all layers.
func UseLayers(outermost, innermost *Table) {
	taken := new(Table)
	for id, function := range outermost {
		if function != innermost[id] {
			taken[id] = function
		}
	}
	layers.Store(taken)
	changes.Lock()
	defer changes.Unlock()
	replan(pipeline.HostStep, 0)
}

func layerFor(id api.ID) uintptr {
	if taken := layers.Load(); taken != nil && id < api.NumSlots {
		return taken[id]
	}
	return 0
}

// InnermostTable makes the C functions with which the last layer reaches the drivers.
// Those that the loader answers itself go to answer.
func InnermostTable(answer func(api.ID, *api.Args) uintptr) *Table {
	table := new(Table)
	for id := range api.ID(api.NumSlots) {
		table[id] = ccall.Export(func(args *api.Args) uintptr {
			f := &api.Funcs[id]
			f.Normalize(args)
			if f.Traits&api.Local != 0 {
				return answer(id, args)
			}
			return fromLayer(id, args)
		})
	}
	return table
}

// belowLayers is what a call omits when it comes from the last layer. The other steps were taken above the layers.
const belowLayers = ^pipeline.Routing

func fromLayer(id api.ID, args *api.Args) uintptr {
	c := newPassage(id, args)
	defer c.free()
	c.unrecorded.Omit = belowLayers
	if !c.before() {
		return api.Funcs[id].Fail(args, c.Status)
	}
	return ccall.CallArgs(c.Target, &c.Sent)
}
