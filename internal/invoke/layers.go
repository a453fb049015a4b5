package invoke

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Table is a dispatch table.
type Table = dispatch.Table

// layers holds the outermost layer's function for each slot that some layer takes.
var layers Table

// UseLayers sends calls through a chain of layers. It is called at most once.
func UseLayers(outermost, innermost *Table) {
	for id, function := range outermost {
		if function != innermost[id] {
			layers[id] = function
		}
	}
	detours.Or(layered)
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

func fromLayer(id api.ID, args *api.Args) uintptr {
	f := &api.Funcs[id]
	var verdict check.Verdict
	// A layer may call while the drivers are being opened, so it must not wait for that.
	alreadyOpen := func(bool) []*dispatch.Platform { return Defaults(false) }
	if p, _ := admit(id, args, false, alreadyOpen, &verdict); verdict.Fault == check.NoFault {
		return ccall.CallArgs(p.Entries[id], args)
	}
	return f.Fail(args, verdict.Status)
}
