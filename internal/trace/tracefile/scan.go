package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// scanner walks the chunks of a file.
type scanner struct {
	file    *os.File
	resume  int64 // all before it has been scanned, and had no holes
	size    int64
	front   record.Front
	damaged int // stretches that were neither a chunk nor zeros
	err     error
}

// chunk is a chunk's head and where it is.
type chunk struct {
	record.Chunk
	offset int64
}

func (c *chunk) payload() int64 { return c.offset + int64(record.ChunkSize) }
func (c *chunk) end() int64     { return c.payload() + int64(c.Size) }

func newScanner(file *os.File) (*scanner, error) {
	s := &scanner{file: file, resume: int64(record.HeaderSize)}
	n, err := file.ReadAt(record.Bytes(&s.front), 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case n == 0:
		return nil, errors.New("the file is empty, so it is not a cleat trace")
	case !bytes.HasPrefix([]byte(record.Magic), s.front.Header.Magic[:min(n, len(record.Magic))]):
		return nil, errors.New("not a cleat trace")
	case n < int(record.HeaderSize):
		return nil, fmt.Errorf("the trace is cut short after %d bytes, within its header", n)
	case s.front.Header.Version != record.Version:
		return nil, fmt.Errorf("the trace has format version %d, and this cleat reads version %d: use a newer cleat", s.front.Header.Version, record.Version)
	}
	return s, s.measure()
}

// measure follows the reading of the header, so that a trace that is growing does not look cut.
func (s *scanner) measure() error {
	info, err := s.file.Stat()
	if err == nil {
		s.size = info.Size()
	}
	return err
}

// refresh catches up with a file that is growing.
func (s *scanner) refresh() error {
	if _, err := s.file.ReadAt(record.Bytes(&s.front), 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return s.measure()
}

func (s *scanner) cut() bool { return uint64(s.size) < s.front.Header.Written.Load() }

// chunks yields each chunk whose head is sound. Its payload may be damaged or cut.
func (s *scanner) chunks(yield func(chunk) bool) {
	window := make([]byte, 64<<10)
	inDamage := false
	for c := (chunk{offset: s.resume}); c.payload() <= s.size && s.err == nil; {
		if _, s.err = s.file.ReadAt(record.Bytes(&c.Chunk), c.offset); s.err != nil {
			return
		}
		if c.Magic == record.ChunkMagic && c.Check == c.Expected() {
			if c.Size > maxChunkBytes {
				s.err = fmt.Errorf("the chunk at byte %d has %d bytes, past the limit of %d MiB: cleat did not write it", c.offset, c.Size, maxChunkBytes>>20)
				return
			}
			if inDamage = false; !yield(c) {
				return
			}
			c.offset = aligned(c.end())
			continue
		}
		skipped := window[:min(int64(len(window)), s.size-c.offset)&^7]
		_, s.err = s.file.ReadAt(skipped, c.offset)
		for at := 0; at < len(skipped) && (at == 0 || binary.LittleEndian.Uint32(skipped[at:]) != record.ChunkMagic); at += 8 {
			if !inDamage && binary.LittleEndian.Uint64(skipped[at:]) != 0 {
				inDamage = true
				s.damaged++
			}
			c.offset += 8
		}
	}
}

// draftRecord rebuilds an entry of n words whose writer died while following its pointers.
func draftRecord(words []uint64, n uint64) []uint64 {
	if n < record.EntryWords || n > uint64(min(len(words), record.MaxRecordWords)) {
		return nil
	}
	draft := append([]uint64(nil), words[:n]...)
	draft[0] = uint64(record.Head(draft[0]).WithWords(len(draft)))
	return draft
}
