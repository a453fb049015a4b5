package icd

import (
	"errors"
	"fmt"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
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
	if first && len(chain) > 1 {
		invoke.UseLayers(chain[len(chain)-1], chain[0])
	}
}

func (s *Set) addLayer(library ccall.Library) error {
	getInfo, initialize := library.Symbol("clGetLayerInfo"), library.Symbol("clInitLayer")
	if initialize == 0 {
		initialize = library.Symbol("clInitLayerWithProperties")
	}
	if chain == nil {
		chain = append(chain, invoke.InnermostTable(s.answerLayer))
	}
	var err error
	invoke.Ask(func(ask *dispatch.Asker) {
		outer := new(invoke.Table)
		switch problem, status := ask.AddLayer(getInfo, initialize, chain[len(chain)-1], outer); {
		case problem == "":
			chain = append(chain, outer)
		case status != api.CL_SUCCESS:
			err = fmt.Errorf("%s: %w", problem, status)
		default:
			err = errors.New(problem)
		}
	})
	return err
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
