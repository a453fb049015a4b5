package collect

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// copyOut puts a copy of the trace at its destination. It may leave the rings out once all their records are in blocks.
// It renames, so that a crash leaves one whole file or the other.
func (c *Collector) copyOut(withRings bool) error {
	path, err := filepath.EvalSymlinks(c.Destination())
	if err != nil {
		return err
	}
	old, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	if !c.file.Is(old.Fd()) {
		return errors.New("another file has taken its name")
	}
	out, err := os.CreateTemp(filepath.Dir(path), ".cleat-*")
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		_ = c.content.Close()
	}
	if err = errors.Join(copyChunks(out, old, withRings), out.Close(), old.Close()); err == nil { // Windows renames no file that Go has open
		err = replace(out.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(out.Name()))
	}
	return nil
}

func copyChunks(out, old *os.File, withRings bool) error {
	s, err := tracefile.NewScanner(old)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(io.NewOffsetWriter(out, int64(record.HeaderSize)), 64<<10)
	end := int64(record.HeaderSize)
	for c := range s.Chunks {
		if c.Kind == record.RingChunk && !withRings {
			continue
		}
		n, err := w.ReadFrom(io.NewSectionReader(old, c.Offset, int64(record.ChunkSize)+int64(c.Size)))
		if err != nil {
			return err
		}
		padding, _ := w.Write(make([]byte, -n&7)) // an error shows in Flush
		end += n + int64(padding)
	}
	if err := errors.Join(s.Err, w.Flush()); err != nil {
		return err
	}
	s.Front.Header.LastRing.Store(0)
	s.Front.Header.End.Store(uint64(end))
	s.Front.Header.Written.Store(uint64(end))
	_, err = out.WriteAt(record.Bytes(&s.Front.Header), 0)
	return err
}
