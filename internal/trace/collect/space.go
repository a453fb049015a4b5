package collect

import (
	"slices"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

type extent struct{ offset, size int64 }

// space hands out parts of a trace's file, and reuses those that have been released.
type space struct {
	file *record.File
	free []extent // by offset, and never adjacent
	used int64
}

func (s *space) take(size int64) extent {
	size = tracefile.Aligned(size)
	s.used += size
	i := slices.IndexFunc(s.free, func(e extent) bool { return e.size >= size })
	if i < 0 { // every writer rounds its offset up as well
		return extent{tracefile.Aligned(int64(s.file.Header.End.Add(uint64(size))) - size), size}
	}
	taken := extent{s.free[i].offset, size}
	if s.free[i] = (extent{taken.offset + size, s.free[i].size - size}); s.free[i].size == 0 {
		s.free = slices.Delete(s.free, i, i+1)
	}
	return taken
}

// release fills a part with zeros, which readers skip.
func (s *space) release(e extent) error {
	err := errorOf(s.file.WriteAt(make([]byte, e.size), uint64(e.offset)))
	s.used -= e.size
	i, _ := slices.BinarySearchFunc(s.free, e.offset, func(e extent, offset int64) int { return int(e.offset - offset) })
	s.free = slices.Insert(s.free, i, e)
	for _, j := range []int{i, i - 1} {
		if j >= 0 && j+1 < len(s.free) && s.free[j].offset+s.free[j].size == s.free[j+1].offset {
			s.free[j].size += s.free[j+1].size
			s.free = slices.Delete(s.free, j+1, j+2)
		}
	}
	return err
}

// write is record.File.Append at a given offset.
func (s *space) write(c *record.Chunk, data []byte, offset int64) error {
	s.file.Seal(c, data)
	return errorOf(s.file.WriteAt(data, uint64(offset)))
}
