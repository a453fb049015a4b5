//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// learn follows a call that has returned. A Go program knows its platforms and its functions from the start,
// but the shim learns of them only as the program does. It may replace the call's Result with a stub.
func (t *thread) learn(c *call, now uint64) {
	args := &c.Given
	switch {
	case c.ID == api.GetExtensionFunctionAddress:
		c.Result = t.wrapExtension(args[0], c.Result, t.providerOf(c.Result))
		return
	case c.ID == api.GetExtensionFunctionAddressForPlatform:
		c.Result = t.wrapExtension(args[1], c.Result, c.Platform)
		return
	case c.ID == api.GetPlatformIDs && args[1] != 0 && args[0] >= uintptr(numOffered):
		sawAllPlatforms = true
	case c.Status == api.CL_DEVICE_NOT_FOUND && Config.Attach == Loader:
		t.explainSearch(c)
	}
	if t.Lane == nil {
		return
	}
	f := &api.Funcs[c.ID]
	if c.Platform == nil && (c.ID == api.GetPlatformIDs || f.Route != api.None) {
		t.findPlatforms()
	}
	switch {
	case c.Status == api.CL_DEVICE_NOT_FOUND:
		t.findAllDevices()
	case c.Status != api.CL_SUCCESS:
	case c.ID == api.GetDeviceIDs && args[3] != 0:
		t.findDevices(api.Word(args[3], 0))
	case f.Creates == api.Context:
		t.findDevices(c.Result)
		if p, _ := checker.Platforms.Owner(c.Result); p != nil && !p.Has(api.CL_DEVICE_TYPE_GPU) {
			t.findAllDevices() // so that a report can tell whether a GPU stood idle
		}
	case f.Creates == api.Queue && tracker.Every != 0:
		t.hookExit()
	}
	if f.Route != api.None && f.Params[f.Route].Object == api.Platform && c.Status != api.CL_INVALID_PLATFORM {
		t.recordDefaultPlatform(c, now)
	}
}

// recordDefaultPlatform records which platform has got a call, if the program passed NULL for it.
func (t *thread) recordDefaultPlatform(c *call, now uint64) {
	f, p := &api.Funcs[c.ID], c.Platform
	var verdict check.Verdict
	if checker.Route(f, &c.Given, &verdict); verdict.Fault != check.NullPlatform {
		return
	}
	if p == nil && f.Creates == api.Context {
		p, _ = checker.Platforms.Owner(c.Result)
	}
	if p == nil { // the loader sends this query where it has sent the call
		name, _ := t.ask.Text(below[api.GetPlatformInfo], 0, api.CL_PLATFORM_NAME)
		p = platformNamed(name)
	}
	if p != nil {
		t.lane.RemarkWord(c.ID, record.ProviderItem, uint64(p.Number), now)
	}
}

func platformNamed(name []byte) *dispatch.Platform {
	for i := range checker.Platforms.Len() {
		if p := checker.Platforms.Numbered(i + 1); string(p.Name.Bytes()) == string(name) {
			return p
		}
	}
	return nil
}

// providerOf returns the first platform of the library that holds a function, or nil.
func (t *thread) providerOf(function uintptr) *dispatch.Platform {
	if function == 0 || isStub(function) || !t.mapping.find(function) {
		return nil
	}
	for i := range checker.Platforms.Len() {
		if p := checker.Platforms.Numbered(i + 1); string(p.Library.Bytes()) == string(t.mapping.name()) {
			return p
		}
	}
	return nil
}
