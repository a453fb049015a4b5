package invoke

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cleat-cl/cleat/internal/core/pipeline"
	"github.com/cleat-cl/cleat/internal/core/record"
)

// stackOf is the pipeline's Unwind. The stack begins at the call's site, so it has no frames of cleat's.
func stackOf(part *pipeline.Thread, _ *pipeline.Call) uint64 {
	t := (*thread)(unsafe.Add(unsafe.Pointer(part), -int(unsafe.Offsetof(thread{}.Thread))))
	if t.returns == nil {
		t.returns = make([]uintptr, record.MaxFrames)
	}
	returns := t.returns[:runtime.Callers(2, t.returns)]
	key := record.StackKey(unsafe.Slice((*uint64)(unsafe.Pointer(&t.returns[0])), len(returns)))
	if r := t.holder; !r.stacks.has(key) && !r.writeStack(key, returns) {
		return 0
	}
	return key
}

// writeStack reports false at the limit.
func (r *recorder) writeStack(key uint64, returns []uintptr) bool {
	if r.stacks.count.Load() >= record.MaxStacks {
		return false
	}
	var keys []uint64
	for frames, more := runtime.CallersFrames(slices.Clone(returns)), true; more; {
		var f runtime.Frame
		if f, more = frames.Next(); keys == nil && !inProgram(f) || f.Function == "runtime.goexit" {
			continue
		}
		// Inlined functions share an address, so a frame's key comes from its place.
		place := record.Absorb(record.DigestOf([]byte(f.Function + f.File))[0], uint64(f.Line)) | 1<<63
		if keys = append(keys, place); !r.stacks.has(place) {
			r.writePlace(place, f.PC-f.Entry, f)
			r.stacks.add(place)
		}
	}
	for file := range r.files {
		file.WriteStack(key, keys)
	}
	r.stacks.add(key)
	return true
}

// keySet holds the keys of the stacks and the frames that a trace has.
type keySet struct {
	keys  sync.Map
	count atomic.Int64
}

func (s *keySet) has(key uint64) bool {
	_, found := s.keys.Load(key)
	return found
}

func (s *keySet) add(key uint64) {
	s.keys.Store(key, true)
	s.count.Add(1)
}
