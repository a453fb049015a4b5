// Package evidence asks a driver, after a call has failed, for the limits and properties that explain the failure.
// It only collects the answers. Package explain interprets them.
//
// Asking must not harm the program, so three rules hold. The status decides what is asked, and no object is
// asked about if the status says that it may be invalid. A handle must still point at its driver's dispatch
// table. And questions that would fail are avoided, because a driver may report them to the context's callback.
//
// It is freestanding: see package freestanding.
package evidence

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Question identifies an answer. OpenCL's query names are distinct across all its clGet*Info functions.
type Question struct {
	Handle uint64
	Detail uint64 // the device or the argument's index, for the queries that take one
	Query  uint32
}

// The queries that have no name in OpenCL.
const (
	// AnswerSize is the size that the failed clGet*Info call needed. Its answer is empty if the driver rejects the query at any size.
	AnswerSize = iota + 1
	// ImageFormats is the cl_image_format values that a context supports for the image that could not be created.
	ImageFormats
)

// header precedes each answer, whose bytes are padded to a multiple of eight.
type header struct {
	handle, detail uint64
	query, size    uint32
}

const headerSize = unsafe.Sizeof(header{})

// Next splits the first answer from what Gather returned. It reports false at the end, or if the bytes are damaged.
func Next(evidence []byte) (q Question, answer, rest []byte, ok bool) {
	var h header
	n := uintptr(copy(unsafe.Slice((*byte)(unsafe.Pointer(&h)), headerSize), evidence))
	size := uintptr(h.size)
	if n < headerSize || padded(size) > uintptr(len(evidence))-n {
		return q, nil, nil, false
	}
	return Question{h.handle, h.detail, h.query}, evidence[n : n+size], evidence[n+padded(size):], true
}

func padded(size uintptr) uintptr { return (size + 7) &^ 7 }

// Describes reports whether Gather has something to ask after a call has succeeded. It takes the limits of a new
// context's devices and of a new kernel, with which a reader finds later calls that the driver should have refused.
func Describes(id api.ID) bool {
	creates := api.Funcs[id].Creates
	return creates == api.Context || id == api.CreateKernel || id == api.CreateKernelsInProgram
}

// Gather asks about a call that a platform's driver has failed, or that [Describes] selects.
// The answers lie in the Asker's buffer, and last until its next question.
func Gather(ask *dispatch.Asker, p *dispatch.Platform, id api.ID, args *api.Args, status api.Status, result uintptr) []byte {
	if p == nil || len(ask.Buffer) < minBuffer {
		return nil
	}
	start := uintptr(unsafe.Pointer(&ask.Buffer[0]))
	g := gatherer{
		ask: ask, platform: p, id: id, f: &api.Funcs[id], args: args,
		call:  api.Pointer[callMemory](start),
		start: start + unsafe.Sizeof(callMemory{}),
		limit: (start + uintptr(len(ask.Buffer))) &^ 7,
	}
	g.end = g.start
	if status == api.CL_SUCCESS {
		g.describe(result)
	} else {
		g.investigate(topicsFor(id, status), result)
	}
	return ask.Buffer[g.start-start : g.end-start]
}

const minBuffer = 1024

// callMemory is what C reads and writes during a question. It lies in the Asker's buffer, since a Go stack may move.
type callMemory struct {
	args api.Args
	size uintptr
}

// gatherer appends answers to the memory from start to limit.
type gatherer struct {
	ask               *dispatch.Asker
	platform          *dispatch.Platform
	id                api.ID
	f                 *api.Func
	args              *api.Args
	call              *callMemory
	start, end, limit uintptr
}

// noDetail marks a query whose function takes no device or index.
const noDetail = ^uintptr(0)

// room returns where the next answer goes, and how large it may be.
func (g *gatherer) room() (address, capacity uintptr) {
	address = g.end + headerSize
	return address, g.limit - min(address, g.limit)
}

// send calls the driver with the first n of g.call.args, followed by a capacity, a buffer and a place for the size.
func (g *gatherer) send(getInfo api.ID, n int, capacity, buffer uintptr) bool {
	target, call := g.platform.Entries[getInfo], g.call
	call.size = 0
	call.args[n], call.args[n+1], call.args[n+2] = capacity, buffer, uintptr(unsafe.Pointer(&call.size))
	return target != 0 && api.Status(g.ask.Call(target, &call.args)) == api.CL_SUCCESS
}

// keep turns the bytes that lie in the room into an answer.
func (g *gatherer) keep(handle, detail uintptr, query uint32, size uintptr) []byte {
	address, capacity := g.room()
	if capacity == 0 || size > capacity {
		return nil
	}
	if detail == noDetail {
		detail = 0
	}
	*api.Pointer[header](g.end) = header{uint64(handle), uint64(detail), query, uint32(size)}
	answer := unsafe.Slice(api.Pointer[byte](address), padded(size))
	clear(answer[size:])
	g.end = address + padded(size)
	return answer[:size]
}

// maxText is how much of a long answer is kept, such as a compiler's log.
const maxText = 8 << 10

// query asks one question, and keeps and returns the answer. It returns nil if there is none.
func (g *gatherer) query(getInfo api.ID, handle, detail uintptr, query uint32) []byte {
	address, capacity := g.room()
	// Some drivers clear all the room that they are given, or accept only the exact size.
	if q := api.FindQuery(uintptr(query)); q != nil && !q.Array && !q.Text {
		capacity = min(capacity, uintptr(q.Size))
	}
	n := 2
	g.call.args[0], g.call.args[1] = handle, uintptr(query)
	if detail != noDetail {
		g.call.args[1], g.call.args[2], n = detail, uintptr(query), 3
	}
	if capacity == 0 || !g.send(getInfo, n, capacity, address) {
		return nil
	}
	return g.keep(handle, detail, query, min(g.call.size, capacity, maxText))
}

// number is query for a handle or a number. It returns 0 if there is no answer.
func (g *gatherer) number(getInfo api.ID, handle uintptr, query uint32) uintptr {
	var n uintptr
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&n)), 8), g.query(getInfo, handle, noDetail, query))
	return n
}

// maxListed is how many of a list's devices, events or programs are asked about.
const maxListed = 32

// handles is query for a list of handles.
func (g *gatherer) handles(getInfo api.ID, handle uintptr, query uint32) []uintptr {
	answer := g.query(getInfo, handle, noDetail, query)
	return unsafe.Slice((*uintptr)(unsafe.Pointer(unsafe.SliceData(answer))), min(len(answer)/8, maxListed))
}

// plausible reports whether a handle still looks like an object of the driver.
// Freeing an object usually overwrites its first word, or unmaps it.
func (g *gatherer) plausible(handle uintptr) bool {
	if handle == 0 || g.platform.Opaque() {
		return handle != 0
	}
	routed := g.f.Route != api.None && handle == g.args[g.f.Route] // cleat has read that one already
	return (routed || readable(handle, 8)) && dispatch.TableOf(handle) == g.platform.Table
}

func readable(address, size uintptr) bool {
	return address >= bare.PageSize && bare.Reach(address, size, false) == size
}

// given returns the handles that the call was given in one parameter.
func (g *gatherer) given(i int) []uintptr {
	p, arg := &g.f.Params[i], g.args[i]
	switch {
	case g.f.Outputs&(1<<i) != 0:
	case p.Shape == api.Value:
		return g.args[i : i+1]
	case p.Shape == api.Array:
		if n := min(p.Len(g.args), maxListed); readable(arg, 8*n) {
			return unsafe.Slice(api.Pointer[uintptr](arg), n)
		}
	}
	return nil
}

// object returns the call's first parameter of a kind, if that may be asked about, or else 0.
func (g *gatherer) object(kind api.Object) uintptr {
	for i := range g.f.Params {
		if p := &g.f.Params[i]; p.Object == kind && p.Shape == api.Value && g.plausible(g.args[i]) {
			return g.args[i]
		}
	}
	return 0
}
