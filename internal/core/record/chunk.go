package record

import (
	"sync/atomic"
	"syscall"
)

// Reserve finds room at the end of the file. What stays unwritten reads as zeros, which readers skip.
func (f *File) Reserve(size, alignment uint64) (offset uint64) {
	for {
		end := f.Header.End.Load()
		offset = (end + alignment - 1) &^ (alignment - 1)
		if f.Header.End.CompareAndSwap(end, offset+size) {
			return offset
		}
	}
}

// seal completes the head of a chunk.
func (f *File) seal(c *Chunk) {
	c.Magic, c.Clock = ChunkMagic, f.Snapshot()
	c.Check = c.Expected()
}

// Seal completes a chunk whose Sum is set, and copies it to the start of data. The payload follows it there, from data[ChunkSize].
func (f *File) Seal(c *Chunk, data []byte) {
	c.Size = uint32(uintptr(len(data)) - ChunkSize)
	f.seal(c)
	copy(data, Bytes(c))
}

// Append seals a chunk and adds it to the file.
func (f *File) Append(c *Chunk, data []byte) syscall.Errno {
	_, errno := f.add(c, data)
	return errno
}

func (f *File) add(c *Chunk, data []byte) (offset uint64, errno syscall.Errno) {
	fd, errno := f.writable()
	if errno != 0 {
		return 0, errno
	}
	f.Seal(c, data)
	offset = f.Reserve(uint64(len(data)), 8)
	end := offset + uint64(len(data))
	if errno = writeAt(fd, data, offset); errno == 0 {
		raise(&f.Header.Written, end)
	} else if errno == syscall.EFBIG { // nothing was written, and smaller chunks may still fit
		f.Header.End.CompareAndSwap(end, offset)
	}
	return offset, errno
}

// raise makes a shared number at least as large as a value.
func raise(number *atomic.Uint64, value uint64) {
	for {
		before := number.Load()
		if before >= value || number.CompareAndSwap(before, value) {
			return
		}
	}
}
