package icd

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

var (
	// chain keeps every table that a layer may point at. A process has one chain, made by the first Set that has layers.
	chain       []*invoke.Table
	layerFaults = map[ccall.Library]error{}
)

func (s *Set) openLayers() {
	first := chain == nil
	loaded := libraries{}
	for _, d := range s.Layers {
		library, ok := loaded.open(d)
		if !ok {
			continue
		}
		if first {
			layerFaults[library] = s.addLayer(library)
		}
		if d.Err, ok = layerFaults[library]; !ok {
			d.Err = errors.New("this process has already chosen its layers")
		}
	}
	if first && chain != nil {
		invoke.UseLayers(chain[len(chain)-1], chain[0])
	}
}

func (s *Set) addLayer(library ccall.Library) error {
	getInfo, initialize := library.Symbol("clGetLayerInfo"), library.Symbol("clInitLayer")
	if initialize == 0 {
		initialize = library.Symbol("clInitLayerWithProperties")
	}
	if getInfo == 0 || initialize == 0 {
		return errors.New("it is not an OpenCL layer, because it does not export clGetLayerInfo and clInitLayer")
	}
	var version, length uint32
	status := api.Status(ccall.Call(getInfo, api.CL_LAYER_API_VERSION, 4, uintptr(unsafe.Pointer(&version)), 0))
	if status != api.CL_SUCCESS || version != api.CL_LAYER_API_VERSION_100 {
		return fmt.Errorf("its layer API has version %d, not %d", version, api.CL_LAYER_API_VERSION_100)
	}

	if chain == nil {
		chain = append(chain, invoke.InnermostTable(s.answerLayer))
	}
	inner := chain[len(chain)-1]
	var offered uintptr
	status = api.Status(ccall.Call(initialize, api.NumSlots, uintptr(unsafe.Pointer(inner)),
		uintptr(unsafe.Pointer(&length)), uintptr(unsafe.Pointer(&offered)), 0))
	if status != api.CL_SUCCESS || offered == 0 {
		return fmt.Errorf("clInitLayer gave no table: %w", status)
	}
	outer := *inner
	for id := range uintptr(min(length, api.NumSlots)) {
		if function := api.Word(offered, id); function != 0 {
			outer[id] = function
		}
	}
	chain = append(chain, &outer)
	return nil
}

// answerLayer serves the entry points that reach no driver.
func (s *Set) answerLayer(id api.ID, args *api.Args) uintptr {
	if id != api.GetPlatformIDs {
		return 0
	}
	var tables []*dispatch.Platform
	for _, p := range s.Platforms {
		tables = append(tables, p.table())
	}
	return uintptr(dispatch.List(tables, args))
}
