package record

import (
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/dispatch"
)

// Remark adds an item to the innermost open call, whose entry must be complete. The time must be no later than that of its return.
func (l *Lane) Remark(id api.ID, item Item, data []byte, now uint64) {
	for ; l != nil; l, now = l.twinAt(now) {
		l.remark(id, item, data, now)
	}
}

// remark is Remark without the Twin.
func (l *Lane) remark(id api.ID, item Item, data []byte, now uint64) {
	if l.hasRoom() {
		l.open(NewHead(More, id, 0, 0), now, ShortWords)
		l.put(item, data)
	}
	if !l.lost {
		l.commit()
	}
}

// RemarkWord is Remark for a number.
func (l *Lane) RemarkWord(id api.ID, item Item, value, now uint64) {
	l.Remark(id, item, Bytes(&value), now)
}

// RemarkBuildLog adds the compiler's log to a call whose status says that a build has failed. The program may never ask for it.
func (l *Lane) RemarkBuildLog(ask *dispatch.Asker, p *dispatch.Platform, id api.ID, args *api.Args, status api.Status, result uintptr, now uint64) {
	program := args[0]
	switch {
	case status == api.CL_LINK_PROGRAM_FAILURE && result != 0:
		program = result
	case status == api.CL_BUILD_PROGRAM_FAILURE && id == api.BuildProgram, status == api.CL_COMPILE_PROGRAM_FAILURE && id == api.CompileProgram:
	case status == api.CL_INVALID_PROGRAM_EXECUTABLE && api.Funcs[id].Params[0].Object == api.Program: // it was built in the background
	default:
		return
	}
	for _, device := range ask.Words(p.Entries[api.GetProgramInfo], program, api.CL_PROGRAM_DEVICES, l.devices[:]) {
		size := ask.BuildLog(p.Entries[api.GetProgramBuildInfo], program, device, 0, 0)
		if size <= 1 {
			continue
		}
		if log := bare.Allocate(size); log != 0 {
			ask.BuildLog(p.Entries[api.GetProgramBuildInfo], program, device, size, log)
			l.Remark(id, LogItem, bare.CString(log, min(size, MaxTextBytes)), now)
			bare.Free(log, size)
			return
		}
	}
}

// Executed records the device times of a command. Of the commands that are like it, one in `every` is timed.
func (l *Lane) Executed(times *Times, every uint32) {
	for ; l != nil; l = l.Twin {
		if l.hasRoom() {
			l.open(NewHead(Executed, 0, 0, every), l.Now(), ShortWords+int(unsafe.Sizeof(*times)/8))
			*(*Times)(unsafe.Pointer(&l.record()[ShortWords])) = *times
			l.commit()
		}
	}
}
