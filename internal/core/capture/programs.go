package capture

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// The parameters of clCreateProgramWithBinary.
const devicesParam, lengthsParam, binariesParam, statusesParam = 1, 3, 4, 5

func (c *Call) remarkBinaries() {
	for i := range c.Given[devicesParam] {
		c.remark(record.Input, 0, span(api.Word(c.Given[binariesParam], i), api.Word(c.Given[lengthsParam], i)), false)
	}
}

// noteFetched follows a query for a program's binaries. A replay can then tell which source a later binary was built from.
func (cp *Capturer) noteFetched(c *Call) {
	var room [dispatch.MaxDevices]uintptr
	for i, size := range c.Thread.Ask.Words(c.entry(api.GetProgramInfo), c.Given[0], api.CL_PROGRAM_BINARY_SIZES, room[:]) {
		if 8*uintptr(i) >= c.Given[2] {
			break
		}
		if binary := api.Word(c.Given[3], uintptr(i)); binary != 0 && size != 0 {
			c.remark(record.Fetched, 0, span(binary, size), false)
			cp.fetched.Set(identify(binary, size), 1)
		}
	}
}

// identify returns a number for a binary, which is not 0.
func identify(binary, size uintptr) uintptr {
	if bare.Reach(binary, size, false) < size {
		return 1
	}
	return uintptr(record.DigestOf(unsafe.Slice(api.Pointer[byte](binary), size))[0])
}

// admitBinaries refuses binaries from an earlier run, as a driver refuses those of an earlier version.
func (cp *Capturer) admitBinaries(c *Call) api.Status {
	lengths, binaries := c.Given[lengthsParam], c.Given[binariesParam]
	if c.Given[devicesParam] == 0 || lengths == 0 || binaries == 0 || cp.fetched.Get(identify(api.Word(binaries, 0), api.Word(lengths, 0))) != 0 {
		return api.CL_SUCCESS
	}
	for i := uintptr(0); c.Given[statusesParam] != 0 && i < c.Given[devicesParam]; i++ {
		*api.Pointer[api.Status](c.Given[statusesParam] + 4*i) = api.CL_INVALID_BINARY
	}
	return api.CL_INVALID_BINARY
}

// requestHeaders follows a build. Most sources include nothing, and so do not wait for the collector.
func (c *Call) requestHeaders() {
	const optionsParam = 3
	ask, getInfo := c.Thread.Ask, c.entry(api.GetProgramInfo)
	size := ask.Into(getInfo, c.Given[0], api.CL_PROGRAM_SOURCE, 0, 0)
	if size <= 1 {
		return
	}
	room := bare.Allocate(size)
	if room == 0 {
		return
	}
	ask.Into(getInfo, c.Given[0], api.CL_PROGRAM_SOURCE, size, room)
	options, source := bare.CString(c.Given[optionsParam], record.MaxTextBytes), bare.CString(room, size)
	if mentionsInclude(source) || mentionsInclude(options) {
		c.Thread.Lane.RequestHeaders(c.ID, options, source, c.now)
	}
	bare.Free(room, size)
}

func mentionsInclude(text []byte) bool {
	for i := range text {
		if bare.HasPrefix(bare.String(text[i:]), "include") {
			return true
		}
	}
	return false
}
