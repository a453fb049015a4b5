//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

var keptLoaderSite uintptr

// answerLoader serves what a loader asks of a layer or a driver before it uses them.
func (t *thread) answerLoader(id api.ID, args *api.Args) uintptr {
	if t.loaderSite != keptLoaderSite {
		// The shim keeps pointers to the loader's functions, so it takes a reference that it never gives back.
		keptLoaderSite = t.loaderSite
		openLibraryAt(t.loaderSite)
		t.noteLoader(t.loaderSite)
	}
	switch id {
	case api.GetLayerInfo:
		return uintptr(layerInfo(args[0], args[1], args[2], args[3]))
	case api.InitLayer, api.InitLayerWithProperties:
		return uintptr(t.initLayer(args[0], args[1], args[2], args[3]))
	}
	return t.answerAsDriver(id, args)
}

func layerInfo(name, room, value, sizeRet uintptr) api.Status {
	answer := "cleat\x00"
	if name == api.CL_LAYER_API_VERSION {
		answer = string(rune(api.CL_LAYER_API_VERSION_100)) + "\x00\x00\x00"
	} else if name != api.CL_LAYER_NAME {
		return api.CL_INVALID_VALUE
	}
	return dispatch.Answer(answer, room, value, sizeRet)
}

// initLayer takes a table of any length. Each loader in the process gets a table of its own back.
func (t *thread) initLayer(slots, inner, slotsRet, tableRet uintptr) api.Status {
	if inner == 0 || slotsRet == 0 || tableRet == 0 {
		return api.CL_INVALID_VALUE
	}
	table := bare.New[[api.NumSlots]uintptr]()
	if table == nil {
		return api.CL_OUT_OF_HOST_MEMORY
	}
	slots = min(slots, api.NumSlots)
	for id := range slots {
		below[id] = api.Word(inner, id)
		table[id] = wrap(api.ID(id), below[id], nil)
	}
	*api.Pointer[uint32](slotsRet), *api.Pointer[*[api.NumSlots]uintptr](tableRet) = uint32(slots), table
	return api.CL_SUCCESS
}
