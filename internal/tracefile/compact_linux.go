package tracefile

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/cleat-cl/cleat/internal/record"
)

// compact replaces a trace, all of whose records are in blocks, by a copy without its rings.
// It renames, so that a crash leaves one whole file or the other.
func compact(path string, file *record.File) (err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	if !file.Is(old.Fd()) {
		return errors.New("another file has taken its name")
	}
	out, err := os.CreateTemp(filepath.Dir(path), ".cleat-*")
	if err != nil {
		return err
	}
	if err = errors.Join(copyWithoutRings(out, old), out.Close()); err == nil {
		err = os.Rename(out.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	return nil
}

func copyWithoutRings(out, old *os.File) error {
	s, err := newScanner(old)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(io.NewOffsetWriter(out, int64(record.HeaderSize)), 64<<10)
	end := int64(record.HeaderSize)
	for c := range s.chunks {
		if c.Kind == record.RingChunk {
			continue
		}
		n, err := w.ReadFrom(io.NewSectionReader(old, c.offset, int64(record.ChunkSize)+int64(c.Size)))
		if err != nil {
			return err
		}
		padding, _ := w.Write(make([]byte, -n&7)) // an error shows in Flush
		end += n + int64(padding)
	}
	if err := errors.Join(s.err, w.Flush()); err != nil {
		return err
	}
	s.header.LastRing.Store(0)
	s.header.End.Store(uint64(end))
	s.header.Written.Store(uint64(end))
	_, err = out.WriteAt(record.Bytes(&s.header), 0)
	return err
}
