//go:build linux

package shim

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// byHandle is the target of a route that leads to whichever driver owns the call.
const byHandle = 1

var (
	// preferred holds the same platforms as offered, with the default one first.
	preferred     [dispatch.MaxPlatforms]*dispatch.Platform
	loading       bare.Lock
	loadingThread *thread // the thread that holds the lock loading
)

func defaultPlatforms(*pipeline.Thread) []*dispatch.Platform { return preferred[:numOffered] }

// offer settles which platforms the program sees, and in what order.
func offer() {
	n := 0
	for i := range checker.Platforms.Len() {
		p := checker.Platforms.Numbered(i + 1)
		switch {
		case !Config.Choice.Made:
			offered[n] = p
			n++
		case string(p.Name.Bytes()) == string(Config.Choice.Platform.Bytes()) && (n == 0 || int(i) == Config.Choice.Index):
			offered[0], n = p, 1
		}
	}
	for i := 1; i < n && Config.Attach == Loader && string(getenv("OCL_ICD_PLATFORM_SORT\x00")) != "none"; i++ {
		for j := i; j > 0 && offered[j].Key().Compare(offered[j-1].Key()) < 0; j-- {
			offered[j], offered[j-1] = offered[j-1], offered[j]
		}
	}
	first, _ := record.Number(getenv("OCL_ICD_DEFAULT_PLATFORM\x00"), 10)
	for i := range n {
		if preferred[i] = offered[i]; uint64(i) <= first && first < uint64(n) {
			preferred[0], preferred[i] = preferred[i], preferred[0]
		}
	}
	numOffered = n
}

// becomeLoader opens the drivers and the layers. It returns false if a layer makes the call while it is being started.
func (t *thread) becomeLoader() bool {
	if loadingThread == t {
		return false
	}
	if loading.Lock(); routes[api.GetPlatformIDs].target.Load() == 0 {
		loadingThread = t
		t.withRoom(startLoader, 0)
		loadingThread = nil
	}
	loading.Unlock()
	return true
}

func startLoader(t *thread, _ uintptr) {
	t.noteLoader(stubAddress(0))
	t.openDrivers()
	if numOffered == 0 {
		complain("no OpenCL driver works: run cleat doctor to see why")
	}
	t.openLayers()
	routeThroughLayers()
}

// listsPlatforms reports whether the shim answers clGetPlatformIDs itself.
func listsPlatforms() bool { return Config.Attach == Loader || Config.Choice.Made }

// answerAsLoader serves the calls that a loader answers itself, if the shim is the loader or hides platforms.
func (t *thread) answerAsLoader(c *call) (send bool) {
	c.Status, c.Result = api.CL_SUCCESS, 0
	if pipe.Takes(c.ID, pipeline.Owners|pipeline.Choice) {
		t.findPlatforms()
	}
	switch {
	case c.ID == api.GetPlatformIDs && listsPlatforms():
		c.Result = uintptr(dispatch.List(offered[:numOffered], &c.Sent))
	case Config.Attach != Loader:
		return true
	case c.ID == api.GetExtensionFunctionAddressForPlatform:
		return c.Sent[1] != 0 // some drivers crash on a NULL name, which other loaders keep from them
	case c.ID == api.GetExtensionFunctionAddress && c.Sent[0] != 0:
		c.Result = t.functionOfAny(c.Sent[0])
	case c.ID == api.GetICDLoaderInfoOCLICD:
		length := len(bare.CString(uintptr(unsafe.Pointer(&Config.Version)), 255))
		c.Result = uintptr(dispatch.Describe(bare.String(Config.Version[:length+1]), &c.Sent))
	}
	return false
}

// functionOfAny answers clGetExtensionFunctionAddress. A function in the table gets a stub, which finds its platform at each call.
// Any other is fetched from the platform whose suffix ends the name.
func (t *thread) functionOfAny(name uintptr) uintptr {
	id, known := findFunction(name)
	if !known {
		return t.functionBySuffix(name)
	}
	switch f := &api.Funcs[id]; {
	case f.Since != 0 || f.Traits&api.Private != 0:
		return 0
	case f.Traits&api.Local == 0:
		return t.stubForAll(name, id)
	}
	return stubAddress(uintptr(id))
}
