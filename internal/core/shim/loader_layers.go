//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// When the shim is the loader, it also loads the user's layers.

// openLayer is a layer that has been started.
type openLayer struct {
	inner           *openLayer // the layer below it, or nil
	library, deinit uintptr
	// The layer keeps a pointer to the table below it. Only the innermost layer has to bring that one.
	table, drivers dispatch.Table
}

var outermostLayer *openLayer

// openLayers starts the layers that .lay files and OPENCL_LAYERS name. The last one gets each call first.
func (t *thread) openLayers() {
	t.addLayers(bare.CString(uintptr(unsafe.Pointer(&Config.Layers)), unsafe.Sizeof(Config.Layers)), '\n')
	t.addLayers(getenv("OPENCL_LAYERS\x00"), ':')
	clearDlerror()
}

func (t *thread) addLayers(list []byte, separator byte) {
	for name, rest := cut(list, separator); len(name)+len(rest) > 0; name, rest = cut(rest, separator) {
		if len(name) == 0 {
			continue
		}
		if problem := t.addLayer(bare.String(name)); problem != "" {
			complain("the layer ", bare.String(name), " was skipped: ", problem)
		}
	}
}

func (t *thread) addLayer(name string) (problem string) {
	library := dlopen(t.join(name), 0)
	if library == 0 {
		return bare.String(bare.CString(callC(Libc.Dlerror, 0, 0, 0, 0, 0), 512))
	}
	if isOpenLayer(library) || t.dlsym(library, dispatch.ShimMarker) != 0 { // a second shim would record each call again
		return ""
	}
	layer := bare.New[openLayer]()
	if layer == nil {
		return "there is no memory"
	}
	layer.inner, layer.library = outermostLayer, library
	below := &layer.drivers
	if layer.inner != nil {
		below = &layer.inner.table
	} else {
		for id := range below {
			below[id] = wrap(api.ID(id), byHandle, nil)
		}
	}
	// A layer that is started in the old way cleans up by itself, and must not be told to as well.
	initialize := t.dlsym(library, "clInitLayerWithProperties")
	if initialize != 0 {
		layer.deinit = t.dlsym(library, "clDeinitLayer")
	} else {
		initialize = t.dlsym(library, "clInitLayer")
	}
	if problem, _ = t.askOpenly.AddLayer(t.dlsym(library, "clGetLayerInfo"), initialize, below, &layer.table); problem == "" {
		outermostLayer = layer
	}
	return problem
}

func isOpenLayer(library uintptr) bool {
	layer := outermostLayer
	for layer != nil && layer.library != library {
		layer = layer.inner
	}
	return layer != nil
}

// routeThroughLayers sends the exported functions to the outermost layer, or without one, to the drivers.
func routeThroughLayers() {
	for id := api.NumFuncs - 1; id >= 0; id-- { // clGetPlatformIDs is last, and tells becomeLoader that all are done
		r, target := &routes[id], uintptr(byHandle)
		if outermostLayer != nil && id < api.NumSlots {
			target = outermostLayer.table[id]
		}
		r.id = api.ID(id)
		r.target.Store(target)
	}
}

// closeLayers calls clDeinitLayer in each layer that has it, outermost first. Later calls pass by the layers that it has ended.
func closeLayers() {
	for outermostLayer != nil {
		deinit := outermostLayer.deinit
		outermostLayer = outermostLayer.inner
		routeThroughLayers()
		if deinit != 0 {
			callC(deinit, 0, 0, 0, 0, 0)
		}
	}
}
