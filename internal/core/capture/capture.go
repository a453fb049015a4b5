// Package capture adds to a trace the data that passes between a program and its driver, so that the trace can be replayed.
// It only copies, and never waits for a command: package script works out what the copies mean.
//
// It is freestanding: see package freestanding.
package capture

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
	"github.com/cleat-cl/cleat/internal/core/record"
)

const (
	// Variable stands for --capture.
	Variable = "CLEAT_CAPTURE"
	// FromSource is its value for --from-source.
	FromSource = "source"
)

// Capturer holds what is known about a process's host memory.
type Capturer struct {
	// FromSource refuses a binary that the process has not fetched itself, so that the program builds from source instead.
	FromSource bool

	lock        bare.Lock // guards the lists and their entries
	settling    bare.Lock // held by the one thread that may remove pending entries
	pending     list      // commands that have not been seen to end
	mappings    list
	allocations list // of shared virtual memory
	spare       *entry

	anyShared atomic.Bool // the process has memory that the host can change without a call: see shared.go
	shared    bare.Table  // maps the key of such memory to its entry
	keys      bare.Table  // maps a memory object, or a kernel's argument, to the key of such memory that it leads to
	fetched   bare.Table  // holds the start of the digest of each binary that the program has fetched
	tickets   atomic.Uint64
	callbacks atomic.Uint64 // how many times the program may have learnt of a command's end unseen
}

// WantsSource reports whether a value of Variable asks for Capturer.FromSource.
func WantsSource(value []byte) bool {
	for i, letter := range value {
		if i >= len(FromSource) || letter|0x20 != FromSource[i] {
			return false
		}
	}
	return len(value) == len(FromSource)
}

// Call is a call on its way through a Capturer.
type Call struct {
	ID          api.ID
	Platform    *dispatch.Platform
	Given, Sent *api.Args
	Thread      *Thread
	Stack       uintptr // where the caller's frame begins, or 0
	Nested      bool    // it is made from within another
	*State

	now uint64 // the time for its remarks
}

// State lasts from Before to After. C writes into it.
type State struct {
	ownEvent   uintptr // receives the command's event, if nobody else has asked for it
	usesShared bool
}

// Thread is what one thread needs to use a Capturer.
type Thread struct {
	Ask  *dispatch.Asker
	Lane *record.Lane

	isProgramThread bool // it has waited or made a queue, which a driver's callback thread may not do
}

// Wants reports whether a Capturer has anything to do for an entry point.
func Wants(id api.ID) bool {
	f := &api.Funcs[id]
	return f.Traits&(api.Enqueues|api.Waits|api.SetsArgument|api.Builds) != 0 || f.Creates != api.NoObject || isPoll(id) ||
		id == api.SVMAlloc || id == api.SVMFree || id == api.GetProgramInfo || id == api.SetEventCallback || id == api.SetUserEventStatus
}

func isPoll(id api.ID) bool { return id == api.GetEventInfo || id == api.GetEventProfilingInfo }

// Forget drops all that a forked child has from its parent.
func (cp *Capturer) Forget() { *cp = Capturer{FromSource: cp.FromSource} }

// Before captures what the driver may consume during a call. If it returns an error, the call is not sent, and the program gets that error.
func (cp *Capturer) Before(c *Call) api.Status {
	c.usesShared, c.ownEvent, c.now = false, 0, c.Thread.Lane.Now()
	switch f := &api.Funcs[c.ID]; {
	case f.Traits&api.Enqueues != 0:
		cp.beforeEnqueue(c, f)
	case c.ID == api.SetUserEventStatus:
		cp.renew(c)
	case c.ID == api.SetEventCallback:
		cp.callbacks.Add(1)
	case c.ID == api.CreateProgramWithBinary && cp.FromSource:
		return cp.admitBinaries(c)
	}
	return api.CL_SUCCESS
}

func (cp *Capturer) beforeEnqueue(c *Call, f *api.Func) {
	if c.ID == api.EnqueueUnmapMemObject || c.ID == api.EnqueueSVMUnmap {
		cp.unmap(c)
	}
	c.usesShared = cp.anyShared.Load() && cp.beforeSharedUse(c)
	reachesHost := f.Blocking != api.None && c.Given[f.Blocking] == 0
	if (c.usesShared || reachesHost) && f.Event != api.None && c.Sent[f.Event] == 0 {
		c.Sent[f.Event] = uintptr(unsafe.Pointer(&c.ownEvent))
	}
}

// After captures what a call has given or got. The time is that of its return.
func (cp *Capturer) After(c *Call, status api.Status, result uintptr, now uint64) {
	f := &api.Funcs[c.ID]
	if c.now = now; status == api.CL_SUCCESS {
		cp.afterSuccess(c, f, result)
	}
	if c.usesShared {
		cp.afterSharedUse(c, status == api.CL_SUCCESS)
	}
	if c.ownEvent != 0 && status == api.CL_SUCCESS {
		_ = c.Thread.Ask.Do(c.entry(api.ReleaseEvent), c.ownEvent)
	}
	if f.Traits&api.Waits != 0 || f.Blocking != api.None && c.Given[f.Blocking] != 0 {
		c.Thread.isProgramThread = true
		cp.settle(c, false)
	} else if status == api.CL_SUCCESS && c.sawAnEnd() {
		cp.settle(c, false)
	}
}

func (c *Call) sawAnEnd() bool {
	if c.ID == api.GetEventInfo {
		return c.Given[1] == api.CL_EVENT_COMMAND_EXECUTION_STATUS && c.Given[3] != 0 && *api.Pointer[int32](c.Given[3]) <= api.CL_COMPLETE
	}
	return c.ID == api.GetEventProfilingInfo
}

func (cp *Capturer) afterSuccess(c *Call, f *api.Func, result uintptr) {
	switch {
	case f.Traits&api.Enqueues != 0:
		cp.afterEnqueue(c, f, result)
	case f.Traits&api.SetsArgument != 0 && cp.anyShared.Load():
		cp.setArgument(c)
	case f.Creates == api.Mem:
		cp.createMemory(c, f, result)
	case f.Creates == api.Queue:
		c.Thread.isProgramThread = true
	case c.ID == api.CloneKernel:
		cp.cloneArguments(c.Given[0], result)
	case c.ID == api.SVMAlloc && result != 0:
		cp.allocate(c, result)
	case c.ID == api.SVMFree:
		cp.free(c.Given[1])
	case c.ID == api.CreateProgramWithBinary:
		c.remarkBinaries()
	case c.ID == api.GetProgramInfo && c.Given[1] == api.CL_PROGRAM_BINARIES && c.Given[3] != 0:
		cp.noteFetched(c)
	case c.ID == api.BuildProgram || c.ID == api.CompileProgram:
		c.requestHeaders()
	}
}

func (c *Call) remark(role record.Role, subject uint64, host api.Box, late bool) {
	d := record.Data{Role: role, Subject: subject, Stack: uint64(c.Stack), Host: host}
	if late {
		d.Late = 1
	}
	c.Thread.Lane.RemarkData(c.ID, &d, c.now)
}

func (c *Call) entry(id api.ID) uintptr { return c.Platform.Entries[id] }

func span(address, size uintptr) api.Box { return api.Range(uint64(address), uint64(size)) }
