package icd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/ccall"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/invoke"
)

var (
	// chain holds the dispatch table below the first layer, and then the table above each layer. Layers keep
	// pointers into them. A process has one chain, which the first Set with layers makes.
	chain       []*invoke.Table
	layerFaults = map[ccall.Library]error{}
	// toClose lists the layers that want clDeinitLayer called, innermost first.
	toClose []openLayer
)

type openLayer struct {
	*Driver
	deinit uintptr
}

// CloseLayers calls clDeinitLayer in each layer that has it, outermost first. That is when such a layer writes its report.
// Later OpenCL calls bypass all layers, and a second CloseLayers does nothing.
//
// A C program's loader does this as the program exits, but Go runs nothing at exit. So a program
// that may be used with layers should call it last, when no other OpenCL call is in progress.
func CloseLayers() error {
	opening.Lock()
	defer opening.Unlock()
	if len(chain) > 1 {
		invoke.UseLayers(chain[0], chain[0])
	}
	var errs []error
	for _, layer := range slices.Backward(toClose) {
		if status := api.Status(ccall.Call(layer.deinit)); status != api.CL_SUCCESS {
			errs = append(errs, fmt.Errorf("clDeinitLayer failed in the layer %s: %w", layer, status))
		}
	}
	toClose = nil
	return errors.Join(errs...)
}

func (s *Set) openLayers() {
	first := chain == nil
	loaded := libraries{}
	for _, d := range s.Layers {
		library, ok := loaded.open(d)
		if !ok {
			continue
		}
		if first {
			layerFaults[library] = s.addLayer(library, d)
		}
		fault, inChain := layerFaults[library]
		if !inChain {
			fault = errors.New("this process has already chosen its layers")
		}
		d.Err = fault
	}
	if first && len(chain) > 1 {
		invoke.UseLayers(chain[len(chain)-1], chain[0])
	}
}

// layerEntryPoints returns the functions that start and end a layer. The second is 0 if none is to be called.
// clInitLayer lets a layer rely on atexit, which never runs in a Go program, so the newer pair is preferred.
func layerEntryPoints(library ccall.Library) (initialize, deinit uintptr) {
	if initialize := library.Symbol("clInitLayerWithProperties"); initialize != 0 {
		return initialize, library.Symbol("clDeinitLayer")
	}
	return library.Symbol("clInitLayer"), 0
}

func (s *Set) addLayer(library ccall.Library, d *Driver) error {
	initialize, deinit := layerEntryPoints(library)
	if chain == nil {
		chain = append(chain, invoke.InnermostTable(s.answerLayer))
	}
	var err error
	invoke.Ask(func(ask *dispatch.Asker) {
		outer := new(invoke.Table)
		switch problem, status := ask.AddLayer(library.Symbol("clGetLayerInfo"), initialize, chain[len(chain)-1], outer); {
		case problem == "":
			chain = append(chain, outer)
		case status != api.CL_SUCCESS:
			err = fmt.Errorf("%s: %w", problem, status)
		default:
			err = errors.New(problem)
		}
	})
	if err == nil && deinit != 0 {
		toClose = append(toClose, openLayer{d, deinit})
	}
	return err
}

// answerLayer answers a layer's calls of the functions that have no driver, such as clGetPlatformIDs.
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
