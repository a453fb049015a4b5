//go:build linux

package shim

import (
	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/check"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// learn asks the driver for what a reader will need to know about a call's results. It returns what the program gets.
func (t *thread) learn(c *call, status api.Status, result uintptr, now uint64) uintptr {
	switch c.id {
	case api.GetExtensionFunctionAddress:
		return t.wrapExtension(c.args[0], result, t.providerOf(result))
	case api.GetExtensionFunctionAddressForPlatform:
		return t.wrapExtension(c.args[1], result, c.platform)
	case api.GetPlatformIDs:
		sawAllPlatforms = sawAllPlatforms || c.args[1] != 0 && c.args[0] >= uintptr(numOffered)
	}
	if !t.recording {
		return result
	}
	f := &api.Funcs[c.id]
	if c.platform == nil && t.depth == 1 && (c.id == api.GetPlatformIDs || f.Route != api.None) { // a nested call may come from a driver that is starting
		t.findPlatforms()
	}
	switch {
	case status == api.CL_DEVICE_NOT_FOUND:
		t.findAllDevices()
	case status != api.CL_SUCCESS:
		if c.platform != nil {
			t.lane.RemarkBuildLog(&t.ask, c.platform, c.id, &c.args, status, result, now)
		}
	case c.id == api.GetDeviceIDs && c.args[3] != 0:
		t.findDevices(api.Word(c.args[3], 0))
	case f.Creates == api.Context:
		t.findDevices(result)
		if p, _ := rules.Platforms.Owner(result); p != nil && !p.Has(api.CL_DEVICE_TYPE_GPU) {
			t.findAllDevices() // to tell whether a GPU stood by
		}
	case f.Traits&api.Describe != 0 && c.platform != nil:
		t.lane.DescribeCreated(&t.ask, &c.platform.Entries, f, &c.args, result)
	}
	if f.Route != api.None && f.Params[f.Route].Object == api.Platform && status != api.CL_INVALID_PLATFORM {
		t.noteStandIn(c, result, now)
	}
	return result
}

// noteStandIn records which platform has got a call whose own was NULL.
func (t *thread) noteStandIn(c *call, result uintptr, now uint64) {
	f, p := &api.Funcs[c.id], c.platform
	var verdict check.Verdict
	if rules.Route(f, &c.args, &verdict); verdict.Fault != check.NullPlatform {
		return
	}
	if p == nil && f.Creates == api.Context {
		p, _ = rules.Platforms.Owner(result)
	}
	if p == nil {
		name, _ := t.ask.Text(next[api.GetPlatformInfo], 0, api.CL_PLATFORM_NAME)
		p = platformNamed(name)
	}
	if p != nil {
		t.lane.RemarkWord(c.id, record.ProviderItem, uint64(p.Number), now)
	}
}

func platformNamed(name []byte) *dispatch.Platform {
	for i := range rules.Platforms.Len() {
		if p := rules.Platforms.Numbered(i + 1); string(p.Name.Bytes()) == string(name) {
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
	for i := range rules.Platforms.Len() {
		if p := rules.Platforms.Numbered(i + 1); string(p.Library.Bytes()) == string(t.mapping.name()) {
			return p
		}
	}
	return nil
}
