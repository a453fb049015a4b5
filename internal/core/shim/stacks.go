//go:build linux

package shim

import (
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/api"
	"github.com/cleat-cl/cleat/internal/core/bare"
	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/python"
	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/core/unwind"
)

// frame is what is known about a return address in a stack. It does not change once other threads can find it.
type frame struct {
	key    uintptr
	module module
	rule   unwind.Rule
}

var (
	knownFrames bare.Table // maps a return address to its frame
	// written holds the keys of the stacks, and of Python's frames, that the trace has. writtenCount counts them.
	written      bare.Table
	writtenCount atomic.Uint32

	readsPython  bool // only --stacks asks for that
	interpreter  python.Interpreter
	pythonLookup atomic.Uint32
)

// stackOf is the pipeline's Unwind.
func stackOf(part *pipeline.Thread, c *pipeline.Call) uint64 {
	t := threadOf(part)
	if c.Stack == 0 {
		return 0
	}
	count := t.addNativeFrames(c.Stack)
	if readsPython {
		count = t.addPythonFrames(count)
	}
	key := record.StackKey(t.frames[:count])
	if written.Get(uintptr(key)) == 0 {
		if !mayWriteMore() {
			return 0
		}
		t.lane.File.WriteStack(key, t.frames[:count])
		written.Set(uintptr(key), 1)
	}
	return key
}

func mayWriteMore() bool { return writtenCount.Load() < record.MaxStacks && writtenCount.Add(1) != 0 }

// addNativeFrames returns how many there are. Entry has put its caller's frame pointer and return address below the stack that it was given.
func (t *thread) addNativeFrames(stack uintptr) (count int) {
	f, checked := unwind.Frame{Return: api.Word(stack-8, 0), Stack: stack, FramePointer: api.Word(stack-16, 0)}, module{}
	for count < record.MaxFrames {
		known := api.Pointer[frame](uintptr(knownFrames.Get(f.Return)))
		if known == nil || known.module != checked && !known.module.stillLoaded(t) {
			if known = t.learnFrame(f.Return); known == nil {
				break
			}
		}
		t.frames[count], count, checked = uint64(known.key), count+1, known.module
		if !t.walker.Step(&f, &known.rule) {
			break
		}
	}
	return count
}

// learnFrame returns nil for an address that is in no code, and at the limit.
func (t *thread) learnFrame(address uintptr) *frame {
	if len(t.spareFrames) == 0 {
		if batch := bare.New[[1024]frame](); batch != nil {
			t.spareFrames = batch[:]
		}
	}
	if len(t.spareFrames) == 0 || !mayWriteMore() {
		return nil
	}
	var s site
	if t.learnSite(&s, address, 0); s.key == 0 {
		return nil
	}
	f := &t.spareFrames[0]
	t.spareFrames, *f = t.spareFrames[1:], frame{s.key, s.module, unwind.Find(t.siteMapping.unwindIndex(address), address)}
	knownFrames.Set(address, uint64(uintptr(unsafe.Pointer(f))))
	return f
}

// addPythonFrames adds to some frames, and returns how many there then are.
func (t *thread) addPythonFrames(count int) int {
	const seeking, sought = 1, 2
	if pythonLookup.Load() == 0 && pythonLookup.CompareAndSwap(0, seeking) {
		var symbols python.Symbols
		for i := range symbols {
			symbols[i] = t.dlsym(0, python.SymbolNames[i])
		}
		clearDlerror()
		interpreter = python.Recognize(&t.ask, &symbols)
		pythonLookup.Store(sought)
	}
	if pythonLookup.Load() != sought {
		return count
	}
	f, found := interpreter.Innermost(&t.ask)
	if found {
		t.frames[count], count = record.PythonFrames, count+1
	}
	for end := count + 2*record.MaxFrames; found && count < end; f, found = interpreter.Caller(f) {
		if f.Code != 0 {
			t.frames[count], count = t.keyOfPythonFrame(f), count+1
		}
		if f.IsOutermost {
			t.frames[count], count = record.LeavesPython, count+1
		}
	}
	return count
}

func (t *thread) keyOfPythonFrame(f python.Frame) uint64 {
	const maxText = 1900 // so that two fit in a note
	key := interpreter.Identity(f) | 1<<63
	if written.Get(uintptr(key)) != 0 || !mayWriteMore() {
		return key
	}
	line := interpreter.Line(&t.ask, f)
	n := t.lane.File.BeginNote()
	n.Number(record.HandleField, key)
	n.Number(record.LineField, line)
	n.Text(record.PathField, interpreter.File(f, t.path[:maxText]))
	n.Text(record.NameField, interpreter.Function(f, t.path[:maxText]))
	t.lane.File.EndNote(record.PlaceNote)
	written.Set(uintptr(key), 1)
	return key
}
