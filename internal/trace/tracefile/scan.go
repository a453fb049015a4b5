package tracefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cleat-cl/cleat/internal/core/record"
)

// Content is the bytes of a trace, which may be growing.
type Content interface {
	io.ReaderAt
	Size() (int64, error)
}

// Scanner walks the chunks of a file.
type Scanner struct {
	file    Content
	resume  int64 // all before it has been scanned, and had no holes
	size    int64
	Front   record.Front
	damaged int // stretches that were neither a chunk nor zeros
	Err     error
}

// Chunk is a chunk's head and its place in the file.
type Chunk struct {
	record.Chunk
	Offset int64
}

func (c *Chunk) payload() int64 { return c.Offset + int64(record.ChunkSize) }

// Digest identifies the payload of a PieceChunk.
func (c *Chunk) Digest() record.Digest { return record.Digest{c.Position, c.First} }

// End returns the offset after the payload.
func (c *Chunk) End() int64 { return c.payload() + int64(c.Size) }

// NewScanner reads the header of a trace, and refuses any other file.
func NewScanner(file Content) (*Scanner, error) {
	s := &Scanner{file: file, resume: int64(record.HeaderSize)}
	n, err := file.ReadAt(record.Bytes(&s.Front), 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch {
	case n == 0:
		return nil, errors.New("the file is empty, so it is not a cleat trace")
	case !bytes.HasPrefix([]byte(record.Magic), s.Front.Header.Magic[:min(n, len(record.Magic))]):
		return nil, errors.New("not a cleat trace")
	case n < int(record.HeaderSize):
		return nil, fmt.Errorf("the trace is cut short after %d bytes, within its header", n)
	case s.Front.Header.Version != record.Version:
		return nil, fmt.Errorf("the trace has format version %d, and this cleat reads version %d: use a newer cleat", s.Front.Header.Version, record.Version)
	}
	return s, s.measure()
}

// measure takes the file's size. Do that after reading the header, or a trace that is growing would look cut.
func (s *Scanner) measure() error {
	size, err := s.file.Size()
	if err == nil {
		s.size = size
	}
	return err
}

// refresh catches up with a file that is growing.
func (s *Scanner) refresh() error {
	if _, err := s.file.ReadAt(record.Bytes(&s.Front), 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return s.measure()
}

func (s *Scanner) cut() bool { return uint64(s.size) < s.Front.Header.Written.Load() }

// Chunks yields each chunk whose head is sound. Its payload may be damaged or cut.
func (s *Scanner) Chunks(yield func(Chunk) bool) {
	window := make([]byte, 64<<10)
	inDamage := false
	for c := (Chunk{Offset: s.resume}); c.payload() <= s.size && s.Err == nil; {
		if _, s.Err = s.file.ReadAt(record.Bytes(&c.Chunk), c.Offset); s.Err != nil {
			return
		}
		if c.Magic == record.ChunkMagic && c.Check == c.Expected() {
			if c.Size > MaxChunkBytes {
				s.Err = fmt.Errorf("the chunk at byte %d has %d bytes, past the limit of %d MiB: cleat did not write it", c.Offset, c.Size, MaxChunkBytes>>20)
				return
			}
			if inDamage = false; !yield(c) {
				return
			}
			c.Offset = Aligned(c.End())
			continue
		}
		skipped := window[:min(int64(len(window)), s.size-c.Offset)&^7]
		_, s.Err = s.file.ReadAt(skipped, c.Offset)
		for at := 0; at < len(skipped) && (at == 0 || binary.LittleEndian.Uint32(skipped[at:]) != record.ChunkMagic); at += 8 {
			if !inDamage && binary.LittleEndian.Uint64(skipped[at:]) != 0 {
				inDamage = true
				s.damaged++
			}
			c.Offset += 8
		}
	}
}

// DraftRecord rebuilds an entry of n words whose writer died while following its pointers.
func DraftRecord(words []uint64, n uint64) []uint64 {
	if n < record.EntryWords || n > uint64(min(len(words), record.MaxRecordWords)) {
		return nil
	}
	draft := append([]uint64(nil), words[:n]...)
	draft[0] = uint64(record.Head(draft[0]).WithWords(len(draft)))
	return draft
}
