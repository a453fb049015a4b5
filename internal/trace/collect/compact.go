package collect

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cleat-cl/cleat/internal/core/record"
	"github.com/cleat-cl/cleat/internal/trace/tracefile"
)

// copyOut puts a copy of the trace at its destination. It may leave the rings out once all their records are in blocks.
// It renames, so that a crash leaves one whole file or the other.
func (c *Collector) copyOut(withRings bool, last ...[]byte) error {
	path, err := c.claimDestination()
	if err != nil {
		return err
	}
	name := filepath.Join(filepath.Dir(path), ".cleat-"+rand.Text())
	fd, errno := record.CreateAside(name)
	if errno != 0 {
		return errno
	}
	out := os.NewFile(fd, name)
	if err = errors.Join(copyChunks(out, content{c.file}, withRings, last), out.Close()); err == nil {
		err = replace(name, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// claimDestination returns the path that the finished trace may replace, with its links resolved.
// If something that is no trace has been put there meanwhile, that is left alone, and the destination changes.
func (c *Collector) claimDestination() (string, error) {
	path, err := filepath.EvalSymlinks(c.destination)
	switch {
	case !c.file.IsLive() && err == nil && !c.isAt(path):
		return "", errors.New("another file has taken its name")
	case !c.file.IsLive():
		return path, err
	case errors.Is(err, fs.ErrNotExist):
		return c.destination, nil
	case err == nil && !isEmptyOrTrace(path):
		c.displaced, c.destination = c.destination, c.destination+"."+rand.Text()[:8]
		return c.destination, nil
	}
	return path, err
}

// isAt reports whether the file that is being recorded has this path.
func (c *Collector) isAt(path string) bool {
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return c.file.Is(file.Fd())
}

func isEmptyOrTrace(path string) bool {
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(record.Magic))))
	return err == nil && strings.HasPrefix(record.Magic, string(start))
}

// openRegular refuses a FIFO, which it would otherwise wait for.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return os.Open(path)
}

// isSpent reports whether a finished trace can do without a chunk. It is shown the chunks in order, and notes the pieces among them.
func isSpent(c *tracefile.Chunk, pieces map[record.Digest]bool) bool {
	if c.Kind == record.PieceChunk {
		repeated := pieces[c.Digest()]
		pieces[c.Digest()] = true
		return repeated
	}
	return c.Kind == record.RingChunk || c.Kind == record.RequestChunk
}

// isWorthCompacting is false for a large capture that would hardly shrink. A copy would double its cost, in time and in room on the disk.
func (c *Collector) isWorthCompacting() bool {
	const large = 64 << 20
	s, err := tracefile.NewScanner(content{c.file})
	if err != nil || s.Front.Header.End.Load() < large {
		return true
	}
	var spent uint64
	pieces := map[record.Digest]bool{}
	for chunk := range s.Chunks {
		if isSpent(&chunk, pieces) {
			spent += uint64(chunk.Size)
		}
	}
	return len(pieces) == 0 || spent > s.Front.Header.End.Load()/16
}

// copyChunks writes a trace with the chunks of another, and then some whole chunks more.
func copyChunks(out *os.File, old tracefile.Content, withRings bool, last [][]byte) error {
	s, err := tracefile.NewScanner(old)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(io.NewOffsetWriter(out, int64(record.HeaderSize)), 64<<10)
	end := int64(record.HeaderSize)
	pieces := map[record.Digest]bool{}
	for c := range s.Chunks {
		if isSpent(&c, pieces) && (c.Kind != record.RingChunk || !withRings) {
			continue
		}
		n, err := w.ReadFrom(io.NewSectionReader(old, c.Offset, int64(record.ChunkSize)+int64(c.Size)))
		if err != nil {
			return err
		}
		padding, _ := w.Write(make([]byte, -n&7)) // an error shows in Flush
		end += n + int64(padding)
	}
	for _, chunk := range last {
		n, _ := w.Write(chunk)
		end += int64(n)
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
